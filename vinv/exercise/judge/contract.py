"""Checks a 2xx JSON body against the schema that its operation declares."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from vinv.exercise.catalog import Catalog, Operation
from vinv.exercise.catalog.shape import Schema, SchemaError, follow
from vinv.exercise.wire import Reply
from vinv.messages.finding import Breach

MAX_CHECKED_BYTES = 200_000
_ALWAYS_CHECKED = 20  # of each operation; after those, bodies that look like none before
_JSON_TYPES = {dict: "an object", list: "an array", str: "a string", bool: "a boolean"}


@dataclass(frozen=True)
class Violation:
    place: str  # such as items.*.price
    keyword: str
    summary: str  # holds no value from the body, which may be a secret
    breach: Breach | None = None


def _look(value: object, depth: int = 0) -> Hashable:
    """A body's structure, coarse enough to repeat and fine enough to tell violations apart."""
    if isinstance(value, dict) and depth < 6:
        return frozenset((key, _look(member, depth + 1)) for key, member in value.items())
    if isinstance(value, list) and depth < 6:
        return list, frozenset(_look(item, depth + 1) for item in value[:3] + value[3:][-3:])
    if isinstance(value, str):
        return len(value).bit_length() // 2
    if isinstance(value, int | float):
        return type(value).__name__, value < 0, value == 0, abs(value) > 100
    return type(value).__name__


class Contracts:
    def __init__(self, catalog: Catalog) -> None:
        self._document = catalog.document
        self._validator: Any = None
        self._looks: dict[tuple[str, Hashable], Violation | None] = {}
        self._checked: dict[str, int] = {}
        self.unreadable: set[str] = set()  # operations whose schema could not be used

    def check(self, operation: Operation, reply: Reply, *, always: bool) -> Violation | None:
        schema = operation.responses.get(str(reply.status)) or operation.responses.get("2XX")
        if not schema or not 200 <= reply.status < 300 or len(reply.body) > MAX_CHECKED_BYTES:
            return None
        if "json" not in reply.media_type or not reply.is_json or operation.unit in self.unreadable:
            return None
        key = (operation.unit, _look(reply.json))
        self._checked[operation.unit] = count = self._checked.get(operation.unit, 0) + 1
        if always or count <= _ALWAYS_CHECKED or key not in self._looks or self._looks[key]:
            self._looks[key] = self._validate(operation, schema, reply.json)
        return self._looks[key]

    def _validate(self, operation: Operation, schema: Schema, body: object) -> Violation | None:
        self._validator = self._validator or _validator(self._document)
        try:
            errors = list(self._validator.evolve(schema=schema).iter_errors(body))
        except Exception:  # a malformed schema fails inside the validator in any number of ways
            self.unreadable.add(operation.unit)
            return None
        return min(map(_violation, errors), key=lambda v: (v.place, v.keyword), default=None)


def _validator(document: Schema) -> Any:
    from jsonschema import Draft4Validator, Draft202012Validator, validators

    modern = str(document.get("openapi", "2")) >= "3.1"
    base: Any = Draft202012Validator if modern else Draft4Validator

    def nullable(keyword: str) -> Any:
        def check(validator: Any, rule: Any, value: Any, schema: Schema) -> Iterator[Any]:
            if value is not None or not (schema.get("nullable") or schema.get("x-nullable")):
                yield from base.VALIDATORS[keyword](validator, rule, value, schema)

        return check

    def required(validator: Any, names: Any, value: Any, schema: Schema) -> Iterator[Any]:
        members = schema.get("properties", {})
        expected = [n for n in names if not follow(document, members.get(n, {})).get("writeOnly")]
        yield from base.VALIDATORS["required"](validator, expected, value, schema)

    def reference(validator: Any, target: Any, value: Any, schema: Schema) -> Iterator[Any]:
        """Only within the document: the validator's own way would fetch other URLs."""
        if not isinstance(target, str):
            raise SchemaError("a reference is not text")
        yield from validator.descend(value, follow(document, {"$ref": target}))

    keywords = {name: nullable(name) for name in ("type", "enum", "allOf", "anyOf")}
    # Generated schemas use `oneOf` for choices that overlap, so it is read as `anyOf`.
    keywords |= {"oneOf": nullable("anyOf"), "required": required}
    keywords |= {"$ref": reference, "$dynamicRef": reference}
    return validators.extend(base, keywords)(document)  # type: ignore[no-untyped-call]


def _violation(error: Any) -> Violation:
    place = ".".join("*" if isinstance(part, int) else str(part) for part in error.absolute_path)
    subject = f"`{place[:80]}`" if place else "the body"
    keyword, value = str(error.validator), error.instance
    keys = tuple("*" if isinstance(part, int) else str(part) for part in error.absolute_path)
    if keyword == "required":
        missing = re.match(r"'(.*)' is", error.message)
        name = missing[1] if missing else ""
        summary = f"{subject} lacks the required `{name}`"
        return Violation(f"{place}.{name}", keyword, summary, Breach((*keys, name), "missing"))
    actual = "null" if value is None else _JSON_TYPES.get(type(value), "a number")
    if keyword == "type":
        summary = f"{subject} is {actual}, where the schema declares {error.validator_value}"
    elif keyword in ("anyOf", "oneOf"):
        summary = f"{subject} is {actual} that fits none of the schema's choices"
    else:
        summary = f"{subject} breaks the schema's `{keyword}` of {str(error.validator_value)[:60]}"
    mistyped = keyword == "type" or (keyword in ("anyOf", "oneOf") and value is None)
    breach = Breach(keys, type(value).__name__) if mistyped else None
    return Violation(place, keyword, summary, breach)
