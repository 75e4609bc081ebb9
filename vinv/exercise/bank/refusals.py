"""Who is kept out of each banked step, so that a lost login or ownership check shows."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from vinv.exercise.bank.batch import TIMEOUT_S, start_over
from vinv.exercise.runner import Runner
from vinv.exercise.wire import Reply
from vinv.messages.bank import Refusal
from vinv.messages.case import (
    ADMIN,
    ANONYMOUS,
    FROM_IDENTITY,
    FROM_STEP,
    OTHER_USER,
    USER,
    Case,
    Step,
)

MAX_SECONDS = 5.0
_STRANGERS = {USER: OTHER_USER, OTHER_USER: USER}


class Knock(NamedTuple):
    """An outsider's try at a step, and the answer that the step's own identity then got."""

    case: Case
    step: int
    identity: str
    theirs: Reply
    own: Reply


def find_refusals(
    runner: Runner, cases: Sequence[Case], source: str, seconds: float = MAX_SECONDS
) -> tuple[Refusal, ...]:
    """A refusal counts only if the step then works for its own identity: a 404 may be either."""
    return tuple(
        Refusal(case, index, identity, theirs.status, source)
        for case, index, identity, theirs, own in try_outsiders(runner, cases, seconds)
        if own.normal and is_refusal(theirs)
    )


def is_refusal(reply: Reply) -> bool:
    return reply.denied or reply.status == 404


def try_outsiders(runner: Runner, cases: Sequence[Case], seconds: float = math.inf) -> list[Knock]:
    """Each outsider tries each unit once."""
    tried: set[tuple[str, str]] = set()

    def untried(case: Case, index: int) -> list[str]:
        step = case.steps[index]
        names = [name for name in _outsiders(step) if name in runner.identities]
        fresh = [name for name in names if (step.unit, name) not in tried]
        tried.update((step.unit, name) for name in fresh)
        return fresh

    if all(step.identity == ANONYMOUS for case in cases for step in case.steps):
        return []
    return list(_knock(runner, cases, untried, seconds))


def try_again(
    runner: Runner, cases: Sequence[Case], refusals: Sequence[Refusal]
) -> dict[Refusal, Reply]:
    """What each outsider is answered today. `cases` is the batch that the refusals came from."""
    known = {(each.case, each.index, each.identity): each for each in refusals}

    def refused(case: Case, index: int) -> list[str]:
        return [each.identity for each in refusals if (each.case, each.index) == (case, index)]

    knocks = _knock(runner, cases, refused)
    return {known[case, index, identity]: theirs for case, index, identity, theirs, _ in knocks}


def as_outsider(refusal: Refusal) -> Case:
    *before, last = refusal.case.steps[: refusal.index + 1]
    return Case((*before, replace(last, identity=refusal.identity)))


def _outsiders(step: Step) -> Iterator[str]:
    if step.identity != ANONYMOUS:
        yield ANONYMOUS
    sent = step.inputs.to_text()
    if step.identity == ADMIN:
        yield USER
    elif step.identity in _STRANGERS and (FROM_STEP in sent or FROM_IDENTITY in sent):
        yield _STRANGERS[step.identity]


def _knock(
    runner: Runner,
    cases: Sequence[Case],
    outsiders: Callable[[Case, int], Iterable[str]],
    seconds: float = math.inf,
) -> Iterator[Knock]:
    """Plays the cases in a fresh world, with outsiders trying each step just before its turn."""
    runner.reset()
    deadline = time.monotonic() + seconds
    so_far: dict[Case, list[Reply]] = {}
    for case in cases:
        if time.monotonic() > deadline:
            return
        replies = so_far[case] = []
        for index, step in enumerate(case.steps):
            theirs = {
                name: runner.aside(replace(step, identity=name), replies, TIMEOUT_S)
                for name in outsiders(case, index)
            }
            replies.append(own := runner.step(step, replies, TIMEOUT_S))
            if any(each.is_cut_off for each in (own, *theirs.values())):
                runner.revive()
            for name, reply in theirs.items():
                yield Knock(case, index, name, reply, own)
        if any(reply.outcome == "timeout" for reply in replies):
            start_over(runner, so_far)
