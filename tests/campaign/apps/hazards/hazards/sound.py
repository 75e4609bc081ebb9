import codecs
import datetime
import json
import os
import random
import sqlite3
import struct
import threading
import time
import urllib.request
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

_STARTED = time.time()


class Counter:
    """A thread-safe counter."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.value = 0

    def bump(self) -> None:
        with self._lock:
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
        with self._inbox, self._outbox:
            return "bounced"


class Tally:
    """This class is not thread-safe."""

    def __init__(self) -> None:
        self.value = 0

    def bump(self) -> None:
        self.value += 1


class Gate:
    """Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def attempt(self) -> bool:
        if not self._lock.acquire(blocking=False):
            return False
        self._lock.release()
        return True


def decode(chunks: Iterable[bytes]) -> Iterator[str]:
    return codecs.iterdecode(chunks, "utf-8")


def split_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    yield from b"".join(chunks).splitlines()


def sizes(chunks: Iterable[bytes]) -> list[int]:
    return [len(chunk) for chunk in chunks]


def read_message(stream: BinaryIO) -> bytes:
    if len(header := stream.read(4)) < 4:
        raise EOFError("no header")
    return stream.read(min(struct.unpack(">I", header)[0], 1000))


def read_title(stream: BinaryIO) -> bytes:
    return stream.readline().rstrip(b"\n")


def header_of(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.readline()


def rate() -> float | None:
    try:
        with urllib.request.urlopen("http://rates.invalid/", timeout=2) as answer:
            return json.load(answer)["rate"]
    except OSError:
        return None


def rate_or_raise() -> float:
    with urllib.request.urlopen("http://rates.invalid/", timeout=2) as answer:
        return json.load(answer)["rate"]


def stored() -> int:
    return sqlite3.connect(":memory:").execute("select 1").fetchone()[0]


def hour_of(timestamp: int = 0) -> int:
    return time.gmtime(timestamp).tm_hour


def wall_hour(timestamp: int = 0) -> int:
    """The hour in local time."""
    return datetime.datetime.fromtimestamp(timestamp).hour


def distinct(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))


def lengths(names: list[str]) -> dict[str, int]:
    return {name: len(name) for name in set(names)}


def greeting() -> str:
    return Path(__file__).with_name("greeting.txt").read_text(encoding="utf-8")


def contents(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()


def here() -> str:
    return os.path.abspath("output")


def started() -> float:
    return _STARTED


def lucky() -> float:
    return random.SystemRandom().random()


def major() -> int:
    import packaging.version

    return packaging.version.parse("1.0").major
