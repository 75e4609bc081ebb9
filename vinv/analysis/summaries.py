"""The tracer's value summaries, as numbers that sort and as words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vinv.tracer.spool import Tag, describe_value

_MEASURED_BY_LENGTH = (Tag.STR, Tag.BYTES, Tag.SIZED)
_TYPED = (Tag.SIZED, Tag.OBJECT, Tag.ERROR)
_ALL_BUT_SIGN = (1 << 63) - 1
_TYPE_WORDS = {
    Tag.NONE: "None",
    Tag.BOOL: "bool",
    Tag.INT: "int",
    Tag.BIG_INT: "int past 64 bits",
    Tag.FLOAT: "float",
    Tag.STR: "str",
    Tag.BYTES: "bytes",
    Tag.REDACTED: "[redacted]",
}


def type_ids(tags: NDArray[Any], values: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.where(np.isin(tags, _TYPED), values & 0xFFFFFFFF, 0)


def magnitudes(tags: NDArray[Any], values: NDArray[np.int64]) -> NDArray[np.int64]:
    """Integers in the order of the numbers, or of the lengths, that were summarised."""
    sizes = np.where(np.isin(tags, _MEASURED_BY_LENGTH), values >> 32, values)
    # As integers, the bits of negative floats sort backwards.
    return np.where((tags == Tag.FLOAT) & (values < 0), values ^ _ALL_BUT_SIGN, sizes)


def describe_range(tag: int, low: int, high: int) -> str:
    """Words for two `magnitudes`; empty for a kind of value that has none."""
    if tag in _MEASURED_BY_LENGTH:
        return f"length {_between(str(low), str(high))}"
    if tag == Tag.FLOAT:
        low, high = (bits ^ _ALL_BUT_SIGN if bits < 0 else bits for bits in (low, high))
    elif tag not in (Tag.BOOL, Tag.INT):
        return ""
    return _between(describe_value(tag, low, {}), describe_value(tag, high, {}))


def describe_type(tag: int, type_id: int, type_names: dict[int, str]) -> str:
    return type_names.get(type_id, "object") if tag in _TYPED else _TYPE_WORDS[Tag(tag)]


def _between(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"
