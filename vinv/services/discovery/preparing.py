"""The steps that give a service its tables and first rows."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from vinv.services.discovery import shell, syntax
from vinv.services.discovery.configured import FROM_SETTINGS, parse_command
from vinv.services.discovery.declared import locate
from vinv.services.discovery.draft import Draft
from vinv.services.discovery.entry import console_scripts
from vinv.services.discovery.repo import remoteness
from vinv.services.discovery.shell import PYTHON, Command
from vinv.services.discovery.survey import imported_closure

_SCHEMA = re.compile(
    r"(init|create|setup)[-_]?(db|database|tables|all|schema)|db[-_]?(create|setup)"
)
# As a file's name, these may well be a library's or a single migration's.
_MIGRATE = re.compile(r"(db|database)-(init|upgrade|migrate)|(set|upgrade|migrate)-?db|migrate")
_SET_UP = re.compile(r"init(iali[sz]e)?|setup")
_SEED = re.compile(
    r"seed([-_]?(demo|dev|local|sample|example))?([-_]?(db|database|data|all))?"
    r"|(populate|bootstrap)([-_]?(db|data))?"
    r"|(load[-_]?)?init(ial)?([-_]db)?[-_]?data|load[-_]?fixtures"
)
_LAUNCHER = re.compile(r"run|main|__main__|start|serve|server|wsgi|asgi")
_ANY_SET_UP = re.compile(r"create_(?!app)|init|seed|setup|migrat")
_DATA_SET_UP = re.compile(rf"{_SCHEMA.pattern}|seed|migrat")
_RUN_NO_SERVER = {"anyio.run", "asyncio.run", "subprocess.run", "trio.run"}
_DECLARED_STEP = re.compile(r"seed|init|migrat|create|setup|bootstrap|fixture|populate|load|deploy")
_MAKES_ROWS = re.compile(r".*(seed|populate|bootstrap|init_?(db|data)|initial_data|demo_data).*")


@dataclass(frozen=True)
class Step:
    command: Command
    evidence: str
    required: bool = False


def preparation(draft: Draft, *, empty_database: bool) -> list[Step]:
    """Migrations must succeed on an empty server. A SQLite file may have its tables already."""
    written = draft.start.settings.prepare
    if written is not None:
        key = f"services.{draft.start.name}.prepare"
        return [
            Step(parse_command(line.removeprefix("-"), key), FROM_SETTINGS, line[:1] != "-")
            for line in written
        ]
    if not draft.entry.is_python or draft.entry.kind == "cli":
        return []
    schema = [*_migrations(draft, required=empty_database)] or [*_init_steps(draft, _SCHEMA)][:1]
    schema = schema or [*_subcommands(draft, _MIGRATE)][:1]
    if not schema and draft.entry.framework == "flask" and draft.mentions("flask_sqlalchemy"):
        unmigrated = not draft.mentions("create_all(", "upgrade(")
        command = ("vinv:create-tables", draft.entry.reference)
        schema = [Step(command, "models, and no migrations")] if unmigrated else []
    seeds = [*_declared(draft)] or [*_init_steps(draft, _SEED)][:1]
    steps: dict[Command, Step] = {}
    set_up = [] if schema else [*_subcommands(draft, _SET_UP), *_set_up_scripts(draft)][:1]
    launcher = [*_main_block(draft)]
    if launcher and draft.mentions("command.stamp(", " stamp("):
        schema = []  # It makes its own tables, and its migrations may start from those.
    for step in (*set_up, *schema, *launcher, *seeds):
        steps.setdefault(step.command, step)
    return list(steps.values())


def manage_command(draft: Draft) -> Command:
    has_script = draft.repo.has_file(draft.directory / "manage.py")
    flags = any(word.startswith("--settings=") for word in draft.start.command)
    return (PYTHON, "manage.py") if has_script and not flags else (PYTHON, "-m", "django")


def seed_files(draft: Draft) -> Iterator[Path]:
    """The project's scripts that, by their names, may make its first rows."""
    return _own_sources(draft, _MAKES_ROWS)


def _own_sources(draft: Draft, stem: re.Pattern[str]) -> Iterator[Path]:
    for file in draft.repo.sources:
        if stem.fullmatch(file.stem) and draft.repo.project_of(file.parent) == draft.project:
            inner = file.relative_to(draft.project)
            if not remoteness(inner) or inner.parts[0] in ("scripts", "tools"):
                yield file


