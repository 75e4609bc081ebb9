"""The variables that a service is started with."""

import os
import re
from collections import defaultdict
from pathlib import Path

from vinv.messages.errors import VinvError
from vinv.messages.plan import MADE_UP
from vinv.services.discovery import envfiles, repointing
from vinv.services.discovery.addresses import LOOPBACK, Address
from vinv.services.discovery.configured import FROM_SETTINGS
from vinv.services.discovery.declared import dockerfile_env
from vinv.services.discovery.draft import Draft
from vinv.services.discovery.entry import SETTINGS_MODULE
from vinv.services.discovery.repo import remoteness
from vinv.services.discovery.survey import imported_closure, survey
from vinv.services.discovery.throwaway import VITAL_NAME, Inventor, is_placeholder, secret
from vinv.services.discovery.values import Mention, Read

THROWAWAY = "a throwaway value"
POSTGRES_DRIVERS = ("asyncpg", "psycopg", "psycopg2", "psycopg2-binary", "pg8000")
_MAX_ROUNDS = 4  # setting one variable may lead the code to ask for another
# These describe a machine or an image, and the jail sets its own.
_NOT_THE_APPS = re.compile(r"PATH|HOME|TMPDIR|VIRTUAL_ENV|PYTHON(PATH|HOME)|WEB_CONCURRENCY")
_OPTIONAL = re.compile(r"SMTP|^E?MAIL|REDIS|AWS|S3|TEST")
_SETTINGS_FILES = (".cfg", ".conf", ".ini", ".json", ".py", ".toml", ".yaml", ".yml")


def assemble_environment(draft: Draft) -> None:
    """The developer's own files, else their examples; then whatever the code still lacks."""
    own = _own_files(draft)
    examples = _read_examples(draft)
    for name, example in examples.items() if not own else ():
        if example.value and _can_be_served(draft, example.value):
            draft.set(name, example.value, example.where)
    for file in own:
        for name, value in envfiles.read_env_file(draft.repo.root / file, draft.env).items():
            draft.set(name, value, str(file))
    for name in list(filter(_NOT_THE_APPS.fullmatch, draft.env)):
        del draft.env[name]
    for name, value in draft.start.settings.env.items():
        draft.set(name, expand(value, draft, f"env.{name}"), FROM_SETTINGS)
    _fill_gaps(draft, _suggestions(draft, examples))
    if _replace_placeholders(draft):
        resurvey(draft)
    _explain(draft)


def expand(text: str, draft: Draft, key: str) -> str:
    """`${NAME}` in vinv's settings: the service's variable, else the one in vinv's own shell."""

    def look_up(match: re.Match[str]) -> str:
        value = draft.env.get(match[1], os.environ.get(match[1], match[2]))
        if value is None:
            raise VinvError(
                f"`services.{draft.start.name}.{key}` refers to {match[1]}, which is not set.",
                "Set it in .env or in your shell.",
            )
        return value

    return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", look_up, text)


def env_files_for_copy(draft: Draft) -> dict[str, str]:
    """For code that reads `.env` itself, and would otherwise see the values that were replaced."""
    files = {}
    own = _own_files(draft)
    for file in own:
        written = envfiles.read_env_file(draft.repo.root / file, draft.env)
        in_effect = {name: draft.env[name] for name in written if name in draft.env}
        if in_effect != written:
            files[str(file)] = envfiles.render_env_file(in_effect)
    if not own and draft.mentions("dotenv_values(", "RepositoryEnv("):
        files[str(draft.directory / ".env")] = envfiles.render_env_file(draft.env)
    return files


def resurvey(draft: Draft) -> None:
    settings = django_settings(draft)
    # Django's entry files name production settings as often as not; the apps come by their URLs.
    entries = [settings] if settings else [draft.entry.file] if draft.entry.file else []
    migrations = (draft.directory / name / "env.py" for name in ("alembic", "migrations"))
    entries += filter(draft.repo.has_file, migrations)
    if settings:
        entries += (f for f in draft.repo.sources if f.name == "urls.py" and _within(draft, f))
    if entries != draft.entries:
        draft.entries, draft.imported = entries, imported_closure(draft.repo, entries)
    # Which of its sibling modules a settings module imports is for the survey to decide.
    siblings = settings.parent if settings and settings.parent.name == "settings" else None
    files = [file for file in draft.imported if file.parent != siblings]
    draft.survey = survey(draft.repo, files, draft.env, settings)


