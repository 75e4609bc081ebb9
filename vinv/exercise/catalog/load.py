"""Merges the live route table with the service's OpenAPI document."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from vinv.exercise.catalog import openapi
from vinv.exercise.catalog.model import PARAMETER, Catalog, Operation, outline
from vinv.exercise.catalog.shape import Schema, SchemaError, Shape, ShapeReader
from vinv.messages.feedback import Route, RouteTable
from vinv.messages.service import ServiceAccess

Fetch = Callable[[str], bytes | None]

USUAL_SCHEMA_PATHS = (
    "/openapi.json",
    "/openapi.yaml",
    "/swagger.json",
    "/api/openapi.json",
    "/api/schema/",
    "/api/v1/openapi.json",
    "/apispec_1.json",
)
_SCHEMA_ROUTE = re.compile(r"openapi|swagger|schema|spec\b|apispec|api[-_]?docs|\W_*api_+$", re.I)
_MAX_SCHEMA_GUESSES = 12


def load_catalog(access: ServiceAccess, table: RouteTable | None, fetch: Fetch) -> Catalog:
    """`fetch` gives the body of a path that answers an anonymous GET with 200."""
    catalog = Catalog(framework=table.framework if table else "")
    for route in table.routes if table else ():
        if route.method not in ("HEAD", "OPTIONS", "TRACE", "CONNECT"):
            catalog.add(_from_route(route))
    catalog.routed = bool(catalog.operations)
    for document in _documents(catalog, access, table, fetch):
        _merge(catalog, document, access.base_path)
    if not catalog.routed:
        catalog.add(Operation("GET", "/", method_guessed=True))
    return catalog


def add_late_documents(
    catalog: Catalog, access: ServiceAccess, table: RouteTable | None, fetch: Fetch
) -> None:
    """For a document that was closed at first. It adds to the operations in place.

    Only their inputs: whoever judges responses already has the catalog, without the document.
    """
    for document in _documents(replace(catalog, limits=[]), access, table, fetch):
        _merge(catalog, document, access.base_path)
        for operation in catalog.operations.values():
            operation.responses.clear()


def _from_route(route: Route) -> Operation:
    operation = Operation(
        route.method, route.path, route.handler, route.handler_name, route.method_guessed
    )
    for field in route.fields:
        try:
            schema = json.loads(field.schema)
            shape = ShapeReader(schema).read(schema)
        except ValueError:
            shape = Shape()
        if field.location == "path" and field.name in operation.parameters:
            operation.path_shape.properties[field.name] = shape
        elif operation.writes or field.location in ("query", "header"):
            if field.location == "file":
                shape.kind = "file"
            operation.learn(field.location, field.name, shape)
            holder = {"query": operation.query, "header": operation.headers}
            if field.required and field.location != "cookie":
                holder.get(field.location, operation.body).required.add(field.name)
    return operation


def _documents(
    catalog: Catalog, access: ServiceAccess, table: RouteTable | None, fetch: Fetch
) -> Iterator[Schema]:
    if access.openapi:
        try:
            yield openapi.parse_document(_read_named(access, access.openapi, fetch))
            return
        except SchemaError as error:
            catalog.limits.append(f"The OpenAPI document {access.openapi} was not used: {error}.")
    announced = table.openapi_paths if table else ()
    found = False
    for path in dict.fromkeys((*announced, *_guessed_paths(catalog))):
        if found and path not in announced:
            return
        data = fetch(path)
        if data is None or data.lstrip()[:1] == b"<":
            continue
        try:
            yield openapi.parse_document(data)
            found = True
        except SchemaError as error:
            if path in announced:
                catalog.limits.append(f"The OpenAPI document {path} was not used: {error}.")


def _read_named(access: ServiceAccess, name: str, fetch: Fetch) -> bytes:
    file = Path(access.source_root or ".", name)
    try:
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(openapi.MAX_DOCUMENT_BYTES + 1)
    except OSError as error:
        raise SchemaError(str(error.strerror)) from None
    if name.startswith("/") and (data := fetch(name)) is not None:
        return data
    raise SchemaError("it is neither a file nor a path that the service serves")


def _guessed_paths(catalog: Catalog) -> list[str]:
    if not catalog.routed:
        return list(USUAL_SCHEMA_PATHS)
    return [
        operation.path
        for operation in catalog.operations.values()
        if operation.method == "GET"
        and not operation.parameters
        and _SCHEMA_ROUTE.search(operation.path)
    ][:_MAX_SCHEMA_GUESSES]


def _merge(catalog: Catalog, document: Schema, served_under: str) -> None:
    declared, problems = openapi.read_operations(document)
    catalog.limits += [f"OpenAPI was read only in part for {problem}." for problem in problems]
    catalog.schemes |= openapi.read_schemes(document)
    if catalog.document:  # references of responses resolve in the first document alone
        for operation in declared:
            operation.responses.clear()
    catalog.document = catalog.document or document
    live = {(op.method, outline(op.path)): op for op in catalog.operations.values()}
    prefix = _prefix(openapi.base_path(document), served_under, declared, set(live))
    for operation in declared:
        if route := live.get((operation.method, outline(prefix + operation.path))):
            _describe(route, operation)
        elif not catalog.routed or catalog.match(
            operation.method, PARAMETER.sub("1", prefix + operation.path)
        ):
            catalog.add(replace(operation, path=prefix + operation.path))


def _prefix(
    base: str, served_under: str, declared: list[Operation], live: set[tuple[str, str]]
) -> str:
    """What to put before the document's paths. A mounted app's document often leaves it out."""
    if not live:
        return "" if served_under.rstrip("/").endswith(base) else base
    longest = max((outline(operation.path) for operation in declared), key=len, default="")
    mounts = sorted({path.removesuffix(longest) for _, path in live if path.endswith(longest)})
    return max(
        (base, "", *mounts),
        key=lambda prefix: sum((op.method, prefix + outline(op.path)) in live for op in declared),
    )


def _describe(route: Operation, declared: Operation) -> None:
    for name, alias in zip(route.parameters, declared.parameters, strict=True):
        known, shape = route.path_shape.properties[name], declared.path_shape.properties[alias]
        if shape.kind != "any" and known.kind != "integer" and not route.spans_segments(name):
            shape.pattern = shape.pattern or known.pattern
            route.path_shape.properties[name] = shape
    for part in ("query", "headers", "body"):
        known, shape = getattr(route, part), getattr(declared, part)
        if part != "body" or declared.encodings:
            if shape.kind == "object":
                shape.properties = shape.properties | {
                    name: member
                    for name, member in known.properties.items()
                    if name not in shape.properties
                }
            setattr(route, part, shape)
    route.encodings = list(dict.fromkeys(declared.encodings + route.encodings))
    route.security, route.responses = declared.security, declared.responses
    route.declared, route.method_guessed = True, False
