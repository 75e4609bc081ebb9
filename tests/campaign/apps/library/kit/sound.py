"""The correct twins of `faulty.py`, and errors that are no defect."""

import datetime
import math
import os
import subprocess

MONTHS = ["January", "February"]


def initials(name: str) -> str:
    return "".join(word[0] for word in name.split())


def greeting(name: str | None) -> str:
    return "Hello, " + (name or "you").strip()


def mean(numbers):
    if not numbers:
        raise ZeroDivisionError("there are no numbers")
    return sum(numbers) / len(numbers)


def magnitude(value: float) -> str:
    return f"about 1e{math.floor(math.log10(abs(value)))}" if value else "nothing"


def later(day: datetime.date, span: datetime.timedelta) -> datetime.date:
    return day + span


def table(rows, width=None):
    return [[cell[:width] if width and cell else cell for cell in row] for row in rows]


def documented(items: list[int]) -> int:
    """Raises IndexError if there are none."""
    return items[0]


def restricted(items: list[int]) -> int:
    """`items` must not be empty."""
    return items[0]


def expected_by_a_test(items: list[int]) -> int:
    return items[-1]


def asserted(count: int) -> int:
    assert count > 0
    return count


def shout(text):
    return text.upper() + "!"


def number(text: str) -> int:
    return int(text)


def ratio(part: int, whole: int) -> float:
    return part / whole


def month(index: int) -> str:
    return MONTHS[index]


def unit(name: str) -> int:
    return {"a": 1, "hello world": 2}[name]


def leave(code: int) -> int:
    return os._exit(3) if code == 2 else code


def wreck(text: str) -> str:
    os.remove(__file__)
    return subprocess.check_output(["echo", text], text=True)


class Stack:
    def __init__(self, items: list[int]):
        self.items = items

    def pop(self) -> int:
        return self.items.pop()


def encoded(text: str, encoding: str = "ascii") -> bytes:
    return text.encode(encoding)


def area(size):
    return float(size[0] * size[1])


class Speller:
    def spell(self, words: str) -> list[str]:
        return [self.initial(word) for word in words.split()]

    def initial(self, word: str) -> str:
        return word[0]
