"""Recognises a parameter that takes a stream, and writes the source that feeds it in pieces."""

import re
from dataclasses import dataclass

from vinv.campaign.call_parts import arguments_of, expression_for, name_of
from vinv.messages.campaign import Callee, Parameter
from vinv.messages.probe import Call

SPINNING = "still reading, long after the end of the stream"
_FEED = """def feed(pieces):
    for piece in pieces:
        if piece is None:
            raise TimeoutError("timed out")
        yield piece"""
_RAW = f'''import io
class Stream(io.RawIOBase):
    def __init__(self, pieces):
        self.pieces, self.dry_reads = list(pieces), 0
    def readable(self):
        return True
    def recv(self, size):
        return self.read(size)
    def readinto(self, buffer):
        self.dry_reads += not self.pieces
        if self.dry_reads > 5000:
            raise SystemExit("{SPINNING}")
        piece = self.pieces.pop(0) if self.pieces else b""
        if piece is None:
            raise TimeoutError("timed out")
        if rest := piece[len(buffer) :]:
            self.pieces.insert(0, rest)
        buffer[: len(piece) - len(rest)] = piece[: len(buffer)]
        return len(piece) - len(rest)'''
_BUFFERED = "io.BufferedReader(Stream(pieces))"

_ITERABLE = re.compile(r"Itera(ble|tor)\[|Generator\[")
_FILE_TYPE = re.compile(r"IO\b|IOBase|BufferedReader|socket")
_FILE_NAME = re.compile(r"(^|_)(stream|fp|fileobj|reader|sock|socket|infile)$")
_CHUNKS_NAME = re.compile(r"(^|_)(chunks|stream|pieces|body|content|source|data)$")
_SAYS_STREAM = re.compile(r"stream|arriv|boundar|socket|network", re.IGNORECASE)
_SAYS_RAW = re.compile(
    r"RawIO|sock|\bpipe|network|short read|fewer bytes|unbuffered", re.IGNORECASE
)
_READ_SIZE = re.compile(r"\.read\(([^)]*)\)")
_BLOCK = re.compile(r"\d{3,}|.*(chunk|block|buf)\w*", re.IGNORECASE)
_SEARCHES = re.compile(r"\.(decode|split\w*|find|count|replace)\(")
_PUSHES = ("feed", "feed_data", "receive_data")


@dataclass(frozen=True)
class Inlet:
    parameter: str
    helper: str  # source that goes before the call
    argument: str  # an expression of `pieces`
    splits: bool  # whether the function must cope with any split
    textual: bool = False
    pushed: bool = False  # the method is called once for each piece

    def call(self, callee: Callee, example: Call) -> Call | None:
        """It lacks only a last line of setup that defines `pieces`."""
        arguments = {**arguments_of(example, callee), self.parameter: self.argument}
        if (expression := expression_for(callee, arguments)) is None:
            return None
        if self.pushed:
            expression = f"[item for piece in pieces for item in listed({expression})]"
        return Call(f"{example.setup}\n{self.helper}", expression)


def inlet_of(callee: Callee, body: str) -> Inlet | None:
    found = (_inlet(callee, parameter, body) for parameter in callee.parameters)
    return next(filter(None, found), None) if callee.kind != "class" else None


def _inlet(callee: Callee, parameter: Parameter, body: str) -> Inlet | None:
    name, kind = parameter.name, parameter.annotation
    textual = bool(re.search(r"\bstr\b|TextIO|StringIO", kind)) and "bytes" not in kind
    if callee.kind == "method" and name_of(callee) in _PUSHES:
        listed = "listed = lambda got: [got] if isinstance(got, (str, bytes)) else got or []"
        return Inlet(name, listed, "piece", True, textual, pushed=True)
    if _takes_chunks(callee, parameter, body, textual):
        is_async = "Async" in kind or "async for" in body
        return Inlet(name, "async " * is_async + _FEED, "feed(pieces)", True, textual)
    reads = re.search(rf"\b{name}\.(read|recv)|\bin {name}\b|\({name}\b", body)
    is_file = _FILE_TYPE.search(kind) if kind else _FILE_NAME.search(name)
    if not (reads and is_file) or callee.shape in ("coroutine", "async-generator"):
        return None
    if textual:
        return Inlet(name, _RAW, f"io.TextIOWrapper({_BUFFERED}, 'utf-8')", False)
    if _SAYS_RAW.search(f"{name} {kind} {callee.doc}") or _searches_blocks(body):
        return Inlet(name, _RAW, "Stream(pieces)", True)
    return Inlet(name, _RAW, _BUFFERED, False)  # a buffered read is never short


def _takes_chunks(callee: Callee, parameter: Parameter, body: str, textual: bool) -> bool:
    """Pieces of text are often documents or lines, so there it must speak of a stream."""
    name, kind = parameter.name, parameter.annotation
    if not kind:
        return name.endswith("chunks") or (name == "stream" and "chunk in stream" in body)
    if not (_ITERABLE.search(kind) and _CHUNKS_NAME.search(name)):
        return False
    says_stream = name.endswith("chunks") and _SAYS_STREAM.search(f"{callee.id} {callee.doc}")
    return bool(says_stream) if textual else "[bytes" in kind


def _searches_blocks(body: str) -> bool:
    """Any byte can fall at the edge of a block, in a file that is long enough."""
    sizes = _READ_SIZE.findall(body)
    in_blocks = sizes and all(map(_BLOCK.fullmatch, sizes)) and re.search(r"while |iter\(", body)
    return bool(in_blocks and _SEARCHES.search(body.replace(").decode(", "")))
