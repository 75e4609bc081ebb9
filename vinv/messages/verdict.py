"""The judgment of a change."""

from collections.abc import Sequence
from typing import Literal

from vinv.messages.base import Message, Record
from vinv.messages.finding import Finding

Outcome = Literal["passed", "failed", "not-applicable", "not-run"]
Ruling = Literal["verified", "rejected", "inconclusive"]

GATES = ("parse", "audit", "start", "replay", "explore", "tests")


class Objection(Record):
    """One reason to reject a change."""

    name: str  # what the user accepts it by, such as "route:GET /items"; empty if nobody can
    detail: str
    file: str | None = None
    line: int | None = None
    reproduce: str = ""


class Gate(Record):
    name: str
    outcome: Outcome
    detail: str = ""
    objections: tuple[Objection, ...] = ()
    accepted: tuple[Objection, ...] = ()  # those that the user has called deliberate
    notes: tuple[str, ...] = ()  # worth reading, and no reason to reject: changed values, for one


class Line(Record):
    file: str
    line: int


class Verdict(Record):
    verdict: Ruling
    isolation: str = "none"
    gates: tuple[Gate, ...] = ()
    unexecuted: tuple[Line, ...] = ()  # changed statements that never ran
    changed: tuple[str, ...] = ()  # files
    findings: tuple[Finding, ...] = ()  # the defects that the base lacks
    base: str = ""  # the commit, where the base is one
    seconds: float = 0.0
    schema: int = 1


def ruling_of(gates: Sequence[Gate]) -> Ruling:
    """Only a full set of gates, each passed or not applicable, verifies."""
    outcomes = {gate.outcome for gate in gates}
    if "failed" in outcomes:
        return "rejected"
    is_whole = {gate.name for gate in gates}.issuperset(GATES)
    return "verified" if is_whole and "not-run" not in outcomes else "inconclusive"


class Verify(Message):
    """The verifier's job: judge the working tree against a commit."""

    commit: str
    budget_s: float | None = None  # None for the settings' budget
    seed: int | None = None