def django_settings(draft: Draft) -> Path | None:
    if draft.entry.framework != "django":
        return None
    text = draft.repo.text(draft.entry.file or draft.directory / "manage.py")
    flags = (w.partition("=")[2] for w in draft.start.command if w.startswith("--settings="))
    named = [*flags, draft.env.get("DJANGO_SETTINGS_MODULE", ""), *SETTINGS_MODULE.findall(text)]
    files = (draft.repo.module_file(module, draft.directory) for module in named)
    usual = (f for f in draft.repo.sources if f.name == "settings.py" and _within(draft, f))
    return next(filter(None, files), None) or next(usual, None)


def _within(draft: Draft, file: Path) -> bool:
    return file.is_relative_to(draft.directory)


def _folders(draft: Draft) -> list[Path]:
    """Where the service runs, and beside its code, where `load_dotenv()` looks first."""
    code = django_settings(draft) or draft.entry.file
    return [draft.directory, *([code.parent] if code else [])]


def _own_files(draft: Draft) -> list[Path]:
    return envfiles.find_env_files(draft.repo, _folders(draft), envfiles.OWN_NAMES)


def _read_examples(draft: Draft) -> dict[str, Mention]:
    found: dict[str, Mention] = {}
    for file in envfiles.find_env_files(draft.repo, _folders(draft), envfiles.EXAMPLE_NAMES):
        known = {name: mention.value for name, mention in found.items()}
        values = envfiles.read_env_file(draft.repo.root / file, known, strict=False)
        found |= {name: Mention(value, str(file)) for name, value in values.items()}
    return found


def _can_be_served(draft: Draft, value: str) -> bool:
    """An example's database is passed over if the code's own default would serve better."""
    address = Address.parse(value)
    if address and address.kind == "postgres":
        return draft.has(*POSTGRES_DRIVERS)
    return address is None or address.kind in (*repointing.PROVIDED, "sqlite")


def _suggestions(draft: Draft, examples: dict[str, Mention]) -> dict[str, Mention]:
    dockerfile = draft.project / "Dockerfile"
    image = dockerfile_env(draft.repo, dockerfile)
    found = {name: Mention(value, str(dockerfile)) for name, value in image.items()}
    found |= {name: example for name, example in examples.items() if example.value}
    # Of several containers built from one folder, the first is usually the web server.
    for container in reversed(draft.containers):
        where = f"{container.file} ({container.name})"
        found |= {name: Mention(value, where) for name, value in container.env.items()}
    return {
        name: _sample_of(draft, mention) or mention
        for name, mention in found.items()
        if "DOCKER" not in name
        and not (re.search("_(DIR|PATH|ROOT|FOLDER)$", name) and mention.value.startswith("/"))
    }


def _sample_of(draft: Draft, suggested: Mention) -> Mention | None:
    """The repo's `app-dev.cfg` or `app.sample.cfg`, for an image that expects `/etc/app.cfg`."""
    wanted = Path(suggested.value)
    if not wanted.is_absolute() or wanted.suffix not in _SETTINGS_FILES:
        return None
    stem, suffix = re.escape(wanted.stem), re.escape(wanted.suffix)
    files = [f for f in draft.repo.files if f.is_relative_to(draft.project) and remoteness(f) < 2]
    words = ("dev", "development", "local", "sample", "example", "dist")
    names = [rf"{stem}([-._]{word}{suffix}|{suffix}\.{word})" for word in words]
    if re.search(rf"[-._]({'|'.join(words)})$", wanted.stem):
        names.insert(0, stem + suffix)
    for name in map(re.compile, names):
        if file := next((f for f in files if name.fullmatch(f.name)), None):
            return Mention(f"{{root}}/{file}", f"{file}, for the file that {suggested.where} names")
    return None


def _replace_placeholders(draft: Draft) -> bool:
    """A password that the code does not object to stays: a SQLite file may hold its account."""
    before = dict(draft.env)
    defaults = {n: r.default for n, r in draft.survey.reads.items() if isinstance(r.default, str)}
    for name, value in (defaults | draft.env).items():
        if draft.origins.get(name) == FROM_SETTINGS or not is_placeholder(name, value):
            continue
        check = re.compile(rf"""(==|!=|\bin\b|= *[({{\[]|^\s*(?=["'])).*{re.escape(value)}""", re.M)
        if "PASS" not in name or any(check.search(draft.repo.text(f)) for f in draft.survey.files):
            draft.set(name, _inventor(draft).key(name), THROWAWAY)
    return draft.env != before