def _migrations(draft: Draft, *, required: bool) -> Iterator[Step]:
    if draft.entry.framework == "django":
        yield from _django_migrations(draft)
        return
    flask_env = draft.directory / "migrations/env.py"
    if draft.entry.framework == "flask" and "current_app" in draft.repo.text(flask_env):
        if _has_revisions(draft, flask_env.parent):
            yield Step((PYTHON, "-m", "flask", "db", "upgrade", "heads"), str(flask_env), required)
        return
    for folder in dict.fromkeys((draft.directory, draft.project)):
        ini, pyproject = folder / "alembic.ini", folder / "pyproject.toml"
        has_ini = draft.repo.has_file(ini)
        if (has_ini or draft.repo.toml(pyproject, "tool", "alembic")) and _has_revisions(
            draft, folder
        ):
            command: Command = (PYTHON, "-m", "alembic", "upgrade", "heads")
            if folder != draft.directory:
                move = shell.join(("cd", f"{{root}}/{folder}"))
                command = ("sh", "-c", f"{move} && python -m alembic upgrade heads")
            yield Step(command, str(ini if has_ini else pyproject), required)
            return
        if draft.repo.toml(pyproject, "tool", "aerich"):
            yield Step(("aerich", "upgrade"), str(pyproject), required)
            return
    yield from _packaged_alembic(draft)


def _packaged_alembic(draft: Draft) -> Iterator[Step]:
    """An `alembic.ini` further down. Its paths start at its own folder or at the project's."""
    for ini in draft.repo.files:
        if ini.name != "alembic.ini" or draft.repo.project_of(ini.parent) != draft.project:
            continue
        written = draft.repo.ini(ini, "alembic").get("script_location", "")
        scripts = written.replace("%(here)s", ".").replace(":", "/")
        places = (ini.parent,) if "%(here)s" in written else (draft.directory, ini.parent)
        for place in places if written and not remoteness(ini) else ():
            folder = draft.repo.inside(place, scripts)
            if folder and draft.repo.has_file(folder / "env.py") and _has_revisions(draft, folder):
                if "current_app" in draft.repo.text(folder / "env.py"):
                    return  # Flask-Migrate's, which Alembic alone cannot run
                upgrade = ("-m", "alembic", "-c", f"{{root}}/{ini}", "upgrade", "heads")
                if place == draft.directory or "%(here)s" in written:
                    yield Step((PYTHON, *upgrade), str(ini))
                else:
                    move = shell.join(("cd", f"{{root}}/{place}"))
                    yield Step(("sh", "-c", f"{move} && python {shell.join(upgrade)}"), str(ini))
                return


def _has_revisions(draft: Draft, folder: Path) -> bool:
    return any(f.is_relative_to(folder) and "versions" in f.parts for f in draft.repo.sources)


def _django_migrations(draft: Draft) -> Iterator[Step]:
    manage = manage_command(draft)
    for file in _own_sources(draft, re.compile("models")):
        folder = draft.repo.root / file.parent / "migrations"
        defines = "models." in draft.repo.text(file)
        if defines and folder.is_dir() and not any(folder.glob("[0-9]*.py")):
            yield Step((*manage, "makemigrations", "--noinput"), f"{file} has no migrations")
            break
    yield Step((*manage, "migrate", "--noinput", "--run-syncdb"), "a Django project", True)
    databases = draft.survey.settings.names.get("DATABASES")
    for alias in databases if isinstance(databases, dict) else ():
        if alias != "default":
            command = (*manage, "migrate", "--noinput", "--run-syncdb", f"--database={alias}")
            yield Step(command, "DATABASES names it too")
    if draft.mentions("DatabaseCache"):
        yield Step((*manage, "createcachetable"), "CACHES uses the database")


def _init_steps(draft: Draft, named: re.Pattern[str]) -> Iterator[Step]:
    """Commands and scripts whose name says what they do, and which take no arguments."""
    if draft.entry.framework == "flask":
        for file in draft.survey.files:
            yield from _flask_commands(draft, file, named)
    yield from _subcommands(draft, named)
    for file in _own_sources(draft, named):
        if file.parent.name == "commands" and draft.entry.framework == "django":
            yield Step((*manage_command(draft), file.stem), str(file))
        elif "__main__" in draft.repo.text(file) or not (
            file in draft.survey.files or _only_defines(draft.repo.tree(file))
        ):
            yield from _script_step(draft, file, str(file))


def _subcommands(draft: Draft, named: re.Pattern[str]) -> Iterator[Step]:
    for offer in draft.offered:
        if named.fullmatch(offer.subcommand.name) and offer.subcommand.runs_bare:
            yield Step(offer.command, offer.subcommand.where)


def _set_up_scripts(draft: Draft) -> Iterator[Step]:
    """As `shop-init` stands beside `shop-server`."""
    for name, target in console_scripts(draft.repo, draft.project).items():
        if _SET_UP.fullmatch(re.split("[-_]", name)[-1]):
            yield Step((name,), f"the console script for {target}")


