"""The stored form of acceptance cases, and how one is played."""

from typing import Literal, NamedTuple

from vinv.exercise.bank.baseline import observe
from vinv.exercise.bank.batch import sent_text, sieve_for
from vinv.exercise.judge.bench import Bench, Trial
from vinv.exercise.wire import Reply
from vinv.messages.bank import Baseline
from vinv.messages.base import Record
from vinv.messages.case import Case
from vinv.messages.exploration import HANG_S

Role = Literal["reproduction", "variant", "neighbour"]


class Check(Record):
    role: Role
    case: Case
    baselines: tuple[Baseline, ...]  # what each step answered on the old code, twice
    field: str = ""
    flavour: str = ""
    blank: bool = False  # the last answer's body said nothing
    other_defects: tuple[str, ...] = ()  # met on the way on the old code, and not this fix's job
    asked: tuple[str, ...] = ()  # the inputs that the last step's handler read, on the old code


class Acceptance(Record):
    checks: tuple[Check, ...]
    version: int = 1

    def of(self, role: Role) -> list[Check]:
        return [check for check in self.checks if check.role == role]


class Outcome(NamedTuple):
    trial: Trial
    observed: list[Baseline]

    @property
    def blank(self) -> bool:
        return self.trial.replies[-1].body.strip() in (b"", b"{}", b"null", b'""')


def play(bench: Bench, case: Case, origin: str, *, afresh: bool = False) -> Outcome:
    """From the data as first prepared."""
    if afresh or not bench.clean:
        bench.reset()
    trial = bench.run(case, HANG_S, origin)
    sieve = sieve_for(bench.runner, sent_text([case]))
    return Outcome(trial, [observe(reply, sieve) for reply in trial.replies])


def asked_keys(reply: Reply) -> tuple[str, ...]:
    """Such as "query page"."""
    asked = reply.feedback.asked if reply.feedback else ()
    return tuple(f"{e.location} {e.key}" for e in asked if e.location in ("query", "form", "json"))