def _fill_gaps(draft: Draft, suggestions: dict[str, Mention]) -> None:
    for _ in range(_MAX_ROUNDS):
        resurvey(draft)
        inventor = _inventor(draft)
        filled = {}
        for asked in draft.survey.reads.values():
            sample = suggestions.get(asked.name)
            if sample and _wants_sample(draft, asked, sample):
                filled[asked.name] = sample
            elif _is_lacking(draft, asked) and (
                given := _supply(draft, asked, suggestions, inventor)
            ):
                filled[asked.name] = given
        if not filled:
            break
        for name, given in filled.items():
            draft.set(name, given.value, given.where)


def _wants_sample(draft: Draft, asked: Read, suggested: Mention) -> bool:
    """Unless the code names a file of its own to fall back on."""
    has_own = isinstance(asked.default, str) and draft.repo.inside(draft.directory, asked.default)
    is_open = asked.name not in draft.env and not (asked.default and has_own)
    return is_open and suggested.value.startswith("{root}/")


def _is_lacking(draft: Draft, asked: Read) -> bool:
    if asked.name in draft.env:
        blank = not draft.env[asked.name] and draft.origins[asked.name] != FROM_SETTINGS
        return blank and asked.required and "SECRET" in asked.name.upper()
    if _NOT_THE_APPS.fullmatch(asked.name) or asked.name in ("PORT", "DJANGO_SETTINGS_MODULE"):
        return False
    return asked.required or (asked.lacks_default and not asked.elsewhere)


def _supply(
    draft: Draft, asked: Read, suggestions: dict[str, Mention], inventor: Inventor
) -> Mention | None:
    """A variable that the code merely checks for stays unset, unless it seeds an account."""
    suggested = suggestions.get(asked.name)
    if suggested and not asked.required and not _can_be_served(draft, suggested.value):
        suggested = None
    if asked.tested and not asked.required:
        return suggested if re.search("ADMIN|SUPERUSER", asked.name) else None
    if suggested and not is_placeholder(asked.name, suggested.value):
        return suggested
    if asked.default == "" and not asked.required:
        return Mention(secret(asked.name), THROWAWAY) if suggested else None
    if not asked.required and (_OPTIONAL.search(asked.name) or not VITAL_NAME.search(asked.name)):
        return None
    value = inventor.value(asked)
    return Mention(value or MADE_UP, THROWAWAY) if value or asked.required else None


def _inventor(draft: Draft) -> Inventor:
    return Inventor(_database_url(draft), draft.mentions("Fernet"))


def _database_url(draft: Draft) -> str:
    is_async = draft.mentions("create_async_engine")
    if not draft.has(*POSTGRES_DRIVERS):
        return f"sqlite{'+aiosqlite' * is_async}:///{{root}}/vinv.sqlite3"
    drivers = ("asyncpg", "psycopg") if is_async else ("psycopg2", "psycopg", "pg8000")
    driver = next((f"+{name}" for name in drivers if draft.has(name, f"{name}-binary")), "")
    through_sqlalchemy = draft.mentions("sqlalchemy", "sqlmodel")
    dialect = driver if through_sqlalchemy and draft.entry.framework != "django" else ""
    return f"postgresql{dialect}://vinv:{secret('DATABASE_PASSWORD')}@{LOOPBACK}:5432/vinv"


def _explain(draft: Draft) -> None:
    by_origin = defaultdict(list)
    for name in draft.env:
        by_origin[draft.origins[name]].append(name)
    for name in by_origin.pop(THROWAWAY, []):
        asked = draft.survey.reads.get(name)
        why = f"{asked.where} reads it, and it was missing or a placeholder" if asked else ""
        draft.decide("env", f"{name} gets {THROWAWAY}", why or "it held a placeholder")
    for origin, names in by_origin.items():
        more = f" and {len(names) - 6} more" if len(names) > 6 else ""
        draft.decide("env", ", ".join(names[:6]) + more, origin)