def _only_defines(module: ast.Module) -> bool:
    """A library's module, such as a statistical `bootstrap.py`: to run it would do nothing."""
    defining = [s for s in module.body if isinstance(s, syntax.Function | ast.ClassDef)]
    own = {definition.name for definition in defining}

    def acts(statement: ast.stmt) -> bool:
        """`log = getLogger()` does not, but `count = seed()` does."""
        called = {syntax.dotted(call.func) for call in syntax.calls(statement)}
        return bool(called & own if syntax.assignment(statement)[0] else called)

    return bool(defining) and not any(acts(each) for each in module.body if each not in defining)


def _script_step(draft: Draft, file: Path, evidence: str) -> Iterator[Step]:
    if file.is_relative_to(draft.directory):
        root = syntax.import_root(draft.repo, file)
        in_package = root != file.parent and root in (draft.directory, draft.entry.root)
        if in_package and draft.repo.has(file.parent / "__init__.py"):
            yield Step((PYTHON, "-m", syntax.module_name(file, root)), evidence)
        else:
            yield Step((PYTHON, str(file.relative_to(draft.directory))), evidence)


def _flask_commands(draft: Draft, file: Path, named: re.Pattern[str]) -> Iterator[Step]:
    if ".command" not in draft.repo.text(file):
        return
    for node in syntax.statements(draft.repo.tree(file).body, nested=True):
        if not isinstance(node, ast.FunctionDef):
            continue
        decorators = "\n".join(map(ast.unparse, node.decorator_list))
        found = re.search(
            r"^(click|\w*app\.cli)\.command\((?:name=)?(?:'([\w-]+)')?", decorators, re.M
        )
        if found and not re.search(r"\.argument\(|prompt=|required=True", decorators):
            name = found[2] or node.name.removesuffix("_command").replace("_", "-")
            if named.fullmatch(name):
                yield Step((PYTHON, "-m", "flask", name), f"{file}:{node.lineno}")


def _main_block(draft: Draft) -> Iterator[Step]:
    """Set-up that stands just before `app.run()`, where a server's import would pass it by."""
    file, root = draft.entry.file, draft.entry.root
    if not (file and root and draft.entry.reference):
        return
    beside = (f for f in _own_sources(draft, _LAUNCHER) if f.is_relative_to(root) and f != file)
    for launcher in (file, *(f for f in beside if file in imported_closure(draft.repo, [f]))):
        tree = draft.repo.tree(launcher)
        sets_up = _ANY_SET_UP if launcher == file else _DATA_SET_UP
        for block in filter(syntax.is_main_block, tree.body):
            called = _called_from(block, tree)
            serves = "run" in called or ("serve" in called and "waitress" in ast.unparse(tree))
            if serves and any(map(sets_up.search, called)):
                command = ("vinv:main-block", syntax.module_name(launcher, root))
                yield Step(command, f"{launcher}:{block.lineno}")
                return


def _called_from(block: ast.stmt, module: ast.Module) -> set[str]:
    """Also by the module's own functions that it calls, such as `main()`."""
    names = {syntax.dotted(call.func) for call in syntax.calls(block)}
    own = [f for f in module.body if isinstance(f, syntax.Function) and f.name in names]
    called = {syntax.dotted(call.func) for part in (block, *own) for call in syntax.calls(part)}
    return {name.rpartition(".")[2] for name in called - _RUN_NO_SERVER}


def _declared(draft: Draft) -> Iterator[Step]:
    """Seeding that the repo's own start scripts do."""
    for said in draft.declared:
        command, evidence = said.command, str(said.file)
        module = shell.module_of(command)
        if command[0] != PYTHON or len(command) < 2 or any("$" in word for word in command):
            continue
        if command[1].endswith("manage.py") and draft.entry.framework == "django":
            name = "".join(command[2:3])
            if _DECLARED_STEP.search(name) and not re.search("migrat|superuser|cachetable", name):
                yield Step((*manage_command(draft), *command[2:]), evidence)
        elif module == "flask" and draft.entry.framework == "flask":
            if _DECLARED_STEP.search(command[-1]) and "db" not in command:
                yield Step(command, evidence)
        elif module and draft.repo.module_file(module, draft.directory):
            if _DECLARED_STEP.search(module.rpartition(".")[2]):
                yield Step(command, evidence)
        elif (file := locate(draft.repo, said.folder, command[1])) and _DECLARED_STEP.search(
            file.stem
        ):
            for step in _script_step(draft, file, evidence):
                yield Step((*step.command, *command[2:]), evidence)
