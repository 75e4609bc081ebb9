"""Short, readable text that matches a regular expression."""

import contextlib
import random
import re
import string
import warnings
from functools import lru_cache
from importlib import import_module
from typing import Any

# The standard library's own parser. It has no public name, and no stubs.
_parser: Any = import_module("re._parser")

MAX_PATTERN_CHARACTERS = 1000
MAX_TEXT_CHARACTERS = 2000
_PLAIN = string.ascii_lowercase + string.digits
_ALPHABETS = (string.ascii_lowercase, string.digits[1:], string.ascii_uppercase, string.printable)
_CATEGORIES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s"}


@lru_cache(maxsize=512)
def _parse(pattern: str) -> Any:
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return _parser.parse(pattern.replace(r"\p{L}", "[a-z]"))
    except (re.error, RecursionError, OverflowError):
        return None


def matching(pattern: str, rng: random.Random, stretch: int = 3) -> str | None:
    """Open repeats run `stretch` times. Look-arounds are not honoured. None if unreadable."""
    parsed = _parse(pattern)
    try:
        return None if parsed is None else _Writer(rng, stretch).write(parsed)
    except OverflowError:
        return None


def admits(pattern: str, short_text: str) -> bool:
    """The text must be short enough for a pattern that backtracks badly to end soon."""
    with contextlib.suppress(re.error, RecursionError), warnings.catch_warnings(action="ignore"):
        return _parse(pattern) is not None and re.search(pattern, short_text) is not None
    return False


def _holds(members: Any, character: str) -> bool:
    held = negated = False
    for code, argument in members:
        if code.name == "NEGATE":
            negated = True
        elif code.name == "LITERAL":
            held |= ord(character) == argument
        elif code.name == "RANGE":
            held |= argument[0] <= ord(character) <= argument[1]
        elif code.name == "CATEGORY":
            category = _CATEGORIES[argument.name.rpartition("_")[2]]
            held |= bool(re.match(category, character)) != ("NOT" in argument.name)
    return held != negated


@lru_cache(maxsize=512)
def _plainest(members: Any) -> list[str]:
    """The characters of a class, from the first alphabet that has any."""
    held = ([c for c in alphabet if _holds(members, c)] for alphabet in _ALPHABETS)
    return next(filter(None, held), [])


class _Writer:
    def __init__(self, rng: random.Random, stretch: int) -> None:
        self._rng, self._stretch = rng, stretch
        self._groups: dict[int, str] = {}
        self._allowance = MAX_TEXT_CHARACTERS * 4

    def write(self, sequence: Any) -> str:
        self._allowance -= 1
        if self._allowance < 0:
            raise OverflowError
        return "".join(self._item(code.name, argument) for code, argument in sequence)

    def _item(self, code: str, argument: Any) -> str:
        match code:
            case "LITERAL":
                return chr(argument)
            case "ANY" | "NOT_LITERAL":
                return self._rng.choice([c for c in _PLAIN if ord(c) != argument])
            case "IN":
                return self._member(argument)
            case "BRANCH":
                return self.write(self._rng.choice(argument[1]))
            case "SUBPATTERN":
                self._groups[argument[0]] = text = self.write(argument[3])
                return text
            case "ATOMIC_GROUP":
                return self.write(argument)
            case "GROUPREF":
                return self._groups.get(argument, "")
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, inner = argument
                wanted = self._rng.randint(0, 1) if most == 1 else self._stretch
                return "".join(self.write(inner) for _ in range(max(least, min(wanted, most))))
        return ""

    def _member(self, members: Any) -> str:
        if held := _plainest(tuple(members)):
            return self._rng.choice(held)
        first = members[0][1]
        return chr(first[0] if isinstance(first, tuple) else first or ord("é"))
