"""Draw up the whole plan for one service."""

import re
from collections.abc import Iterator
from pathlib import Path

from vinv.messages.errors import VinvError
from vinv.messages.plan import PrepareStep, ServicePlan
from vinv.services.discovery import shell, syntax
from vinv.services.discovery.accounts import SUPERUSER_VARIABLES, find_credentials
from vinv.services.discovery.building import Builder
from vinv.services.discovery.draft import Draft
from vinv.services.discovery.entry import console_scripts
from vinv.services.discovery.environment import (
    assemble_environment,
    django_settings,
    env_files_for_copy,
    expand,
    resurvey,
)
from vinv.services.discovery.flask_settings import supply_flask_settings
from vinv.services.discovery.preparing import Step, manage_command, preparation
from vinv.services.discovery.repo import remoteness
from vinv.services.discovery.repointing import repoint
from vinv.services.discovery.requirements import local_packages
from vinv.services.discovery.shell import PYTHON, Command
from vinv.services.discovery.stores import find_stores
from vinv.workspace.settings import suggest

LAUNCHERS = Path(__file__).resolve().parent / "launchers"
_BUILT_IN = ("vinv:create-tables", "vinv:main-block", "vinv:serve")


def draw_up(draft: Draft, builder: Builder) -> tuple[ServicePlan, list[Step]]:
    """The plan, and its preparation in the words that `vinv init` writes down."""
    start, entry = draft.start, draft.entry
    draft.decide("command", shown(start.command), start.evidence)
    assemble_environment(draft)
    as_given = dict(draft.env)
    repoint(draft)
    if draft.env != as_given:
        resurvey(draft)
    stores, refusal = find_stores(draft)
    credentials, account = find_credentials(draft)
    steps = preparation(draft, empty_database=any(s.kind == "postgres" for s in stores))
    steps = [step for step in steps if not (account and step.command == account.offer.command)]
    for step in steps:
        draft.decide("prepare", shown(step.command), step.evidence)
    files = env_files_for_copy(draft)
    files |= supply_flask_settings(draft)
    _tell_framework(draft)
    spare = _spare_server(draft, builder)
    prepare = [*_stand_ins(draft)]
    prepare += (
        PrepareStep(_runnable(draft, s.command, None), s.required, shown(s.command)) for s in steps
    )
    if account:
        title = f"{shown(account.offer.command)}, with an account for the run"
        draft.decide("prepare", title, account.offer.subcommand.where)
        prepare.append(PrepareStep(_runnable(draft, account.command, None), False, title))
    if SUPERUSER_VARIABLES[0] in draft.env:
        script = f"import runpy; runpy.run_path({str(LAUNCHERS / 'django_superuser.py')!r})"
        command = (*manage_command(draft), "shell", "--command", script)
        title = "vinv's script that makes a superuser"
        prepare.append(PrepareStep(_runnable(draft, command, None), required=False, shown=title))
    plan = ServicePlan(
        name=start.name,
        command=_runnable(draft, start.command, spare),
        kind=start.settings.kind or entry.kind,
        framework=entry.framework,
        directory=str(draft.directory),
        python=str(draft.interpreter.python) if draft.interpreter else None,
        port=start.settings.port,
        import_paths=tuple(map(str, dict.fromkeys(_import_paths(draft)))),
        env=draft.env,
        files=files,
        readable=tuple(str(folder) for folder in (LAUNCHERS, spare) if folder),
        disposable=start.settings.disposable,
        prepare=tuple(prepare),
        stores=stores,
        credentials=credentials,
        openapi=start.settings.openapi,
        refusal=start.refusal or refusal,
        decisions=tuple(draft.decisions),
    )
    return plan, steps


def shown(command: Command) -> str:
    """As a person would type it, less any password."""
    line = re.sub(r"^\{python\}", "python", shell.join(command))
    return re.sub(
        r"(?i)(://[^:/\s]*:|--[\w-]*(?:password|secret|token)[= ])[^@\s]+", r"\1***", line
    )


def _stand_ins(draft: Draft) -> Iterator[PrepareStep]:
    for real, example in draft.repo.stand_ins.items():
        if real.is_relative_to(draft.project) and not remoteness(real):
            draft.decide("file", f"{real} is made in the copy", str(example))
            yield PrepareStep(("cp", f"{{root}}/{example}", f"{{root}}/{real}"))


def _tell_framework(draft: Draft) -> None:
    env, entry = draft.env, draft.entry
    if not any("{port}" in word for word in draft.start.command):
        env["PORT"] = str(draft.start.settings.port or "{port}")
    if entry.framework == "flask" and entry.reference:
        env["FLASK_APP"] = entry.reference
    if settings := django_settings(draft):
        if manage_command(draft)[1] == "-m":
            root = syntax.import_root(draft.repo, settings)
            named = shell.option(draft.start.command, "--settings")
            env["DJANGO_SETTINGS_MODULE"] = named or syntax.module_name(settings, root)
        draft.decide("django", "any host, plain HTTP, mail kept in memory", str(settings))
    if entry.framework == "django":
        env["VINV_COPY"] = "{root}"
        env["VINV_DISPOSABLE"] = " ".join(draft.start.settings.disposable)
    for name, value in env.items():
        env[name] = re.sub(rf"^{re.escape(str(draft.repo.home))}(?=/|$)", "{root}", value)


def _spare_server(draft: Draft, builder: Builder) -> Path | None:
    lacking = shell.module_of(draft.start.command) == "uvicorn" and not draft.has("uvicorn")
    if not (lacking and draft.interpreter):
        return None
    draft.decide("server", "a uvicorn of vinv's, under .vinv/", "the environment has none")
    return builder.spare(draft.interpreter, "uvicorn")


def _runnable(draft: Draft, command: Command, spare: Path | None) -> Command:
    """Puts vinv's launchers in front of the commands that need one."""
    program, *rest = (expand(word, draft, "command") for word in command)
    if program.startswith("vinv:"):
        if program not in _BUILT_IN:
            raise VinvError(f"vinv has no command `{program}`.", suggest(program, _BUILT_IN))
        script = program.removeprefix("vinv:").replace("-", "_")
        program, rest = PYTHON, [str(LAUNCHERS / f"{script}.py"), *rest]
    elif target := _uninstalled_script(draft, program):
        return (PYTHON, str(LAUNCHERS / "run.py"), "--call", target, *rest)
    options = ["--spare", str(spare)] if spare else []
    options += ["--django"] * (draft.entry.framework == "django")
    if program == PYTHON and options and rest and (rest[0] == "-m" or rest[0].endswith(".py")):
        return (PYTHON, str(LAUNCHERS / "run.py"), *options, *rest)
    return (program, *rest)


def _uninstalled_script(draft: Draft, program: str) -> str | None:
    if draft.interpreter is None or (draft.interpreter.python.parent / program).exists():
        return None
    return console_scripts(draft.repo, draft.project).get(program)


def _import_paths(draft: Draft) -> Iterator[Path]:
    """Also the copy's counterpart of every editable install, so that the copy is what runs."""
    if not draft.interpreter:
        return
    repo = draft.repo
    yield from [draft.entry.root] if draft.entry.root else []
    yield draft.directory
    for project in (draft.project, *local_packages(repo, draft.project)):
        if repo.has(project / "src") and not repo.has(project / "src/__init__.py"):
            yield project / "src"
        elif project != draft.project:
            yield project
    for site in draft.interpreter.sites:
        if site.is_relative_to(repo.home) and not site.is_relative_to(draft.interpreter.prefix):
            yield site.relative_to(repo.home)
