"""Finds where an input shows up in a comparison, and what would turn that comparison."""

import math
import random
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from functools import lru_cache

from vinv.exercise.inputs.draft import Address, Tree, as_number, fields, is_branch, name_of
from vinv.exercise.inputs.patterns import admits, matching
from vinv.messages.feedback import Comparison, Operand

MAX_OPERAND_CHARACTERS = 300
_MAX_MEMBERS = 48
_MAX_LENGTH = 5000
_PATTERN_SAMPLES = 80
_ORDERINGS = ("<", "<=", ">", ">=")
_SECRET_NAME = re.compile(r"pass(word|wd|phrase)|secret|api.?key|authorization|signature", re.I)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
FILLER = "zq"  # stands for the free part of a value or key, so that it is recognised later


def turning_points(comparison: Comparison) -> Iterator[tuple[Operand, Sequence[Operand]]]:
    """Each side of a comparison, with values for it that would give the other outcome."""
    op, left, right = comparison.op, comparison.left, comparison.right
    members = list(right[:_MAX_MEMBERS]) if isinstance(right, tuple) else [right]
    texts = [member for member in members if isinstance(member, str)]
    if op == "match" and isinstance(left, str) and texts:
        yield left, [] if _matches_already(texts[0], left) else _samples(texts[0])
    elif op == "startswith" and isinstance(left, str):
        yield left, [text + tail for text in texts for tail in (FILLER, "")]
        yield from ((text, [left[:1], left]) for text in texts[:1])
    elif op == "endswith" and isinstance(left, str):
        yield left, [head + text for text in texts for head in (left, "")]
    elif op == "in" and isinstance(right, str):
        if f"{left}" not in right:
            yield right, [f"{right}{left}{FILLER}", f"{left}", f"{right}{left}{FILLER}{left}1"]
        yield left, [right[:1]]
    elif op == "in":
        yield left, members
        yield from ((member, [left]) for member in members[:3])
    elif not isinstance(right, tuple):
        yield left, _around(right) if op in _ORDERINGS else [right]
        yield right, _around(left) if op in _ORDERINGS else [left]


def _matches_already(pattern: str, text: str) -> bool:
    """Only for short text, on which even a pattern that backtracks badly ends soon."""
    if "|" in pattern or len(text) > 16 or matching(pattern, random.Random(0)) is None:
        return False
    return admits(pattern, text)


@lru_cache(maxsize=256)
def _samples(pattern: str) -> list[str]:
    """One match for each way through the pattern's first choice, as far as chance finds them."""
    rng = random.Random(0)
    found = [
        text for n in range(_PATTERN_SAMPLES) if (text := matching(pattern, rng, 2)) is not None
    ]
    by_start = {re.split(r"[\W_]", text)[0][:8] or text[:4]: text for text in found}
    return list(by_start.values())[: 16 if "|" in pattern else 2]


def _around(bound: Operand) -> list[Operand]:
    if isinstance(bound, str) and _DATE.match(bound):
        try:
            day = date.fromisoformat(bound[:10])
            return [f"{day + timedelta(days)}{bound[10:]}" for days in (1, 0, -1)]
        except (ValueError, OverflowError):
            return [bound]
    if isinstance(bound, str):
        return [bound + "z", bound, bound[:-1]]
    if isinstance(bound, int | float) and math.isfinite(min(abs(bound), 1e308)):
        whole = int(bound) if abs(bound) < 1e18 and bound == int(bound) else bound
        return [whole + 1, whole, whole - 1]
    return []


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e18


def resized(value: Tree, size: float) -> Tree:
    """Text or a list of another length; None if that length is out of reach."""
    if not 0 <= size <= _MAX_LENGTH or size != int(size):
        return None
    filler = value[-1:] or ("x" if isinstance(value, str) else [1])
    return (value + filler * int(size))[: int(size)]


