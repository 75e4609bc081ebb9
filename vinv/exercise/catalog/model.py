"""The operations of one service, from every source that describes them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal
from urllib.parse import unquote

from vinv.exercise.catalog.shape import Schema, Shape
from vinv.messages.case import CSV, Encoding
from vinv.messages.feedback import Frame, Location

PARAMETER = re.compile(r"\{([^{}]+)\}")
READING_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
MAX_OPERATIONS = 5000
MAX_LEARNED_KEYS = 80  # per object; a handler that asks for every key it is sent must not grow it

_BODY_ENCODINGS: dict[Location, Encoding] = {"json": "json", "form": "form", "file": "multipart"}
_UNKNOWN = Shape()


def _empty_object() -> Shape:
    return Shape("object")


@dataclass(frozen=True)
class SecurityScheme:
    kind: Literal["basic", "bearer", "api-key", "oauth2"]
    location: str = "header"  # of an API key: header, query or cookie
    name: str = ""  # of an API key
    token_url: str = ""


@dataclass(eq=False)
class Operation:
    method: str
    path: str
    handler: Frame | None = None
    handler_name: str = ""
    method_guessed: bool = False
    path_shape: Shape = field(default_factory=_empty_object)
    query: Shape = field(default_factory=_empty_object)
    headers: Shape = field(default_factory=_empty_object)
    body: Shape = field(default_factory=_empty_object)
    encodings: list[Encoding] = field(default_factory=list)  # the likeliest first
    security: tuple[str, ...] = ()
    declared: bool = False  # OpenAPI describes it
    responses: dict[str, Schema] = field(default_factory=dict)  # JSON schemas by "200" or "2XX"

    def __post_init__(self) -> None:
        for name in self.parameters:
            self.path_shape.properties.setdefault(name, Shape())
            self.path_shape.required.add(name)

    @cached_property
    def unit(self) -> str:
        return f"{self.method} {self.path}"

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return tuple(PARAMETER.findall(self.path))

    @property
    def writes(self) -> bool:
        return self.method not in READING_METHODS

    @property
    def names_one(self) -> bool:
        """Whether it is about what its last parameter names, not a collection within that."""
        last = self.path.rstrip("/").rpartition("/")[2]
        return bool(self.parameters) and (last.endswith("}") or self.method != "DELETE")

    def spans_segments(self, name: str) -> bool:
        """Whether a path parameter may hold slashes."""
        return self.path_shape.properties[name].format == "path"

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        parts = PARAMETER.split(self.path)
        for index, part in enumerate(parts):
            if index % 2 == 0:
                parts[index] = re.escape(part)
            elif self.path_shape.properties[part].kind == "integer":
                parts[index] = r"(-?\d+)"
            else:
                parts[index] = "(.*)" if self.spans_segments(part) else "([^/]+)"
        return re.compile("".join(parts))

    def match(self, url_path: str) -> dict[str, str] | None:
        found = self._pattern.fullmatch(url_path)
        return found and dict(zip(self.parameters, map(unquote, found.groups()), strict=True))

    def shape_at(self, address: Sequence[str | int]) -> Shape:
        """An address begins with path, query, headers or body. What is unknown has no kind."""
        if not address:
            return _UNKNOWN
        parts = {"path": self.path_shape, "query": self.query, "headers": self.headers}
        shape = parts.get(str(address[0]), self.body)
        for key in address[1:]:
            choices = [shape, *shape.options]
            if isinstance(key, str):
                named = (choice.properties[key] for choice in choices if key in choice.properties)
                shape = next(named, None) or shape.items or _UNKNOWN
            else:
                shape = next((choice.items for choice in choices if choice.items), _UNKNOWN)
        return shape

    def knows(self, address: Sequence[str | int]) -> bool:
        return not address or self.shape_at(address) is not _UNKNOWN

    def accept(self, encoding: Encoding) -> bool:
        """Note that the body may come in `encoding`. True if that is news."""
        if encoding in self.encodings:
            return False
        self.encodings.append(encoding)
        return True

    def learn(self, location: Location, key: str, shape: Shape | None = None) -> bool:
        """Note an input. A JSON key is dotted, with `*` for items. True if it is news."""
        if location == "cookie" or not key:
            return False
        news = location in _BODY_ENCODINGS and self.accept(_BODY_ENCODINGS[location])
        holder = {"path": self.path_shape, "query": self.query, "header": self.headers}.get(
            location, self.body
        )
        if location == "path" and key not in holder.properties:
            return False
        if location == "header" and key.lower() in map(str.lower, holder.properties):
            return False
        parts = key.split(".") if location == "json" else [key]
        leaf = shape or Shape("file" if location == "file" else "any")
        return _graft(holder, parts, leaf) or news

    def learn_columns(self, field: str, columns: Sequence[str]) -> bool:
        """Note that the file in `field` is a table with these columns. True if it is news."""
        if CSV not in self.shape_at(("body", field)).properties:
            rows = Shape("array", items=Shape("object"))
            self.body.properties[field] = Shape("file", {CSV: rows}, {CSV})
        row = self.shape_at(("body", field, CSV, 0))
        learned = [name for name in columns if _graft(row, [name], Shape())]
        row.required.update(learned)
        return bool(learned)


def _graft(holder: Shape, parts: list[str], leaf: Shape) -> bool:
    name, rest = parts[0], parts[1:]
    if holder.options or holder.enum:
        return False
    if name == "*":
        if holder.kind not in ("any", "array") and holder.properties:
            return False
        news = holder.kind != "array"
        holder.kind, holder.items = "array", holder.items or Shape()
        return (bool(rest) and _graft(holder.items, rest, leaf)) or news
    if holder.kind not in ("any", "object"):
        return False
    holder.kind = "object"
    known = holder.properties.get(name)
    if known is None and len(holder.properties) >= MAX_LEARNED_KEYS:
        return False
    if rest:
        return _graft(holder.properties.setdefault(name, Shape()), rest, leaf)
    if known is None or (known.kind == "any" and not known.options and leaf.kind != "any"):
        holder.properties[name] = leaf
        return True
    return False


def outline(path: str) -> str:
    """A template without its parameters' names, which differ between routers and schemas."""
    return PARAMETER.sub("{}", path)


@dataclass
class Catalog:
    operations: dict[str, Operation] = field(default_factory=dict)
    schemes: dict[str, SecurityScheme] = field(default_factory=dict)
    framework: str = ""
    document: Schema = field(default_factory=dict)  # where response schemas' references lead
    limits: list[str] = field(default_factory=list)  # what could not be read
    routed: bool = False  # the app gave its route table, so the list of paths is complete

    def add(self, operation: Operation) -> Operation:
        """Returns the operation that now stands for this unit."""
        if len(self.operations) >= MAX_OPERATIONS and operation.unit not in self.operations:
            limit = f"Only the first {MAX_OPERATIONS} operations are exercised."
            if limit not in self.limits:
                self.limits.append(limit)
            return operation
        return self.operations.setdefault(operation.unit, operation)

    def match(self, method: str, url_path: str) -> tuple[Operation, dict[str, str]] | None:
        """The most specific operation that serves a concrete path, with its parameters."""
        if (exact := self.operations.get(f"{method} {url_path}")) and not exact.parameters:
            return exact, {}
        matches = [
            (operation, values)
            for operation in self.operations.values()
            if operation.method == method
            and operation.parameters
            and (values := operation.match(url_path)) is not None
        ]
        return min(matches, key=lambda match: sum(map(len, match[1].values())), default=None)
