"""Find the routes behind whatever a server was given, through any middleware."""

import collections
import functools
import gc
import importlib
import re
import sys
from collections.abc import Iterator
from types import FunctionType, MethodType, ModuleType
from typing import Any

from ..handlers import HTTP_METHODS
from ..objects import attributes, closure, is_a, lineage
from . import methods, patterns
from .model import Endpoint, Found, Mounted, Reader, SchemaPath, endpoints
from .patterns import Parts

# A class, the framework's name, and the function of ours that reads its routes.
_READERS = {
    "fastapi.applications.FastAPI": ("fastapi", "starlette:routes"),
    "starlette.applications.Starlette": ("starlette", "starlette:routes"),
    "starlette.routing.Router": ("starlette", "starlette:routes"),
    "quart.app.Quart": ("quart", "flask:routes"),
    "flask.app.Flask": ("flask", "flask:routes"),
    "django.core.handlers.base.BaseHandler": ("django", "django:routes"),
    "aiohttp.web_app.Application": ("aiohttp", "aiohttp:routes"),
    "tornado.web.Application": ("tornado", "tornado:routes"),
    "pyramid.router.Router": ("pyramid", "pyramid:routes"),
    "falcon.app.App": ("falcon", "falcon:routes"),
    "bottle.Bottle": ("bottle", "bottle:routes"),
    "litestar.app.Litestar": ("litestar", "litestar:routes"),
}
_STATIC_APPS = {"starlette.staticfiles.StaticFiles"}
_LEAVES = (str, bytes, int, float, type(None), type, ModuleType, re.Pattern)
_GROUPS = (list, tuple, set, frozenset)
_CONVERTER_CALL = re.compile(r"<(\w+)\(([^()]*)\):(\w+)>")
_MAX_OBJECTS = 20_000
_MAX_DEPTH = 30
_MAX_MEMBERS = 2_000
_MAX_MOUNTS = 8  # deep


class Survey:
    def __init__(self, app: Any) -> None:
        self.framework = ""
        self.endpoints: list[Endpoint] = []
        self.schema_paths: list[str] = []
        self._search(app, (), ())
        if not self.endpoints:
            self._search_everywhere()

    def _search(self, root: Any, prefix: Parts, outer_apps: tuple[int, ...]) -> None:
        """Breadth first, stopping at each framework's app; tables count only if there is none."""
        seen = {id(root), *outer_apps}
        queue = collections.deque([(root, 0)] if id(root) not in outer_apps else [])
        tables: list[Endpoint] = []
        app_depth = None
        while queue and len(seen) < _MAX_OBJECTS:
            value, depth = queue.popleft()
            if depth > _MAX_DEPTH or (app_depth is not None and depth > app_depth + 2):
                break
            if lineage(type(value)) & _STATIC_APPS:
                continue
            if self._read(value, prefix, outer_apps):
                app_depth = depth if app_depth is None else app_depth
                continue
            if self._read_table(value, prefix, outer_apps, tables):
                continue
            for member in _members(value):
                if id(member) not in seen and not is_a(member, _LEAVES):
                    seen.add(id(member))
                    queue.append((member, depth + 1))
        if app_depth is None:
            self.endpoints += tables

    def _read(self, app: Any, prefix: Parts, outer_apps: tuple[int, ...]) -> bool:
        known = _reader_for(type(app))
        if known is None or len(outer_apps) > _MAX_MOUNTS:
            return False
        framework, reader = known
        self.framework = self.framework or framework
        for found in _until_error(reader, app, prefix):
            if isinstance(found, Mounted):
                self._search(found.app, found.prefix, (*outer_apps, id(app)))
            elif isinstance(found, SchemaPath):
                self.schema_paths.append(found.path)
            else:
                self.endpoints.append(found)
        return True

    def _read_table(
        self, value: Any, prefix: Parts, outer_apps: tuple[int, ...], tables: list[Endpoint]
    ) -> bool:
        rows = _rows(value)
        for pattern, verbs, target in rows:
            variants = _variants(pattern)
            if _holds_an_app(target):
                self._search(target, prefix + variants[0], outer_apps)
                continue
            allowed, guessed = (verbs, False) if verbs else methods.infer(target)
            tables += endpoints(allowed, [[prefix], variants], target, method_guessed=guessed)
        return bool(rows)

    def _search_everywhere(self) -> None:
        """For an app that its wrapper imports late, or reaches in a way we cannot follow."""
        if any(name.rpartition(".")[0] in sys.modules for name in _READERS):
            apps = [value for value in gc.get_objects() if _reader_for(type(value))]
            for app in apps:
                if not self.endpoints and not type(app).__name__.endswith("Router"):
                    self._read(app, (), ())