class Substitutions:
    """Matches operands against the values and keys of one request as it was sent."""

    def __init__(self, sent: dict[str, Tree], redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._fields = [(a, v) for a, v in fields(sent) if not _SECRET_NAME.search(name_of(a))]
        self._keys = [(a, name_of(a)) for a, _ in self._fields if a[0] != "path" and a[1:]]

    def _usable(self, values: Sequence[Operand]) -> list[Operand]:
        """A secret must not end up in a case."""
        return [
            value
            for value in values
            if not isinstance(value, str)
            or (len(value) <= MAX_OPERAND_CHARACTERS and self._redact(value) == value)
        ]

    def for_values(self, comparison: Comparison) -> dict[Address, list[Tree]]:
        found: dict[Address, list[Tree]] = {}
        for seen, others in turning_points(comparison):
            wanted = [other for other in others if other != seen or type(other) is not type(seen)]
            for address, value in self._fields:
                if changes := _replacements(value, seen, wanted):
                    usable = [c for c in changes if isinstance(c, list) or self._usable([c])]
                    long = [c for c in changes if isinstance(c, str) and is_number(seen)]
                    found.setdefault(address, []).extend(usable or long)
        return found

    def for_keys(self, comparison: Comparison) -> Iterator[tuple[Address, str]]:
        """Other names for a key that the code takes apart or looks up."""
        for seen, wanted in turning_points(comparison):
            if not isinstance(seen, str) or not seen:
                continue
            for address, key in self._keys:
                if seen == key or (seen == FILLER and key.endswith(FILLER)):
                    for name in self._usable(wanted):
                        if isinstance(name, str) and name and name != seen:
                            yield address, key.removesuffix(seen) + name

    def measurable(self) -> list[tuple[Address, Tree]]:
        """The fields that arithmetic may have turned into an operand."""
        return [
            (address, value)
            for address, value in self._fields
            if isinstance(value, str | list) or is_number(value)
        ]


def _replacements(value: Tree, seen: Operand, wanted: Sequence[Operand]) -> list[Tree]:
    if isinstance(seen, bool) or seen is None:
        return list(wanted) if value is seen else []
    if is_number(seen):
        numbers = [other for other in wanted if is_number(other)]
        if as_number(value) == seen:
            return [str(other) if isinstance(value, str) else other for other in numbers]
        if isinstance(value, str | list) and len(value) == seen:
            sized = (resized(value, as_number(other) or 0) for other in numbers[:3])
            return [other for other in sized if other is not None]
        return []
    if not isinstance(seen, str) or is_branch(value) or isinstance(value, dict):
        return []
    text = value if isinstance(value, str) else str(value)
    texts = [other for other in wanted if isinstance(other, str)]
    if text.strip().casefold() == seen.strip().casefold():
        return [other for other in wanted if other is not None]
    if _DATE.match(seen) and text[:10] == seen[:10]:
        return [other[:10] + text[10:] for other in texts if _DATE.match(other)] + texts[:1]
    return _within(text, seen, texts) if isinstance(value, str) else []


def _within(text: str, seen: str, wanted: list[str]) -> list[Tree]:
    """`seen` may be a slice of the input, or a piece that it was split into."""
    folded, piece = text.lower(), seen.lower()
    if not piece or piece not in folded or len(folded) != len(text):
        return []
    starts = [found.start() for found in re.finditer(re.escape(piece), folded)]
    if len(piece) == 2 and piece != FILLER:
        starts = [at for at in starts if not text[at - 1 : at].isalnum()]  # else it is chance
    if len(piece) == 1:
        wanted = [other for other in wanted if len(other) == 1]
    return [
        text[:start] + other + text[start + len(piece) :]
        for start in starts[:3]
        for other in wanted
    ]


def measure(value: Tree) -> float:
    """The number that a value stands for, or else its length."""
    number = as_number(value)
    return number if number is not None and is_number(number) else len(value)


def with_measure(value: Tree, size: float) -> Tree:
    if not is_number(as_number(value)):
        return resized(value, round(size))
    number = round(size) if abs(size - round(size)) < 1e-6 else round(size, 6)
    return str(number) if isinstance(value, str) else number


def solve_linear(
    before: Sequence[Comparison], after: Sequence[Comparison], start: float, step: float
) -> Iterator[tuple[int, float]]:
    """An input went from `start` to `start + step`. Where would each moved comparison turn?"""
    moved = {comparison.site: comparison for comparison in reversed(after)}
    for first in {comparison.site: comparison for comparison in reversed(before)}.values():
        second = moved.get(first.site)
        gaps = zip(_gaps(first), _gaps(second), strict=False) if second else ()
        for gap, new_gap in gaps:
            if gap != new_gap and abs(root := start - gap * step / (new_gap - gap)) < 1e18:
                yield first.site, root


def _gaps(comparison: Comparison) -> list[float]:
    rights = comparison.right if isinstance(comparison.right, tuple) else (comparison.right,)
    left: Tree = comparison.left
    numbers: list[Tree] = [right for right in rights[:4] if is_number(right)]
    return [left - right for right in numbers] if is_number(left) else []
