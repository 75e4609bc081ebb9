"""The judge of a finding that requests reproduce."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from vinv.episodes.acceptance.checks import Acceptance
from vinv.episodes.acceptance.deriving import derive
from vinv.episodes.acceptance.gate import NAME, judge_acceptance
from vinv.episodes.acceptance.written import cases_in, failing_twice
from vinv.episodes.judge import Demands, Hearing
from vinv.episodes.serving import traced
from vinv.episodes.vault import fetch, keep
from vinv.exercise.bank.written import FILE_NAME, WrittenCase
from vinv.ledger.ledger_reader import read_memory
from vinv.messages.case import Case
from vinv.messages.episode import Charge
from vinv.messages.finding import Finding
from vinv.messages.verdict import Gate
from vinv.verify.sides import Side, Sides

CASES = "acceptance.json"
_TASK = f"""\
Fix the defect below at its cause. vinv will then repeat the reproduction, with variants of it that
you are not shown and with valid requests whose answers must stay as they are. Input that is
invalid may be refused with a 4xx status. A success must carry the endpoint's usual body: an empty
one is no fix. You may add tests, or cases to {FILE_NAME}."""


class RequestJudge:
    def prepare(self, hearing: Hearing) -> Charge:
        finding, docket = hearing.finding, hearing.docket
        bank = read_memory(hearing.workspace, finding.service).bank
        banked = [each.case for each in bank.cases]
        acceptance = derive_on(hearing.sides().base, finding, banked, docket.seed, hearing.pulse)
        keep(hearing.vault / CASES, acceptance)
        return Charge(_TASK)

    def demands(self, hearing: Hearing) -> Demands:
        finding, acceptance = hearing.finding, fetch(hearing.vault / CASES, Acceptance)
        return Demands(
            {NAME: partial(_gate, hearing, acceptance)},
            {finding.service: tuple(check.case for check in acceptance.of("reproduction"))},
            keep_values=finding.kind != "contract-violation",
            mutable=True,
        )


def derive_on(
    base: Side,
    finding: Finding,
    banked: Sequence[Case] = (),
    seed: int = 0,
    pulse: Callable[[], None] = lambda: None,
) -> Acceptance:
    with traced(base, finding.service) as world:
        return derive(world, finding, banked, seed, pulse)


def acceptance_gate(
    candidate: Side,
    finding: Finding,
    acceptance: Acceptance,
    written: Sequence[WrittenCase] = (),
    pulse: Callable[[], None] = lambda: None,
) -> Gate:
    with traced(candidate, finding.service) as world:
        return judge_acceptance(world, finding, acceptance, written, pulse)


def _gate(hearing: Hearing, acceptance: Acceptance, sides: Sides) -> Gate:
    finding, service = hearing.finding, hearing.finding.service
    old = cases_in([sides.base.folder], service)
    added = [case for case in cases_in([sides.candidate.folder], service) if case not in old]
    counted = []
    if added:
        with traced(sides.base, service) as world:
            counted = failing_twice(world, finding, added, hearing.pulse)
    written = [*cases_in(hearing.docket.disputed, service), *counted]
    gate = acceptance_gate(sides.candidate, finding, acceptance, written, hearing.pulse)
    discarded = (
        f"The added case {case.name!r} does not fail on the old code, so it was not counted."
        for case in added
        if case not in counted
    )
    return replace(gate, notes=(*gate.notes, *discarded))
