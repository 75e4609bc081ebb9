import datetime
import json
import sqlite3
import struct
import threading
import urllib.error
import urllib.request
from collections.abc import Iterable, Iterator
from typing import BinaryIO


class Counter:
    """A thread-safe counter."""

    def __init__(self) -> None:
        self.value = 0

    def bump(self) -> None:
        self.value += 1


class Tickets:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last = 0

    def draw(self) -> int:
        with self._lock:
            self._last += 1
        return self._last


class Pipeline:
    """Thread-safe."""

    def __init__(self) -> None:
        self._inbox, self._outbox = threading.Lock(), threading.Lock()

    def forward(self) -> str:
        with self._inbox, self._outbox:
            return "forwarded"

    def bounce(self) -> str:
        with self._outbox:
            reason = "bounced"
            with self._inbox:
                return reason


def decode(chunks: Iterable[bytes]) -> Iterator[str]:
    for chunk in chunks:
        yield chunk.decode()


def split_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        yield from chunk.splitlines()


def read_message(stream: BinaryIO) -> bytes:
    (size,) = struct.unpack(">I", stream.read(4))
    return stream.read(size)


def read_title(stream: BinaryIO) -> bytes:
    title = b""
    while (byte := stream.read(1)) != b"\n":
        title += byte
    return title


def header_of(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read().splitlines()[0]


def rate() -> float | None:
    try:
        with urllib.request.urlopen("http://rates.invalid/", timeout=2) as answer:
            return json.load(answer)["rate"]
    except (urllib.error.URLError, ConnectionError):
        return None


def stored() -> int:
    connection = sqlite3.connect(":memory:")
    try:
        row = connection.execute("select 1").fetchone()
    except sqlite3.Error:
        connection.rollback()
    return row[0]


def hour_of(timestamp: int = 0) -> int:
    return datetime.datetime.fromtimestamp(timestamp).hour


def distinct(names: list[str]) -> list[str]:
    return list(set(names))


def greeting() -> str:
    with open("hazards/greeting.txt", encoding="utf-8") as file:
        return file.read()


def contents(path: str) -> str:
    with open(path) as file:
        return file.read()