def _until_error(reader: Reader, app: Any, prefix: Parts) -> Iterator[Found]:
    try:
        yield from reader(app, prefix)
    except Exception:
        return


@functools.lru_cache(maxsize=4096)
def _reader_by_name(names: frozenset[str]) -> tuple[str, Reader] | None:
    for name, (framework, target) in _READERS.items():
        if name in names:
            module, function = target.split(":")
            ours = importlib.import_module(f"..frameworks.{module}", __package__)
            return framework, getattr(ours, function)
    return None


def _reader_for(kind: type) -> tuple[str, Reader] | None:
    return _reader_by_name(frozenset(lineage(kind)))


def _holds_an_app(target: Any) -> bool:
    if type(target) is MethodType and target.__name__ == "wsgi_app":
        target = target.__self__
    return _reader_for(type(target)) is not None


def _members(value: Any) -> list[Any]:
    if type(value) is FunctionType:
        used = [value.__globals__.get(name) for name in value.__code__.co_names]
        return [*closure(value).values(), *vars(value).values(), *used]
    if type(value) is MethodType:
        return [value.__self__, value.__func__]
    if is_a(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    if is_a(value, dict):
        return list(dict.values(value))[:_MAX_MEMBERS]
    if type(value) in (list, tuple):
        return list(value[:_MAX_MEMBERS])
    found = list(attributes(value).values())
    return [*found, vars(type(value)).get("__call__"), vars(type(value)).get("routes")]


def _rows(value: Any) -> list[tuple[Any, list[str], Any]]:
    """Read a collection as a route table: most of its entries pair a pattern with a callable."""
    if type(value) in (dict, collections.OrderedDict, collections.defaultdict):
        entries = [_flattened(*item) for item in list(value.items())[:_MAX_MEMBERS]]
    elif type(value) in (list, tuple):
        entries = [_flattened(entry) for entry in value[:_MAX_MEMBERS]]
    else:
        return []
    rows = [row for row in map(_row, entries) if row is not None]
    return rows if len(rows) * 2 > len(entries) else []


def _flattened(*values: Any) -> list[Any]:
    cells: list[Any] = []
    for value in values:
        if is_a(value, tuple) or type(value) is list:
            cells += list(value)[:10]
        elif len(values) == 1 and not is_a(value, (*_LEAVES, FunctionType, dict)):
            cells += attributes(value).values()
        else:
            cells.append(value)
    return cells


def _row(cells: list[Any]) -> tuple[Any, list[str], Any] | None:
    pattern = next((cell for cell in cells if _is_path_pattern(cell)), None)
    target = next((cell for cell in cells if callable(cell)), None)
    if pattern is None or target is None:
        return None
    words = [word for cell in cells for word in (cell if type(cell) in _GROUPS else [cell])]
    verbs = [word for word in words if type(word) is str and word.upper() in HTTP_METHODS]
    return pattern, verbs, target


def _is_path_pattern(cell: Any) -> bool:
    if type(cell) is re.Pattern:
        cell = cell.pattern
    return type(cell) is str and cell.startswith(("/", "^/", r"\/", r"^\/", "^$"))


def _variants(pattern: Any) -> list[Parts]:
    if type(pattern) is re.Pattern:
        return patterns.from_regex(pattern.pattern)
    pattern = _CONVERTER_CALL.sub(_without_arguments, pattern)
    if re.search(r"[()\\^$\[]", re.sub(r"\{.*?\}", "", pattern)):
        return patterns.from_regex(pattern)
    braces = re.sub(r"<(?:(\w+):)?(\w+)>", r"{\2:\1}", re.sub(r"/:(\w+)", r"/{\1}", pattern))
    return [patterns.from_braces(braces, _schema_of)]


def _without_arguments(call: "re.Match[str]") -> str:
    """In braces, where Werkzeug's `<any(a, b):name>` cannot be taken for a regular expression."""
    converter, arguments, name = call.groups()
    choices = "|".join(re.findall(r"[\w-]+", arguments))
    return f"{{{name}:{choices if converter == 'any' else converter}}}"


def _schema_of(spec: str) -> patterns.Schema:
    return patterns.schema_of_regex(spec) if "|" in spec else patterns.schema_of_converter(spec)
