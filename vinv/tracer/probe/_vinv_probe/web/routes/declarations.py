"""Read each library's forms and serializers as JSON Schema.

The libraries name their field classes and limits alike, so one reading serves them all.
"""

from collections.abc import Iterator
from typing import Any

from ..objects import attributes, is_a
from .model import Field
from .patterns import Schema

_MAX_DEPTH = 4
_MAX_CHOICES = 50
# By a class's name without "Field", nearest base class first.
_TYPES: dict[str, Schema] = {
    "Boolean": {"type": "boolean"},
    "Integer": {"type": "integer"},
    "Float": {"type": "number"},
    "Decimal": {"type": "number"},
    "Number": {"type": "number"},
    "Date": {"type": "string", "format": "date"},
    "DateTime": {"type": "string", "format": "date-time"},
    "Time": {"type": "string", "format": "time"},
    "Email": {"type": "string", "format": "email"},
    "URL": {"type": "string", "format": "uri"},
    "Url": {"type": "string", "format": "uri"},
    "UUID": {"type": "string", "format": "uuid"},
    "Slug": {"type": "string", "pattern": "^[-a-zA-Z0-9_]+$"},
    "Password": {"type": "string", "format": "password"},
    "File": {"type": "string", "format": "binary"},
    "JSON": {},
    "Raw": {},
    "Dict": {"type": "object"},
    "Mapping": {"type": "object"},
    "PrimaryKeyRelated": {"type": "integer"},
    "ModelChoice": {"type": "integer"},
}
_LISTS = {"MultipleChoice", "ModelMultipleChoice", "SelectMultiple"}
_LIMITS = {
    "max_length": "maxLength",
    "min_length": "minLength",
    "max_value": "maximum",
    "min_value": "minimum",
}


def django_form(form: Any) -> Iterator[Field]:
    for name, field in form.base_fields.items():
        if not field.disabled:
            key = f"{form.prefix}-{name}" if form.prefix else name
            yield _form_field(key, schema_of(field), field.required)


def wtform(form: Any) -> Iterator[Field]:
    for name in dir(form):
        unbound: Any = getattr(form, name) if not name.startswith("_") else None
        if not hasattr(unbound, "_formfield") or unbound.field_class.__name__ == "SubmitField":
            continue
        positional = unbound.args[1] if len(unbound.args) > 1 else None
        validators = unbound.kwargs.get("validators") or positional or ()
        schema = _schema(unbound.field_class, unbound.kwargs, validators)
        required = any(type(v).__name__.endswith("Required") for v in validators)
        yield _form_field(name, schema, required)


def _form_field(name: str, schema: Schema, required: bool) -> Field:
    return Field("file" if schema.get("format") == "binary" else "form", name, schema, required)


def serializer(declared: Any) -> Iterator[Field]:
    fields = list(_members(declared() if is_a(declared, type) else declared, 0))
    has_files = any(schema.get("format") == "binary" for _, schema, _ in fields)
    for name, schema, required in fields:
        yield (
            _form_field(name, schema, required)
            if has_files
            else Field("json", name, schema, required)
        )


def _members(instance: Any, depth: int) -> Iterator[tuple[str, Schema, bool]]:
    """The writable fields of a REST framework serializer or a marshmallow schema."""
    for name, field in instance.fields.items():
        if not getattr(field, "read_only", False) and not getattr(field, "dump_only", False):
            key = getattr(field, "data_key", None) or name
            if type(field).__name__ != "HiddenField":
                yield key, schema_of(field, depth + 1), field.required


def schema_of(field: Any, depth: int = 0) -> Schema:
    members = attributes(field)
    if depth > _MAX_DEPTH:
        return {}
    item = members.get("child") or members.get("child_relation") or members.get("inner")
    if item is not None and "Dict" not in type(field).__name__:
        return {"type": "array", "items": schema_of(item, depth + 1)}
    nested = field.schema if "nested" in members else field
    if hasattr(nested, "fields") and hasattr(nested.fields, "items"):
        found = list(_members(nested, depth))
        schema: Schema = {
            "type": "object",
            "properties": {name: inner for name, inner, _ in found},
            "required": [name for name, _, required in found if required],
        }
        return {"type": "array", "items": schema} if members.get("many") else schema
    validators = members.get("validators") or members.get("_validators") or ()
    return _schema(type(field), members, validators)


def _schema(kind: type, options: dict[str, Any], validators: Any) -> Schema:
    names = [base.__name__.removesuffix("Field") for base in kind.__mro__]
    schema = dict(next((_TYPES[name] for name in names if name in _TYPES), {"type": "string"}))
    for option, keyword in _LIMITS.items():
        if type(options.get(option)) in (int, float):
            schema[keyword] = options[option]
    for validator in validators:
        schema |= _constraint(validator)
    if choices := _choices(options.get("_choices") or options.get("choices")):
        schema = {"enum": choices}
    return {"type": "array", "items": schema} if _LISTS & set(names) else schema


def _constraint(validator: Any) -> Schema:
    name, members = type(validator).__name__, attributes(validator)
    if name in ("Email", "URL", "UUID"):
        return _TYPES[name]
    if name in ("OneOf", "AnyOf"):
        choices = _choices(members.get("choices") or members.get("values"))
        return {"enum": choices} if choices else {}
    if name == "Regexp":
        return {"pattern": members["regex"].pattern}
    keywords = ("minLength", "maxLength") if name == "Length" else ("minimum", "maximum")
    bounds: Any = zip(keywords, (members.get("min"), members.get("max")), strict=True)
    # WTForms writes "no limit" on a length as -1.
    return {
        keyword: bound
        for keyword, bound in bounds
        if type(bound) in (int, float) and (name != "Length" or bound >= 0)
    }


def _choices(choices: Any) -> list[Any]:
    if not is_a(choices, (list, tuple, dict)):  # anything lazier may run a query
        return []
    values = [choice[0] if is_a(choice, (list, tuple)) else choice for choice in choices]
    return [value for value in values if is_a(value, (str, int)) and value != ""][:_MAX_CHOICES]


def pydantic_model(model: Any) -> Iterator[Field]:
    whole = model.model_json_schema() if hasattr(model, "model_json_schema") else model.schema()
    definitions = whole.get("$defs") or whole.get("definitions") or {}
    top = _inlined(whole, definitions, 0)
    for name, schema in top.get("properties", {}).items():
        yield Field("json", name, schema, name in top.get("required", ()))


def _inlined(node: Any, definitions: dict[str, Any], depth: int) -> Any:
    if isinstance(node, list):
        return [_inlined(item, definitions, depth) for item in node]
    if not isinstance(node, dict):
        return node
    if isinstance(node.get("$ref"), str):
        target = definitions.get(node["$ref"].rpartition("/")[2], {})
        return _inlined(target, definitions, depth + 1) if depth < _MAX_DEPTH else {}
    return {key: _inlined(v, definitions, depth) for key, v in node.items() if key != "$defs"}
