"""Find the app objects and app factories in a project's source."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from vinv.services.discovery import syntax
from vinv.services.discovery.repo import Repo, remoteness

# By package and class, because most are exported from more than one module.
CONSTRUCTORS = {
    ("aiohttp", "Application"): "aiohttp",
    ("apiflask", "APIFlask"): "flask",
    ("blacksheep", "Application"): "blacksheep",
    ("bottle", "Bottle"): "bottle",
    ("bottle", "default_app"): "bottle",
    ("connexion", "AsyncApp"): "connexion",
    ("connexion", "FlaskApp"): "connexion",
    ("falcon", "App"): "falcon",
    ("fastapi", "FastAPI"): "fastapi",
    ("flask", "Flask"): "flask",
    ("flask_openapi3", "OpenAPI"): "flask",
    ("litestar", "Litestar"): "litestar",
    ("quart", "Quart"): "quart",
    ("sanic", "Sanic"): "sanic",
    ("starlette", "Starlette"): "starlette",
}
ENTRY_MODULES = ("main", "wsgi", "asgi", "app", "application", "server", "run", "api", "manage")
APP_NAMES = ("app", "application", "api")
_MOUNTS = frozenset({"mount", "Mount", "Host", "host", "add_subapp", "DispatcherMiddleware"})
_WRAPPER = re.compile(r".*(Middleware|ASGIApp|WSGIApp|ProxyFix|WhiteNoise)")
_FACTORY_NAME = re.compile(r"((create|make|build)_)?app(lication)?")
# A task queue's module and a seeding script build an app too.
_SERVES_NOTHING = re.compile(r"celery|task|worker|cli|seed|populate|data$|^env$")
_BARE_SIGNATURES = {("environ", "start_response"): "wsgi", ("scope", "receive", "send"): "asgi"}
_MAX_INDIRECTION = 4

Name = tuple[Path, str]


@dataclass(frozen=True)
class App:
    file: Path
    name: str
    line: int
    framework: str
    family: Name  # where it is constructed: an app, its factory and its re-exports share one
    factory: bool = False
    callable_bare: bool = True  # false for a factory that needs arguments
    is_class: bool = False
    steps: int = 0  # how many factories, wrappers and imports lie between it and the constructor

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}"


class AppIndex:
    """Every name in the project that is, or makes, a web app."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._known: dict[Name, App] = {}
        self._origins: dict[Path, dict[str, str]] = {}
        sources = [file for file in repo.sources if remoteness(file) < 2]
        self._vendored = dict(_copies_of_frameworks(repo))
        sources = [file for file in sources if not self.is_vendored(file)]
        words = {name for _, name in CONSTRUCTORS} | {"start_response", "make_wsgi_app", "receive"}
        for _ in range(_MAX_INDIRECTION):
            before = len(self._known)
            pattern = re.compile(rf"\b({'|'.join(sorted(words))})[(),:]")
            for file in sources:
                if _may_reexport(file) or pattern.search(repo.text(file)):
                    self._scan(file)
            if len(self._known) == before:
                break
            words = {app.name for app in self._known.values() if app.factory} or {"create_app"}

    def find(self, file: Path, name: str) -> App | None:
        """The app that this name means in this file, through any imports."""
        for _ in range(_MAX_INDIRECTION):
            if (file, name) in self._known:
                return self._known[file, name]
            head, dot, rest = name.partition(".")
            origin = self._origins_of(file).get(head, "") + dot + rest
            module, name = syntax.split_origin(origin)
            source = syntax.imported_file(self._repo, file, module) if module else None
            if source is None:
                break
            file = source
        return None

    def is_vendored(self, file: Path) -> bool:
        """Whether this is a web framework's own code, which the project keeps a copy of."""
        return any(file.is_relative_to(place) for place in self._vendored.values())

    def within(self, file: Path) -> App | None:
        """The app that a server would pick, given only this module."""
        own = [app for app in self._known.values() if app.file == file and not app.is_class]
        imported = (self.find(file, name) for name in self._origins_of(file))
        return min(own, key=_preference) if own else next(filter(None, imported), None)

    def servable(self) -> list[App]:
        """The best way in to each app that is not mounted in another."""
        mounted = {app.family for app in self._mounted()}
        best: dict[Name, App] = {}
        for app in sorted(self._known.values(), key=_preference):
            if not app.is_class and app.family not in mounted:
                best.setdefault(app.family, app)
        return list(best.values())

    def _origins_of(self, file: Path) -> dict[str, str]:
        if file not in self._origins:
            self._origins[file] = syntax.imported_names(self._repo.tree(file))
        return self._origins[file]

    def _scan(self, file: Path) -> None:
        for node in syntax.statements(self._repo.tree(file).body):
            for app in self._defined_by(file, node):
                self._known[file, app.name] = app

    def _defined_by(self, file: Path, node: ast.stmt) -> Iterator[App]:
        if isinstance(node, syntax.Function):
            yield from self._from_function(file, node)
        elif isinstance(node, ast.ClassDef):
            for base in node.bases:
                if made := self._made_by(file, base, node.name):
                    yield replace(made, line=node.lineno, factory=True, is_class=True)
        elif isinstance(node, ast.ImportFrom) and file.stem in ENTRY_MODULES:
            for name in (alias.asname or alias.name for alias in node.names):
                found = self.find(file, name)
                if found and found.file != file and not found.factory:
                    yield replace(found, file=file, name=name, line=node.lineno)
        targets, value = syntax.assignment(node)
        for target in targets:
            if isinstance(target, ast.Name) and (app := self._value(file, value, target.id, {})):
                yield replace(app, line=node.lineno)

    def _from_function(self, file: Path, function: syntax.Function) -> Iterator[App]:
        arguments = function.args
        names = tuple(argument.arg for argument in arguments.args)
        if names in _BARE_SIGNATURES and function.name in APP_NAMES:
            family = (file, function.name)
            yield App(file, function.name, function.lineno, _BARE_SIGNATURES[names], family)
        required = len(arguments.posonlyargs + arguments.args) - len(arguments.defaults)
        bare = not required and None not in arguments.kw_defaults
        # However a factory puts its app together, its annotation says what it makes.
        hint = function.returns if _FACTORY_NAME.fullmatch(function.name) else None
        if hint and (promised := self._made_by(file, hint, function.name)):
            yield replace(promised, line=function.lineno, factory=True, callable_bare=bare)
        local: dict[str, App] = {}
        for node in syntax.statements(function.body):
            targets, value = syntax.assignment(node)
            if app := self._value(file, value, function.name, local):
                local.update(dict.fromkeys(map(syntax.dotted, targets), app))
            if isinstance(node, ast.Return):
                app = self._value(file, node.value, function.name, local)
                # A function that hands back a module's app, such as a dependency, makes nothing.
                if app and (local or isinstance(node.value, ast.Call)):
                    yield replace(app, line=function.lineno, factory=True, callable_bare=bare)

    def _value(
        self, file: Path, value: ast.expr | None, name: str, local: dict[str, App]
    ) -> App | None:
        """The app that an expression gives, as it would be known under `name`."""
        if isinstance(value, ast.Await):
            value = value.value
        if isinstance(value, ast.Name):
            found = local.get(value.id) or self.find(file, value.id)
            if found and (value.id in local or not found.factory):
                return replace(found, file=file, name=name)
        if not isinstance(value, ast.Call):
            return None
        if _WRAPPER.fullmatch(syntax.last_name(value.func)):
            parts = [*value.args, *(word.value for word in value.keywords)]
            inner = next(filter(None, (self._value(file, p, name, local) for p in parts)), None)
            return inner and replace(inner, steps=inner.steps + 1)
        return self._made_by(file, value.func, name)

    def _made_by(self, file: Path, maker: ast.expr, name: str) -> App | None:
        origins = self._origins_of(file)
        origin = syntax.origin_of(maker, origins)
        package, last = origin.partition(".")[0], origin.rpartition(".")[2]
        starred = (key[:-2] for key in origins if key.endswith(".*") and origin == last)
        # A copy of the framework inside the project: `._vendor.bottle.Bottle`.
        copied = re.findall("[a-z]+", origin.rpartition(".")[0]) if last[:1].isupper() else []
        is_own = copied and syntax.imported_file(self._repo, file, syntax.split_origin(origin)[0])
        vendored = (name for name in copied if is_own and name in self._vendored)
        for source in (package, *starred, *vendored):
            if framework := CONSTRUCTORS.get((source, last)):
                framework = "asgi" if origin == "falcon.asgi.App" else framework
                return App(file, name, 0, framework, (file, name))
        if last == "make_wsgi_app" and not origin.startswith(("prometheus", last)):
            return App(file, name, 0, "pyramid", (file, name))
        factory = self.find(file, syntax.dotted(maker))
        if factory is None or not factory.factory:
            return None
        family = (file, name) if factory.is_class else factory.family
        return App(file, name, 0, factory.framework, family, steps=factory.steps + 1)

    def _mounted(self) -> Iterator[App]:
        for file in {file for file, _ in self._known}:
            for call in syntax.calls(self._repo.tree(file)):
                if syntax.last_name(call.func) in _MOUNTS:
                    host = self.find(file, syntax.dotted(call.func).rpartition(".")[0])
                    for part in (*call.args[1:], *(word.value for word in call.keywords)):
                        apps = (self.find(file, syntax.dotted(node)) for node in ast.walk(part))
                        yield from (a for a in apps if a and not (host and host.family == a.family))


def _copies_of_frameworks(repo: Repo) -> Iterator[tuple[str, Path]]:
    """Modules and packages that bear a framework's name and define its app class."""
    for package, name in CONSTRUCTORS:
        for file in (f for f in repo.sources if package in (f.stem, f.parent.name)):
            if re.search(rf"^class {name}\b", repo.text(file), re.M):
                yield package, file if file.stem == package else file.parent


def _may_reexport(file: Path) -> bool:
    return file.stem in ENTRY_MODULES


def _preference(app: App) -> tuple[object, ...]:
    stem = app.file.stem
    entry = ENTRY_MODULES.index(stem) if stem in ENTRY_MODULES else len(ENTRY_MODULES)
    return (
        remoteness(app.file),
        not app.callable_bare,
        not app.factory and bool(_SERVES_NOTHING.search(stem)),
        app.factory,
        bool(_SERVES_NOTHING.search(stem)),
        entry,
        len(app.file.parts),
        -app.steps,
        app.name not in APP_NAMES,
        app.file,
    )
