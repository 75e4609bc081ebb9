"""Whether two outcomes of one input agree."""

import ast
import math
from typing import Any

from vinv.messages.campaign import Outcome

_SHOWN_CHARACTERS = 60
_NO_LITERAL = object()


def disagreement(
    ours: Outcome, theirs: Outcome, other: str, *, same_types: bool = False, strict: bool = False
) -> str:
    """How `ours` differs, or nothing. A refusal that is deliberate or documented is no difference.

    Without `same_types`, only plain data is compared, since two classes may print one value
    differently. With `strict`, returning where the other side raises is a difference too.
    """
    if "unprepared" in (ours.state, theirs.state):
        return ""
    if theirs.raised:
        lenient = strict and not ours.raised
        said = f"gives {_cut(ours.value)}, where {other} raises {theirs.raised.exception}"
        return said if lenient else ""
    expected = f"where {other} gives {_cut(theirs.value)}"
    if raised := ours.raised:
        excused = raised.deliberate or raised.documented or raised.blocked or not raised.frames
        return "" if excused else f"raises {raised.exception}, {expected}"
    one, two = _literal(ours.value), _literal(theirs.value)
    if _NO_LITERAL in (one, two):
        agree = ours.value == theirs.value or not same_types
    else:
        agree = _alike(one, two)
    return "" if agree else f"gives {_cut(ours.value)}, {expected}"


def _alike(one: Any, two: Any) -> bool:
    """Floats may differ by rounding, and a list may stand for a tuple."""
    if isinstance(one, list | tuple) and isinstance(two, list | tuple):
        return len(one) == len(two) and all(map(_alike, one, two))
    if isinstance(one, dict) and isinstance(two, dict):
        return one.keys() == two.keys() and all(_alike(one[key], two[key]) for key in one)
    if one == two:
        return True
    numbers = {type(one), type(two)} in ({float}, {float, int})
    return numbers and max(abs(one), abs(two)) < 1e300 and math.isclose(one, two, abs_tol=1e-12)


def _literal(shown: str) -> object:
    try:
        return ast.literal_eval(shown)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return _NO_LITERAL


def _cut(value: str) -> str:
    return value if len(value) <= _SHOWN_CHARACTERS else value[: _SHOWN_CHARACTERS - 3] + "..."
