"""What rewritten expressions call. Each method hands back the value that it was given."""

import enum
import math
import re
import sys
from itertools import islice
from typing import Any, TypeVar

from . import recorder, redact, safe
from .recorder import now

T = TypeVar("T")

_PER_SITE = 8
_VISITS_PER_SITE = 200
_MOST_COMPARISONS = 400
_MOST_LOOKUPS = 2000
_MOST_MEMBERS = 64
_LONGEST_OPERAND = 300
_UNUSABLE: Any = object()
_DICT_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()))


class Observer:
    def __reduce__(self) -> str:
        return "OBSERVER"

    def keep(self, value: T) -> T:
        """`value` goes by a sensitive name."""
        try:  # noqa: SIM105 (suppress() needs stack, which may have run out)
            recorder.live_scope(recorder.position()).keep_secret(value)
        except recorder.OWN_FAULTS:
            pass
        return value

    def hide(self, value: object) -> object:
        """What to summarise in place of an argument with a sensitive name."""
        if value is None or type(value) is bool:
            return value
        self.keep(value)
        return recorder.HIDDEN

    def caught(self) -> None:
        run, error = now.get().scope, sys.exc_info()[1]
        if run.feedback and not run.ended and error is not None:
            run.note_exception(error)

    def left(self, site: int, value: T) -> T:
        run = now.get().scope
        if run.feedback and run.visits[site] < _VISITS_PER_SITE:
            run.left_operands[site] = value
        return value

    def right(self, site: int, operation: str, compare: bool, value: T) -> T:
        run = now.get().scope
        if run.feedback and site in run.left_operands:
            _note(run, site, operation, compare, run.left_operands.pop(site, _UNUSABLE), value)
        return value

    def against(self, site: int, operation: str, compare: bool, constant: object, value: T) -> T:
        """`left` and `right` in one, for the usual case of a constant on the right."""
        run = now.get().scope
        if run.feedback and run.visits[site] < _VISITS_PER_SITE:
            _note(run, site, operation, compare, value, constant)
        return value

    def subject(self, site: int, literals: tuple[object, ...], value: Any) -> Any:
        """The subject of a `match` statement, whose patterns hold `literals`."""
        parts: Any = value if type(value) is tuple or type(value) is list else [value]
        if type(value) is dict:
            parts = [v for k, v in value.items() if type(k) is str and not redact.is_sensitive(k)]
        for part in parts[:_PER_SITE]:
            self.against(site, "in", True, literals, part)
        return value


OBSERVER = Observer()


def _note(run: Any, site: int, operation: str, compare: bool, left: object, right: object) -> None:
    visits = run.visits[site] = run.visits[site] + 1
    if run.ended:
        return
    try:
        if operation == "key":
            _note_lookup(run, left, right)
        elif operation == "in":
            _note_lookup(run, right, left)
        if compare and visits <= _PER_SITE:
            _note_comparison(run, site, operation, left, right)
    except (RuntimeError, ValueError):  # changed by another thread, out of stack, or a NaN
        pass


def _note_lookup(run: Any, container: object, key: object) -> None:
    if type(key) is str and len(run.lookups) < _MOST_LOOKUPS and not safe.is_collection(container):
        run.lookups.append((container, key))


def _note_comparison(run: Any, site: int, operation: str, left: Any, right: Any) -> None:
    if len(run.comparisons) >= _MOST_COMPARISONS:
        return
    if operation == "key":
        if type(left) is not dict:
            return
        operation, left, right = "in", right, left
    elif operation in ("match", "re"):
        if type(left) is re.Pattern:
            left = left.pattern
        elif operation == "match":
            return
        operation, left, right = "match", right, left
    if operation == "in" and type(right) is range:
        _note_comparison(run, site, ">=", left, right.start)
        operation, right = "<", right.stop
    elif operation == "in" and type(right) is enum.EnumMeta:
        right = safe.class_attribute(right, "_member_map_").values()
    secrets = run.known_secrets()
    left = _operand(left, secrets)
    if left is _UNUSABLE:
        return
    many = operation in ("in", "startswith", "endswith") and _has_members(right)
    right = _members(right, secrets) if many else _operand(right, secrets)
    comparison = (site, operation, left, right)
    if right is not _UNUSABLE and comparison not in run.comparisons[-_PER_SITE:]:
        run.comparisons.append(comparison)


def _has_members(value: object) -> bool:
    kind = type(value)
    return safe.is_collection(value) or kind is dict or any(kind is view for view in _DICT_VIEWS)


def _members(collection: Any, secrets: list[str]) -> object:
    sample = [_operand(member, secrets) for member in list(islice(collection, _MOST_MEMBERS))]
    return tuple(member for member in sample if member is not _UNUSABLE) or _UNUSABLE


def _as_scalar(value: Any) -> object:
    kind, decimal, datetime = type(value), sys.modules.get("decimal"), sys.modules.get("datetime")
    if decimal is not None and kind is decimal.Decimal:
        return float(value)
    if datetime is not None and (kind is datetime.date or kind is datetime.datetime):
        # A time zone can be the app's own class.
        return (value if kind is datetime.date else value.replace(tzinfo=None)).isoformat()
    return safe.enum_value(value)


def _operand(value: Any, secrets: list[str]) -> object:
    if type(value) is int and -1000 < value < 1000:  # too short to be a secret
        return value
    value = value if safe.is_scalar(value) else _as_scalar(value)
    if type(value) is bytes and len(value) <= _LONGEST_OPERAND and value.isascii():
        value = value.decode()
    if not safe.is_scalar(value) or (type(value) is float and not math.isfinite(value)):
        return _UNUSABLE
    if type(value) is str:
        if len(value) > _LONGEST_OPERAND or redact.holds_secret(value, secrets):
            return _UNUSABLE
        return value if value.isascii() else value.encode("utf-8", "replace").decode()
    return _UNUSABLE if type(value) is int and str(value) in secrets else value
