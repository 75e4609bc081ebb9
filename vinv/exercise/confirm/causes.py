"""Which of a case's values is behind its fault."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from vinv.exercise.confirm.shrinking import with_value
from vinv.exercise.explore.journal import Entry
from vinv.exercise.explore.sightings import Sighting
from vinv.exercise.inputs.draft import (
    COMPARED,
    MISSING,
    ORDINARY,
    RECORDED,
    Address,
    Fresh,
    Unique,
    fields,
    lookup,
    parts_of,
)
from vinv.exercise.inputs.hostile import (
    DUPLICATE,
    HUGE_INTEGER,
    LONG_TEXT,
    MISSING_KEY,
    NOT_A_NUMBER,
    ODD_TEXTS,
    WRONG_FORM,
)
from vinv.exercise.inputs.values import letters
from vinv.messages.case import Case
from vinv.messages.finding import Finding

_LONG_TEXT_CHARS = 100
_PLAIN_WORD = Fresh(lambda serial: f"word{letters(serial)}")
# A first guess at a field's value is not meant to be hostile, but the exception may say it was.
_TELLING_MESSAGES = (
    (r"invalid literal for int|could not convert string to float", NOT_A_NUMBER),
    (r"^MultiValueDictKeyError", MISSING_KEY),
    (r"does not match format|Invalid isoformat", WRONG_FORM),
)
_NOT_ABOUT_NUMBERS = re.compile(r"isoformat|\b(date|time|uuid|json)", re.I)


class _Blame(NamedTuple):
    harm: int = 0  # 2 for a hostile value, 1 for one that the code compares with
    is_as_sent: bool = False
    step: int = 0
    label: str = ""
    address: Address = ()


def describe(sighting: Sighting, found: Finding, case: Case, suspects: list[Entry]) -> Finding:
    """`found` with its case, and with the cause among `suspects` that is still in that case."""
    if len(case.steps) == 2 and case.steps[0] == case.steps[1]:
        return replace(found, case=case, cause=DUPLICATE)
    blame = _blame(sighting, case, suspects)
    # Text can grow long by way of a comparison or a mutation, which leave no such label.
    if blame.harm < 2 and (long := _steps_with_long_text(case)):
        return replace(found, case=case, cause=LONG_TEXT, trigger=long[-1])
    telling = (cause for pattern, cause in _TELLING_MESSAGES if re.search(pattern, found.summary))
    told, label = next(telling, ""), blame.label
    if not blame.harm:
        return replace(found, case=case, cause=told)
    if label == NOT_A_NUMBER and _NOT_ABOUT_NUMBERS.search(found.summary):
        label = WRONG_FORM
    return replace(found, case=case, cause=label or told, trigger=blame.step)


def with_plain_word(sighting: Sighting, case: Case, suspects: list[Entry]) -> Case | None:
    """The case with a word in place of its odd value. If that fails too, the oddity is no cause."""
    blame = _blame(sighting, case, suspects)
    if blame.label not in (*ODD_TEXTS, HUGE_INTEGER):
        return None
    return with_value(case, blame.step, blame.address, _PLAIN_WORD.render(0))


def _blame(sighting: Sighting, case: Case, suspects: list[Entry]) -> _Blame:
    best = _Blame()
    for entry in suspects:
        for cause in entry.causes:
            sent = lookup(parts_of(entry.step.inputs), cause.address)
            for number, step in enumerate(case.steps):
                kept = lookup(parts_of(step.inputs), cause.address)
                same = repr(kept) == repr(sent)
                shrunk = type(kept) is type(sent) and len(suspects) <= len(sighting.scene)
                is_plain = isinstance(kept, Unique) and kept.recipe is _PLAIN_WORD
                if step.unit == entry.step.unit and (same or shrunk or is_plain):
                    harm = {ORDINARY: 0, RECORDED: 0, COMPARED: 1}.get(cause.label, 2)
                    label = "" if is_plain else cause.label
                    blame = _Blame(harm, same and kept is not MISSING, number, label, cause.address)
                    best = max(best, blame, key=lambda each: each[:4])
    return best


def _steps_with_long_text(case: Case) -> list[int]:
    return [
        number
        for number, step in enumerate(case.steps)
        for _, value in fields(parts_of(step.inputs))
        if isinstance(value, str) and len(value) >= _LONG_TEXT_CHARS
    ]
