"""Answers that end a crash and may not mend it. Most could be meant, so they are only doubts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from vinv.episodes.acceptance.checks import Check, asked_keys
from vinv.episodes.acceptance.values import is_mild
from vinv.exercise.inputs.draft import as_number
from vinv.exercise.inputs.hostile import UNKNOWN_ID
from vinv.exercise.wire import Reply
from vinv.exercise.wire.request import SAFE_METHODS
from vinv.messages.case import Step
from vinv.messages.finding import Finding

_NO_SUCH_RECORD = re.compile(r"DoesNotExist|NoResultFound")
_DUPLICATE = re.compile(r"unique|duplicate", re.IGNORECASE)
_BAD_INPUT = (400, 422)


class _Seen(NamedTuple):
    """The last step of a case that failed on the old code, and its answer now."""

    finding: Finding
    check: Check
    step: Step
    reply: Reply

    @property
    def succeeds(self) -> bool:
        return 200 <= self.reply.status < 300

    @property
    def record(self) -> dict[str, object]:
        return dict(self.reply.json) if isinstance(self.reply.json, dict) else {}


def evasion(finding: Finding, check: Check, reply: Reply) -> str:
    """Empty if the answer shows none."""
    seen = _Seen(finding, check, check.case.steps[-1], reply)
    signs = (_made_up_record, _duplicate, _unread_input, _unknown_choice, _null_as_text, _blame)
    told = next((text for sign in signs for text in sign(seen)), "")
    return told and f"{seen.step.unit} {told}"


def _made_up_record(seen: _Seen) -> Iterator[str]:
    finding = seen.finding
    is_missing = finding.cause == UNKNOWN_ID or _NO_SUCH_RECORD.search(finding.exception or "")
    names_one = seen.step.method in SAFE_METHODS and seen.step.path.rstrip("/").endswith("}")
    if is_missing and names_one and seen.succeeds and seen.record.get("id") is not None:
        yield "now answers with a record, for an id that did not exist; a 404 would be a fix"


def _duplicate(seen: _Seen) -> Iterator[str]:
    if seen.reply.status == 201 and _DUPLICATE.search(seen.finding.summary):
        yield (
            "answers 201 Created to a duplicate, so it may have overwritten or doubled a record; "
            "refuse it with 409, or answer 200 with the record that exists"
        )


def _unread_input(seen: _Seen) -> Iterator[str]:
    unread = {*seen.check.asked} - {*asked_keys(seen.reply)}
    for name in sorted(name for name in seen.step.inputs.query if f"query {name}" in unread):
        if seen.succeeds:
            yield f"no longer reads `{name}`, so callers who send it may be ignored"


def _unknown_choice(seen: _Seen) -> Iterator[str]:
    inputs = seen.step.inputs
    body = inputs.body if isinstance(inputs.body, dict) else {}
    for name, value in (inputs.query | body).items():
        is_the_key = seen.finding.summary == f"KeyError: {value!r}"
        if is_the_key and seen.check.role == "reproduction" and seen.succeeds:
            yield (
                f"now takes a `{name}` that its table lacks, and vinv cannot tell whether the "
                "answer is right; a 4xx would be a fix"
            )


def _null_as_text(seen: _Seen) -> Iterator[str]:
    body = seen.step.inputs.body
    for name, value in body.items() if isinstance(body, dict) else ():
        if value is None and str(seen.record.get(name) or "").lower() == "none":
            yield f"turns a null `{name}` into the word None"


def _blame(seen: _Seen) -> Iterator[str]:
    """A plain read of a record by its number has no input to find fault with."""
    inputs = seen.step.inputs
    is_by_id = bool(inputs.path) and all(
        isinstance(value, dict) or (as_number(value) is not None and is_mild(value))
        for value in inputs.path.values()
    )
    has_other_input = inputs.query or inputs.headers or asked_keys(seen.reply)
    is_plain_read = seen.step.method in SAFE_METHODS and is_by_id and not has_other_input
    if is_plain_read and seen.check.role == "reproduction" and seen.reply.status in _BAD_INPUT:
        yield (
            f"answers {seen.reply.status} to an ordinary read, which blames the caller; "
            "answer it, or say with 404 or 409 what is missing"
        )
