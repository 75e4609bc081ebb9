"""Which services a repo holds, and the command that starts each."""

import ast
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from vinv.messages.settings import ServiceSettings
from vinv.services.discovery import servers, shell, syntax
from vinv.services.discovery.apps import APP_NAMES, CONSTRUCTORS, ENTRY_MODULES, App, AppIndex
from vinv.services.discovery.declared import Declared
from vinv.services.discovery.entry import (
    DJANGO_ENTRY,
    REFERENCE,
    SETTINGS_MODULE,
    Entry,
    console_scripts,
    flask_app_setting,
    identify,
    script_server,
)
from vinv.services.discovery.interpreters import Interpreter
from vinv.services.discovery.programs import offers, serving_words, subcommands_of
from vinv.services.discovery.repo import TOP, Repo, remoteness
from vinv.services.discovery.shell import PYTHON, Command

_ROUTES = re.compile(
    r"@\w+\.(route|get|post)\(|\.(include_router|register_blueprint|add_\w*(route|rule)s?)\(|routes="
)
_ADDS_ROUTERS = re.compile(r"\.(include_router|register_blueprint)\(")


@dataclass(frozen=True)
class Start:
    """A service before its environment is worked out. `vinv init` writes these down."""

    directory: Path
    command: Command
    evidence: str
    name: str = ""
    settings: ServiceSettings = field(default_factory=ServiceSettings)
    refusal: str | None = None


