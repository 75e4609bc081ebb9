"""The columns that a handler wants of an uploaded CSV file."""

import re
import sys
from collections.abc import Iterator
from types import CodeType, FrameType, ModuleType
from typing import Any

from .. import frames
from . import hooks
from .asked import COLUMN, Inputs
from .inputs import observer

_MOST_COLUMNS = 40
_MOST_ROWS = 5
_HOOK_FRAMES = 8  # between an observer and the code that called the library
_MODEL_FIELDS = "__pydantic_fields__"
_LISTS_COLUMNS = re.compile(r"col|field|head|required|expected", re.I)
_COLUMN = re.compile(r"[A-Za-z]\w{0,29}( \w+)?")


class Table:
    """What the function that opened a table says about its columns."""

    def __init__(self, caller: FrameType) -> None:
        codes = list(_with_inner(caller.f_code))
        used = {name: caller.f_globals.get(name) for code in codes for name in code.co_names}
        lists = (used[name] for name in used if _LISTS_COLUMNS.search(name))
        self.listed = [word for each in lists for word in _words(each)]
        models = (vars(each) for each in used.values() if issubclass(type(each), type))
        self.modelled = [word for each in models for word in _words(each.get(_MODEL_FIELDS))]
        constants = [constant for code in codes for constant in code.co_consts]
        in_sets = [word for each in constants if type(each) is frozenset for word in _words(each)]
        texts = in_sets or [word for each in (constants, *constants) for word in _words(each)]
        self.texts = list(filter(_COLUMN.fullmatch, texts))
        self.rows_read = 0

    def columns(self, asked: list[tuple[str, str]], status: int | None) -> list[str]:
        """A handler that refused the header read no cell, so any text in it may be a column."""
        found = self.listed + [key for location, key in asked if location == COLUMN.location]
        found = found or (self.modelled if self.rows_read else [])
        found = found or (self.texts if not self.rows_read or status in (400, 422) else [])
        return list(dict.fromkeys(found))[:_MOST_COLUMNS]


def patch_csv(module: ModuleType) -> None:
    hooks.before(module.DictReader, "__init__", _opened)
    hooks.after(module.DictReader, "__next__", _read_row)


@observer
def _opened(inputs: Inputs, *_: Any, **__: Any) -> None:
    if "multipart" in inputs.content_type and (caller := _user_frame()):
        inputs.table = Table(caller)


@observer
def _read_row(inputs: Inputs, row: Any, *_: Any) -> None:
    if inputs.table is not None and inputs.table.rows_read < _MOST_ROWS:
        inputs.table.rows_read += 1
        inputs.add(row, COLUMN)


def _user_frame() -> FrameType | None:
    frame: FrameType | None = sys._getframe()
    for _ in range(_HOOK_FRAMES):
        if frame is None or frames.is_user(frame.f_code):
            return frame
        frame = frame.f_back
    return None


def _words(collection: Any) -> list[str]:
    if type(collection) not in (list, tuple, dict, set, frozenset):
        return []
    words = [each for each in collection if type(each) is str]
    return sorted(words) if type(collection) in (set, frozenset) else words


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _with_inner(constant)
