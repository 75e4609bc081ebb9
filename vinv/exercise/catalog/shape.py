"""What an input looks like, whether a schema declared it or the app was seen to ask for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import unquote

from vinv.messages.case import Json

Kind = Literal["any", "object", "array", "string", "integer", "number", "boolean", "file"]
Schema = Mapping[str, Any]

MAX_SCHEMA_DEPTH = 60
_KINDS: dict[str, Kind] = {
    kind: kind for kind in ("object", "array", "string", "integer", "number", "boolean", "file")
}


@dataclass(eq=False, repr=False)
class Shape:
    """Shapes may form cycles, and grow as the explorer learns."""

    kind: Kind = "any"
    properties: dict[str, "Shape"] = field(default_factory=dict)
    required: set[str] = field(default_factory=set)
    items: "Shape | None" = None  # of an array, or the values of an object with free keys
    options: list["Shape"] = field(default_factory=list)  # any one of these
    enum: list[Json] = field(default_factory=list)
    examples: list[Json] = field(default_factory=list)
    format: str = ""
    pattern: str = ""
    minimum: float | None = None
    maximum: float | None = None
    min_size: int = 0
    max_size: int | None = None
    read_only: bool = False

    def copy(self) -> "Shape":
        """A shape whose own members can grow without touching other users of the same schema."""
        twin = Shape(**vars(self))
        twin.properties, twin.required = dict(self.properties), set(self.required)
        twin.enum, twin.examples = list(self.enum), list(self.examples)
        return twin


class SchemaError(ValueError):
    """A schema that cannot be read."""


def follow(document: Schema, node: Any) -> Any:
    """What `node` stands for, after any chain of references within `document`."""
    for _ in range(MAX_SCHEMA_DEPTH):
        reference = node.get("$ref") if isinstance(node, Mapping) else None
        if not isinstance(reference, str):
            return node
        if not reference.startswith("#"):
            raise SchemaError(f"the reference {reference} leaves the document")
        node = document
        for part in unquote(reference).split("/")[1:]:
            key = part.replace("~1", "/").replace("~0", "~")
            try:
                node = node[int(key)] if isinstance(node, list) else node[key]
            except (LookupError, TypeError, ValueError):
                raise SchemaError(f"the reference {reference} leads nowhere") from None
    raise SchemaError("its references go round in a circle")


class ShapeReader:
    """Turns the JSON Schemas of one document into shapes. Keywords of a wrong type are ignored."""

    def __init__(self, document: Schema) -> None:
        self._document = document
        self._read: dict[int, tuple[Schema, Shape]] = {}

    def read(self, schema: object, depth: int = 0) -> Shape:
        node = follow(self._document, schema)
        if not isinstance(node, Mapping) or depth > MAX_SCHEMA_DEPTH:
            return Shape()
        if id(node) in self._read:
            return self._read[id(node)][1]
        shape = Shape()
        self._read[id(node)] = (node, shape)  # holding the node keeps its id from being reused
        try:
            self._fill(shape, node, depth)
        except SchemaError:
            del self._read[id(node)]
            raise
        return shape

    def _fill(self, shape: Shape, node: Schema, depth: int) -> None:
        if depth > MAX_SCHEMA_DEPTH:
            return
        for part in _listed(node.get("allOf")):
            if isinstance(target := follow(self._document, part), Mapping) and target is not node:
                self._fill(shape, target, depth + MAX_SCHEMA_DEPTH // 6)
        choices = [
            choice
            for choice in _listed(node.get("anyOf")) + _listed(node.get("oneOf"))
            if isinstance(choice, Mapping) and choice.get("type") != "null"
        ]
        if len(choices) == 1 and isinstance(only := follow(self._document, choices[0]), Mapping):
            self._fill_from(shape, only, depth)
        else:
            shape.options += [self.read(choice, depth + 1) for choice in choices]
        self._fill_members(shape, node, depth)
        _fill_constraints(shape, node)

    def _fill_from(self, shape: Shape, node: Schema, depth: int) -> None:
        """An optional value takes the shape of what it wraps; a recursive one must refer to it."""
        if "properties" in node:
            shape.options.append(self.read(node, depth + 1))
        else:
            self._fill(shape, node, depth + MAX_SCHEMA_DEPTH // 6)

    def _fill_members(self, shape: Shape, node: Schema, depth: int) -> None:
        if isinstance(properties := node.get("properties"), Mapping):
            shape.kind = "object"
            for name, member in properties.items():
                shape.properties[str(name)] = self.read(member, depth + 1)
        shape.required |= {name for name in _listed(node.get("required")) if isinstance(name, str)}
        if isinstance(free := node.get("additionalProperties"), Mapping):
            shape.kind, shape.items = "object", self.read(free, depth + 1)
        items = node.get("items", node.get("prefixItems"))
        if items is not None:
            first = items[0] if isinstance(items, list) and items else items
            shape.kind, shape.items = "array", self.read(first, depth + 1)


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _number(value: object) -> float | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number and abs(value) < 1e300 else None  # type: ignore[arg-type,return-value]


def _fill_constraints(shape: Shape, node: Schema) -> None:
    for name in _listed(node.get("type")) or [node.get("type")]:
        if isinstance(name, str) and name in _KINDS:
            shape.kind = _KINDS[name]
            break
    for keyword in ("format", "pattern"):
        if isinstance(text := node.get(keyword), str):
            setattr(shape, keyword, text)
    if shape.kind == "string" and (shape.format == "binary" or "contentMediaType" in node):
        shape.kind = "file"
    listed = [node["const"]] if "const" in node else _listed(node.get("enum"))
    shape.enum = [value for value in listed if value is not None] or shape.enum
    examples = [node.get("example"), *_listed(node.get("examples")), node.get("default")]
    shape.examples += [value for value in examples if value is not None]
    shape.read_only = shape.read_only or node.get("readOnly") is True
    _fill_bounds(shape, node)


def _fill_bounds(shape: Shape, node: Schema) -> None:
    step = 1 if shape.kind == "integer" else 0.001
    for keyword, inward in (("minimum", step), ("maximum", -step)):
        bound, exclusive = _number(node.get(keyword)), node.get(f"exclusive{keyword.title()}")
        if (limit := _number(exclusive)) is not None:
            bound = limit + inward
        elif bound is not None and exclusive is True:
            bound += inward
        if bound is not None:
            setattr(shape, keyword, bound)
    for unit in ("Length", "Items"):
        if (least := _number(node.get(f"min{unit}"))) is not None:
            shape.min_size = max(0, int(least))
        if (most := _number(node.get(f"max{unit}"))) is not None:
            shape.max_size = max(0, int(most))
