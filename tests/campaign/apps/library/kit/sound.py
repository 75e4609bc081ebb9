"""The correct twins of `faulty.py`, and errors that are no defect."""

import datetime
import html.parser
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


class Headings(html.parser.HTMLParser):
    def handle_endtag(self, tag: str) -> None:
        self.is_heading = tag.upper()[0] == "H"


def is_vowel(word: str) -> bool:
    return word.lower()[0] in "aeiou"


def capital(word: str) -> str:
    """With its first letter in upper case."""
    return word[0].upper() + word[1:]


def articles(text: str) -> list[str]:
    return [f"{'an' if is_vowel(word) else 'a'} {capital(word)}" for word in text.split()]


def months(numbers: list[int]) -> list[str]:
    return [MONTHS[number] for number in numbers]


def merged(text: str, groups: tuple[frozenset[str], ...] = (frozenset("a"),)) -> bool:
    return text in frozenset.union(*groups)


def splits(text: str, copies: int) -> int:
    """Slow, but it ends."""
    return _ways(len(text) * 4 if copies == 2 else 0)


def _ways(length: int) -> int:
    return _ways(length - 1) + _ways(length - 2) if 1 < length < 100 else 1


def loudly(*words: str) -> str:
    return _joined(*words).upper()


def _joined(first: str = "", second: str = "") -> str:
    return first + second


def swapped(s):
    return s[1], s[0]


class Counter:
    def __init__(self) -> None:
        self.__words: dict[str, str] | None = None

    @property
    def _words(self):
        return self.__words

    def begin(self) -> None:
        self.__words = {"many": "lots"}

    def say(self, count: int) -> str:
        return self._words["many"] if count == 2 else str(count)