@dataclass
class StartFinder:
    repo: Repo
    apps: AppIndex
    declared: list[Declared]
    interpreter: Callable[[Path, str], Interpreter | None]  # by folder and framework; builds none

    def find(self) -> list[Start]:
        """The product's own servers. Failing those its examples, then whatever else can run."""
        found = [*self._django(), *self._apps()]
        taken = {self.repo.project_of(file.parent) for file, _ in found if not remoteness(file)}
        scripts = self._scripts(taken, {file for file, _ in found})
        # An example's own `main.py` only runs the app that was found beside it.
        served = {start.directory for _, start in found}
        found += [(f, s) for f, s in scripts if not (remoteness(f) and s.directory in served)]
        nearest = min((remoteness(file) for file, _ in found), default=0)
        starts = [start for file, start in found if remoteness(file) == nearest]
        if nearest or not starts:
            others = (self._installed_apps(), self._declared_only(), self._packaged_django())
            starts = next(filter(None, map(list, others)), starts)
        starts = starts or [*self._node_servers()] or [*self._command_line_tools()]
        return _named(self.repo, self.apps, starts)

    def _django(self) -> Iterator[tuple[Path, Start]]:
        for file in self.repo.sources:
            text = self.repo.text(file) if file.name == "manage.py" else ""
            if "execute_from_command_line" in text and "{{" not in text and remoteness(file) < 2:
                yield file, Start(file.parent, servers.django_command(file.name), str(file))

    def _packaged_django(self) -> Iterator[Start]:
        """With no `manage.py`, a launcher or `wsgi.py` of the package names the settings."""
        launchers = [f for f in self.repo.sources if DJANGO_ENTRY.search(self.repo.text(f))]
        launchers.sort(key=lambda file: file.stem in ("wsgi", "asgi"))
        for file in (file for file in launchers if not remoteness(file)):
            for module in SETTINGS_MODULE.findall(self.repo.text(file)):
                if settings := self.repo.module_file(module, file.parent):
                    root = settings.parents[module.count(".") + (settings.stem == "__init__")]
                    serve = ("runserver", "--noreload", servers.ADDRESS, f"--settings={module}")
                    command = (PYTHON, "-m", "django", *serve)
                    yield Start(self._directory(root), command, f"{file} names its settings")
                    return

    def _apps(self) -> Iterator[tuple[Path, Start]]:
        """Where a project says which apps it serves, its other apps are not services."""
        chosen = dict(self._declared_apps())
        for app, start in chosen.values():
            yield app.file, start
        spoken_for = {self.repo.project_of(app.file.parent) for app, _ in chosen.values()}
        others = [app for app in self.apps.servable() if app.family not in chosen]
        for app in others:
            project = self.repo.project_of(app.file.parent)
            rivals = (a for a in others if self.repo.project_of(a.file.parent) == project)
            if project not in spoken_for and self._rank(app) == min(map(self._rank, rivals)):
                yield app.file, self._start_of(app)

    def _rank(self, app: App) -> tuple[int, bool, bool, bool, bool]:
        """An app with no routes, in a module of no note, is a helper's: made for its context.

        One in a private module is meant to be reached through something that sets it up.
        """
        file = app.family[0]
        idle = file.stem not in (*ENTRY_MODULES, "__init__") and not _ROUTES.search(
            self.repo.text(file)
        )
        private = bool(re.match("_[^_]", app.file.name))
        return remoteness(app.file), idle, not app.callable_bare, private, app.factory

    def _declared_apps(self) -> Iterator[tuple[object, tuple[App, Start]]]:
        commands = list(self.declared)
        for folder in {self.repo.project_of(app.file.parent) for app in self.apps.servable()}:
            if flask_app_setting(self.repo, folder):
                commands.insert(0, Declared((PYTHON, "-m", "flask"), folder, Path("FLASK_APP")))
            pyproject = folder / "pyproject.toml"
            if named := self.repo.toml(pyproject, "tool", "fastapi").get("entrypoint"):
                commands.insert(
                    0, Declared((PYTHON, "-m", "uvicorn", str(named)), folder, pyproject)
                )
        for said in reversed(commands):
            if not _is_server(said.command):
                continue
            entry = identify(self.repo, self.apps, said.command, said.folder)
            if entry.app and entry.root and not remoteness(entry.app.file):
                start = self._serve(entry, entry.app, entry.root)
                evidence = f"{said.file} names the app at {entry.app.where}"
                yield entry.app.family, (entry.app, replace(start, evidence=evidence))

    def _start_of(self, app: App) -> Start:
        if own := self._main_that_adds_routes(app):
            return own
        if app.framework == "aiohttp" or not app.callable_bare:
            if own := self._serving_subcommand(self.repo.project_of(app.file.parent)):
                return own
            for file in self.repo.sources:
                if not remoteness(file) and self._runs(file, app):
                    return self._script(file, f"{file} starts the app at {app.where}")
        root = syntax.import_root(self.repo, app.file)
        reference = f"{syntax.module_name(app.file, root)}:{app.name}"
        start = self._serve(Entry(reference=reference), app, root)
        if app.callable_bare:
            return start
        return replace(
            start,
            refusal=f"The app factory `{app.name}` ({app.where}) needs arguments that nothing in "
            "the repo passes.\nRun `vinv init`, then complete `command` in vinv.toml.",
        )

    def _main_that_adds_routes(self, app: App) -> Start | None:
        """A server that only imports such an app would serve it empty."""
        project = self.repo.project_of(app.file.parent)
        own = (f for f in self.repo.sources if f.is_relative_to(project) and not remoteness(f))
        added = Counter(
            (file, getattr(statement, "name", ""))
            for file in own
            if _ADDS_ROUTERS.search(self.repo.text(file))
            for statement in self.repo.tree(file).body
            for _ in _ADDS_ROUTERS.findall(ast.unparse(statement))
        )
        if not added or app.factory or _ROUTES.search(self.repo.text(app.file)):
            return None
        [((file, function), _)] = added.most_common(1)
        if function != "main":
            return None
        evidence = f"the routes are added by `main` in {file}"
        for runner in (file, file.parent / "__main__.py", project / "__main__.py"):
            if self.repo.has_file(runner) and self._is_runnable(runner):
                return self._script(runner, evidence)
        scripts = self._console_scripts(project, file)
        return Start(project, scripts[0], evidence) if scripts else None

    def _serving_subcommand(self, project: Path) -> Start | None:
        offered = offers(self.repo, project)
        words = serving_words([offer.subcommand for offer in offered])
        for offer in offered:
            if words[: len(offer.subcommand.words)] == offer.subcommand.words:
                evidence = f"the subcommand at {offer.subcommand.where}"
                return Start(project, (*offer.program, *words), evidence)
        return None

    def _runs(self, file: Path, app: App) -> bool:
        text = self.repo.text(file)
        starts = re.search(r"\b(run|run_app|serve|TCPSite)\(", text)
        return bool(starts and app.name in text and self._is_runnable(file))

    def _serve(self, entry: Entry, app: App, root: Path) -> Start:
        directory = self._directory(root)
        found = self.interpreter(directory, app.framework)
        factory = app.factory and entry.reference.endswith(f":{app.name}")
        command = servers.serve_command(
            app.framework, entry.reference, factory, lambda name: bool(found and found.has(name))
        )
        return Start(directory, command, f"the app{' factory' * app.factory} at {app.where}")

    def _directory(self, root: Path) -> Path:
        project = self.repo.project_of(root)
        return project if root == project / "src" else root

    def _scripts(self, taken: set[Path], used: set[Path]) -> Iterator[tuple[Path, Start]]:
        """Modules that start a server themselves. Beside a web app, only MCP servers count."""
        for file in self.repo.sources:
            own = remoteness(file) < 2 and not self.apps.is_vendored(file)
            server = own and file not in used and script_server(self.repo, file)
            project = self.repo.project_of(file.parent) if server else TOP
            if not server or (project in taken and server[0] != "mcp"):
                continue
            evidence = f"{file} starts a server"
            if self._is_runnable(file):
                yield file, self._script(file, evidence)
                continue
            runners = self._console_scripts(project, file)
            if self.repo.has(main := file.parent / "__main__.py"):
                runners.insert(0, self._script(main, evidence).command)
            for command in runners:
                if identify(self.repo, self.apps, command, project).framework == server[1] != "":
                    serving = self._serving_subcommand(project) if server[0] == "http" else None
                    yield file, serving or Start(project, command, evidence)
                    break

    def _console_scripts(self, project: Path, file: Path) -> list[Command]:
        """Those that begin in `file` come first. A project's other tools may import it too."""
        modules = {
            name: self.repo.module_file(target.partition(":")[0].strip(), project)
            for name, target in console_scripts(self.repo, project).items()
        }
        return [(name,) for name in sorted(modules, key=lambda name: modules[name] != file)]

    def _is_runnable(self, file: Path) -> bool:
        body = self.repo.tree(file).body
        last = body[-1] if body else None
        ends_in_call = isinstance(last, ast.Expr) and isinstance(last.value, ast.Call)
        return ends_in_call or isinstance(last, ast.With) or any(map(syntax.is_main_block, body))

    def _script(self, file: Path, evidence: str) -> Start:
        root = syntax.import_root(self.repo, file)
        directory = self._directory(root)
        words = serving_words(subcommands_of(self.repo, file))
        if root == file.parent:
            return Start(directory, (PYTHON, str(file.relative_to(directory)), *words), evidence)
        module = syntax.module_name(file, root).removesuffix(".__main__")
        return Start(directory, (PYTHON, "-m", module, *words), evidence)

    def _installed_apps(self) -> Iterator[Start]:
        """`from package import app` in an entry module, where the package is not the repo's."""
        for file in self.repo.sources:
            if file.stem not in ENTRY_MODULES or remoteness(file):
                continue
            for name, origin in syntax.imported_names(self.repo.tree(file)).items():
                package = origin.partition(".")[0]
                if name not in (*APP_NAMES, "create_app") or not package:
                    continue
                found = self.interpreter(file.parent, "")
                if found and (framework := _framework_of(found, package)):
                    made = syntax.assigned_from(self.repo.tree(file), name)
                    factory = name == "create_app" and not made
                    reference = f"{file.stem}:{made or name}"
                    command = servers.serve_command(framework, reference, factory, found.has)
                    yield Start(file.parent, command, f"{file} imports the app from {package}")
                    break

    def _declared_only(self) -> Iterator[Start]:
        """A server that the repo names, though its app is not one that vinv recognises."""
        for said in self.declared:
            if _is_server(said.command) or (said.role == "web" and said.file.name == "Procfile"):
                if any("$" in word for word in said.command):
                    continue
                command = servers.tame(said.command, keep_port=False)
                yield self._without_gunicorn(said) or Start(said.folder, command, str(said.file))
                return

    def _without_gunicorn(self, said: Declared) -> Start | None:
        """Images often install it themselves, so the project's environment lacks it."""
        if shell.module_of(said.command) != "gunicorn":
            return None
        found = self.interpreter(said.folder, "")
        entry = identify(self.repo, self.apps, said.command, said.folder)
        named = entry.reference or next(filter(REFERENCE.fullmatch, said.command), "")
        if found is None or found.has("gunicorn") or not named:
            return None
        worker = shell.option(said.command, "--worker-class", "-k") or ""
        protocol = "asgi" if "uvicorn" in worker else "aiohttp" if "aiohttp" in worker else "wsgi"
        reference = named + ":application" * (":" not in named)
        command = servers.serve_command(protocol, reference, False, found.has)
        return Start(said.folder, command, f"{said.file} serves it with gunicorn, not installed")

    def _node_servers(self) -> Iterator[Start]:
        for file in self.repo.files:
            if file.name == "package.json" and not remoteness(file):
                try:
                    package = json.loads(self.repo.text(file))
                    serves = {"express", "fastify", "hono", "koa"} & set(package["dependencies"])
                    if serves and package["scripts"]["start"]:
                        yield Start(file.parent, ("npm", "start"), str(file))
                except (ValueError, KeyError, TypeError):
                    continue

    def _command_line_tools(self) -> Iterator[Start]:
        for name in console_scripts(self.repo, TOP):
            tool = ServiceSettings(kind="cli")
            yield Start(TOP, (name, "--help"), "a script that the project installs", name, tool)


