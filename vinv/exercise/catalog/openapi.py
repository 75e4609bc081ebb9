"""Operations and security schemes from an OpenAPI document, versions 2.0 to 3.1."""

import json
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from vinv.exercise.catalog.model import Operation, SecurityScheme
from vinv.exercise.catalog.shape import Schema, SchemaError, Shape, ShapeReader, follow
from vinv.messages.case import Encoding

MAX_DOCUMENT_BYTES = 20_000_000
MAX_DOCUMENT_NODES = 2_000_000
METHODS = ("get", "post", "put", "patch", "delete")


def parse_document(data: bytes) -> Schema:
    """Raises `SchemaError` unless `data` is an OpenAPI document in JSON or YAML."""
    if len(data) > MAX_DOCUMENT_BYTES:
        raise SchemaError(f"it is larger than {MAX_DOCUMENT_BYTES // 1_000_000} MB")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        document = _parse_yaml(data)
    if not isinstance(document, dict) or not {"openapi", "swagger"} & document.keys():
        raise SchemaError("it has no `openapi` or `swagger` field")
    if not isinstance(document.get("paths", {}), dict):
        raise SchemaError("its `paths` is not an object")
    return document


def _parse_yaml(data: bytes) -> object:
    import yaml

    try:
        loaded = yaml.load(data, Loader=yaml.SafeLoader)
        return _as_json(loaded, iter(range(MAX_DOCUMENT_NODES)))
    except SchemaError:
        raise
    except RecursionError:
        raise SchemaError("it is nested too deeply") from None
    except (yaml.YAMLError, ValueError) as error:
        raise SchemaError(f"it is neither JSON nor YAML ({str(error).splitlines()[0]})") from None


def _as_json(node: object, allowance: Iterator[int]) -> object:
    """YAML has dates, numbers as keys, and aliases that can multiply a document's size."""
    if next(allowance, None) is None:
        raise SchemaError(f"it expands to more than {MAX_DOCUMENT_NODES:,} nodes")
    if isinstance(node, dict):
        return {str(key): _as_json(value, allowance) for key, value in node.items()}
    if isinstance(node, list):
        return [_as_json(item, allowance) for item in node]
    return node if isinstance(node, str | int | float | None) else str(node)


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def base_path(document: Schema) -> str:
    servers = document.get("servers")
    server = _mapping(servers[0]) if isinstance(servers, list) and servers else {}
    url = str(server.get("url", document.get("basePath", "")))
    for name, variable in _mapping(server.get("variables")).items():
        url = url.replace(f"{{{name}}}", str(_mapping(variable).get("default", "")))
    try:
        path = urlsplit(url).path.rstrip("/")
    except ValueError:
        return ""
    return path if path.startswith("/") else ""


def read_schemes(document: Schema) -> dict[str, SecurityScheme]:
    declared = {
        **_mapping(document.get("securityDefinitions")),
        **_mapping(_mapping(document.get("components")).get("securitySchemes")),
    }
    schemes = {name: _read_scheme(_mapping(node)) for name, node in declared.items()}
    return {name: scheme for name, scheme in schemes.items() if scheme}


def _read_scheme(node: Schema) -> SecurityScheme | None:
    kind = node.get("type")
    if kind == "basic" or (kind == "http" and str(node.get("scheme")).lower() == "basic"):
        return SecurityScheme("basic")
    if kind in ("http", "openIdConnect"):
        return SecurityScheme("bearer")
    if kind == "apiKey":
        return SecurityScheme("api-key", str(node.get("in", "header")), str(node.get("name", "")))
    if kind == "oauth2":
        flows = _mapping(node.get("flows"))
        sources = [flows.get("password"), *flows.values(), node]
        urls = [url for source in sources if (url := _mapping(source).get("tokenUrl"))]
        return SecurityScheme("oauth2", token_url=str(urls[0]) if urls else "")
    return None


def read_operations(document: Schema) -> tuple[list[Operation], list[str]]:
    """The operations, without the base path, and a note on each that could be read only in part."""
    reader, operations, problems = _OperationReader(document), [], []
    for path, node in _mapping(document.get("paths")).items():
        if not path.startswith("/"):
            continue
        try:
            item = _mapping(follow(document, node))
        except SchemaError as error:
            problems.append(f"{path}: {error}")
            continue
        for method in METHODS:
            if method in item:
                operation = Operation(method.upper(), path, declared=True)
                operations.append(operation)
                try:
                    reader.fill(operation, item, item[method])
                except SchemaError as error:
                    problems.append(f"{operation.unit}: {error}")
    return operations, problems


def _encoding(media_type: object) -> Encoding:
    name = str(media_type).lower()
    if "json" in name or name == "*/*":
        return "json"
    if "multipart" in name:
        return "multipart"
    return "form" if "urlencoded" in name else "raw"


class _OperationReader:
    def __init__(self, document: Schema) -> None:
        self._document = document
        self._shapes = ShapeReader(document)

    def _node(self, value: object) -> Mapping[str, Any]:
        return _mapping(follow(self._document, value))

    def fill(self, operation: Operation, item: Schema, node: object) -> None:
        if not isinstance(node, Mapping):
            raise SchemaError("it is not an object")
        security = node.get("security", self._document.get("security"))
        if isinstance(security, list):
            operation.security = tuple(name for entry in security for name in _mapping(entry))
        for holder in (item, node):
            parameters = holder.get("parameters") or []
            if not isinstance(parameters, list):
                raise SchemaError("its `parameters` is not a list")
            for parameter in parameters:
                self._add_parameter(operation, self._node(parameter))
        self._add_body(operation, self._node(node.get("requestBody")))
        for status, response in _mapping(node.get("responses")).items():
            if status.startswith("2") and (schema := self._json_schema(self._node(response))):
                operation.responses[status.upper()] = schema

    def _add_parameter(self, operation: Operation, node: Schema) -> None:
        name, place = str(node.get("name", "")), node.get("in")
        shape = self._shapes.read(self._json_schema(node) or node).copy()
        examples = [
            _mapping(entry).get("value") for entry in _mapping(node.get("examples")).values()
        ]
        shape.examples += [value for value in (node.get("example"), *examples) if value is not None]
        if place == "body":
            operation.body = shape
            operation.accept("json")
            return
        if place == "formData":
            operation.accept("multipart" if shape.kind == "file" else "form")
            operation.encodings.sort(key=lambda encoding: encoding != "multipart")
        holder = {
            "path": operation.path_shape if name in operation.parameters else None,
            "query": operation.query,
            "header": operation.headers,
            "formData": operation.body,
        }.get(str(place))
        if holder and name:
            holder.properties[name] = shape
            if node.get("required") is True:
                holder.required.add(name)

    def _add_body(self, operation: Operation, node: Schema) -> None:
        content = {_encoding(name): media for name, media in _mapping(node.get("content")).items()}
        operation.encodings += [
            encoding for encoding in ("json", "multipart", "form", "raw") if encoding in content
        ]
        if content:
            media = _mapping(content.get(operation.encodings[0]))
            operation.body = self._shapes.read(media.get("schema")).copy()
            if operation.encodings[0] == "raw":
                operation.body = Shape("string")
            if media.get("example") is not None:
                operation.body.examples.append(media["example"])

    def _json_schema(self, node: Schema) -> Schema:
        for name, media in _mapping(node.get("content")).items():
            if "json" in name:
                return _mapping(_mapping(media).get("schema"))
        return _mapping(node.get("schema"))
