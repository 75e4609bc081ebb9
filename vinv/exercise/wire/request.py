"""Turns any values into a well-formed request. No value can leave the place it was put in."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote

from vinv.messages.case import CSV, FILE, Inputs, Json

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
PARAMETER = re.compile(r"\{([^{}/]+)\}")

_NOT_IN_A_NAME = re.compile(r"[^!#$%&'*+\-.^_`|~0-9A-Za-z]")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_PLAIN = re.compile(r"[\w.~-]*", re.ASCII)
_KEPT_IN_A_PATH = "/:@!$&'()*+,;=%"
# These say where a message ends or whom it is for, so only the client writes them.
_RESERVED = ("host", "connection", "content-length", "transfer-encoding", "expect", "upgrade")


@dataclass(slots=True)
class Request:
    method: str
    target: str  # path and query, percent-encoded, without the service's base path
    headers: dict[str, str] = field(default_factory=dict)  # by lower-case name
    body: bytes = b""

    def to_bytes(self, host: str, base_path: str, own_headers: str = "") -> bytes:
        lines = [f"{token(self.method)} {base_path}{self.target} HTTP/1.1\r\nhost: {host}\r\n"]
        lines += [f"{name}: {value}\r\n" for name, value in clean_headers(self.headers).items()]
        if self.body or self.method not in SAFE_METHODS:
            lines.append(f"content-length: {len(self.body)}\r\n")
        return to_bytes(f"{''.join(lines)}{own_headers}\r\n") + self.body


def encode(method: str, template: str, inputs: Inputs) -> Request:
    """The request for a step whose references have been resolved."""
    target = fill_path(template, inputs.path)
    if inputs.query and (query := urlencode(inputs.query)):
        target += f"{'&' if '?' in target else '?'}{query}"
    media_type, body = _encode_body(inputs)
    headers = {"content-type": media_type} if media_type else {}
    for name, value in inputs.headers.items():
        headers[name.lower()] = as_text(value)
    return Request(method, target, headers, body)


def clean_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return {
        token(name): _CONTROL.sub(_escape_match, value)
        for name, value in headers.items()
        if name not in _RESERVED and not name.startswith("x-vinv-")
    }


def fill_path(template: str, values: Mapping[str, Json]) -> str:
    """A parameter with no value is sent as 1."""
    path, mark, query = template.partition("?")
    pieces = PARAMETER.split(path)
    pieces[::2] = [_escape_literal(piece) for piece in pieces[::2]]
    pieces[1::2] = [escape(as_text(values.get(name, 1))) for name in pieces[1::2]]
    filled = "".join(pieces) + mark + _escape_literal(query)
    return filled if filled.startswith("/") else f"/{filled}"


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def escape(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else quote(to_bytes(text), safe="")


def token(name: str) -> str:
    return _NOT_IN_A_NAME.sub("-", name) or "-"


def urlencode(values: Mapping[str, Json]) -> str:
    return "&".join(f"{escape(name)}={escape(as_text(value))}" for name, value in _pairs(values))


def _escape_literal(text: str) -> str:
    return quote(to_bytes(text), safe=_KEPT_IN_A_PATH)


def _escape_match(match: re.Match[str]) -> str:
    return f"%{ord(match[0]):02X}"


def _pairs(values: Mapping[str, Json]) -> Iterator[tuple[str, Json]]:
    for name, value in values.items():
        for item in value if isinstance(value, list) else (value,):
            yield name, item


def _encode_body(inputs: Inputs) -> tuple[str, bytes]:
    body = inputs.body
    match inputs.encoding:
        case "none":
            return "", b""
        case "json":
            return "application/json", json.dumps(body).encode()
        case "form":
            text = urlencode(body) if isinstance(body, dict) else as_text(body)
            return "application/x-www-form-urlencoded", to_bytes(text)
        case "multipart":
            return _multipart(body if isinstance(body, dict) else {})
        case "raw":
            return "application/octet-stream", to_bytes(as_text(body))


def _multipart(fields: Mapping[str, Json]) -> tuple[str, bytes]:
    parts = [_part(name, value) for name, value in _pairs(fields)]
    boundary, attempt = b"vinv-boundary", 0
    while any(boundary in part for part in parts):
        attempt += 1
        boundary = b"vinv-%d-boundary" % attempt
    body = b"".join(b"--%s\r\n%s\r\n" % (boundary, part) for part in parts)
    return f"multipart/form-data; boundary={boundary.decode()}", body + b"--%s--\r\n" % boundary


def _part(name: str, value: Json) -> bytes:
    head = f'Content-Disposition: form-data; name="{_quoted(name)}"'
    file = value.get(FILE) if isinstance(value, dict) else None
    if isinstance(value, dict) and CSV in value:
        content = to_bytes(_csv_text(value[CSV])).decode("latin-1")
        file = {"name": "data.csv", "type": "text/csv", "content": content}
    if not isinstance(file, dict):
        return to_bytes(f"{head}\r\n\r\n{as_text(value)}")
    filename = _quoted(as_text(file.get("name", "file")))
    media_type = _quoted(as_text(file.get("type", "application/octet-stream")))
    head += f'; filename="{filename}"\r\nContent-Type: {media_type}\r\n\r\n'
    return to_bytes(head) + as_text(file.get("content", "")).encode("latin-1", "replace")


def _csv_text(table: Json) -> str:
    """A row that is not an object becomes a line of one cell."""
    rows = table if isinstance(table, list) else [table]
    columns = dict.fromkeys(name for row in rows if isinstance(row, dict) for name in row)
    lines = [
        [as_text(row.get(name, "")) for name in columns]
        if isinstance(row, dict)
        else [as_text(row)]
        for row in rows
    ]
    text = io.StringIO()
    csv.writer(text).writerows([columns, *lines])
    return text.getvalue()


def _quoted(text: str) -> str:
    """Escape as browsers do in a part's headers."""
    return re.sub(r'[\r\n"]|\\$', _escape_match, text)
