"""Data in the formats that streams and files usually hold. Each has characters of several bytes."""

import ast
import contextlib
import struct
from collections.abc import Iterator

TEXTS = (
    "café au lait\nnaïve €5\nend\n",
    '{"id": 1, "name": "café"}\n{"id": 2, "name": "€"}\n',
    '{"id": 1, "name": "café", "items": [1, 2]}',
    "id,name\r\n1,café\r\n22,thé\r\n",
    "name=café\nsize=12\n",
    "data: café\n\nevent: end\ndata: €\n\n",
    "12\n345\n6\n",
)
_BODIES = ("café".encode(), b"end")
_FRAMED = tuple(
    b"".join(struct.pack(length, len(body)) + body for body in _BODIES)
    for length in (">I", "<I", ">H", "B")
)
_LONGEST_DELIMITER = 8
_MOST_DELIMITERS = 3


def byte_samples(body: str) -> list[bytes]:
    """`body` is the reader's source, whose short constants may be its delimiters."""
    own = (mark.join((*_BODIES, b"")) for mark in list(_delimiters(body))[:_MOST_DELIMITERS])
    return list(dict.fromkeys([*(text.encode() for text in TEXTS), *own, *_FRAMED]))


def _delimiters(body: str) -> Iterator[bytes]:
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(body)):
            if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
                mark = node.value.encode() if isinstance(node.value, str) else node.value
                if 0 < len(mark) <= _LONGEST_DELIMITER and not mark.lower().startswith(b"utf"):
                    yield mark
