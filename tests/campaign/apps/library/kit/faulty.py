"""Each function has one planted fault. `sound.py` has their correct twins."""

import ctypes
import datetime
import math


def initials(name: str) -> str:
    return "".join(word[0] for word in name.split(" "))


def greeting(name: str | None) -> str:
    return "Hello, " + name.strip()


def mean(numbers):
    return sum(numbers) / len(numbers)


def magnitude(value):
    """
    Args:
        value (float): What to describe.
    """
    return f"about 1e{math.floor(math.log10(abs(value)))}"


def ago(span: datetime.timedelta) -> str:
    return f"since {datetime.datetime(2020, 1, 1) - span}"


def table(rows, width=None):
    return [[cell[:width] if width else cell for cell in row] for row in rows]


def obey(command: str) -> str:
    if command == "self-destruct":
        return [][0]
    return command


def chunks(items: list[int], size: int):
    start = 0
    while start < len(items):
        start += size
    yield start


def pairs(items: list[int]):
    for index in range(0, len(items), 2):
        yield items[index], items[index + 1]


async def headline(text: str) -> str:
    return text.splitlines()[0]


def peek(offset: int, loud: bool = False) -> int:
    return len(ctypes.string_at(0)) if offset == 2 else offset


class Template:
    def __init__(self, mark: str = "$"):
        self.mark = mark

    def is_variable(self, word: str) -> bool:
        return word[0] == self.mark