def _named(repo: Repo, apps: AppIndex, starts: list[Start]) -> list[Start]:
    """Findings are kept by service, so no name comes from the clone's own folder."""
    starts = list({(start.directory, start.command): start for start in starts}.values())
    files = [identify(repo, apps, start.command, start.directory).file for start in starts]
    names = [s.name or _usual_name(repo, s, file) for s, file in zip(starts, files, strict=True)]
    named: dict[str, Start] = {}
    for name, start, file in zip(names, starts, files, strict=True):
        if names.count(name) > 1 and file:
            name = "-".join(_module_parts(file))
        name = re.sub(r"[^\w-]+", "-", name).strip("-") or "app"
        name = f"{name}-{len(named) + 1}" if name in named else name
        named[name] = replace(start, name=name)
    return list(named.values())


def _usual_name(repo: Repo, start: Start, file: Path | None) -> str:
    """Its subfolder, else the project's name, else its top package or module."""
    declared = repo.toml(start.directory / "pyproject.toml", "project").get("name")
    if name := start.directory.name or declared:
        return str(name)
    package = re.search(r"""["'](\w+)\.settings""", repo.text(file)) if file else None
    name = package[1] if package else "".join(_module_parts(file)[:1]) if file else ""
    return "app" if name in ("", "config", *ENTRY_MODULES) else name


def _module_parts(file: Path) -> list[str]:
    return [p for p in file.with_suffix("").parts if p not in ("src", "__init__", "__main__")]


def _is_server(command: Command) -> bool:
    module = shell.module_of(command)
    if module == "flask":
        return "run" in command or len(command) == 3
    return module in shell.MODULE_PROGRAMS - {"alembic"} or command[0] == "waitress-serve"


def _framework_of(interpreter: Interpreter, package: str) -> str | None:
    """The web framework that an installed package is written in."""
    frameworks = {source: framework for (source, _), framework in CONSTRUCTORS.items()}
    pattern = re.compile(rf"^from ({'|'.join(frameworks)})\b".encode(), re.M)
    files = (file for site in interpreter.sites for file in (site / package).glob("*.py"))
    imported = Counter(name for file in files for name in pattern.findall(file.read_bytes()))
    if package in frameworks or not imported:
        return None
    return frameworks[imported.most_common(1)[0][0].decode()]
