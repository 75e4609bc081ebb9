"""The part of an episode that runs the user's code. Every call blocks."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from vinv.episodes import proposal
from vinv.episodes.acceptance.written import cases_in, failing_twice
from vinv.episodes.judge import Hearing
from vinv.episodes.judges import judge_for
from vinv.episodes.mutation import mutants
from vinv.episodes.serving import traced
from vinv.messages.episode import CANNOT_START, Charge, Mutation
from vinv.messages.errors import VinvError
from vinv.messages.verdict import Gate, Verdict
from vinv.verify.engine import ExtraGate, Terms, judge
from vinv.verify.sides import Sides


def prepare(hearing: Hearing) -> Charge:
    if hearing.finding.kind == CANNOT_START:
        return proposal.charge()
    return judge_for(hearing.finding).prepare(hearing)


def judge_patch(
    hearing: Hearing, candidate: Path, usual: Terms, on_phase: Callable[[str], None]
) -> Verdict:
    if hearing.finding.kind == CANNOT_START:
        return proposal.verdict(hearing, candidate)
    demands = judge_for(hearing.finding).demands(hearing)
    cases = {
        service: (*demands.cases.get(service, ()), *usual.cases.get(service, ()))
        for service in {*demands.cases, *usual.cases}
    }
    terms = dataclasses.replace(usual, cases=cases, keep_values=demands.keep_values)
    extra = [ExtraGate(name, check) for name, check in demands.gates.items()]
    return judge(hearing.sides(candidate), terms, extra=extra, pulse=on_phase)


def smoke_test(
    hearing: Hearing, candidate: Path, lines: Mapping[str, Sequence[int]], most: int
) -> Mutation:
    """Edits `candidate`, which is therefore never judged again."""
    demands = judge_for(hearing.finding).demands(hearing)
    chosen = mutants(candidate, lines, most, hearing.docket.seed) if demands.mutable else []
    sides, survivors = hearing.sides(candidate), []
    for mutant in chosen:
        hearing.pulse()
        file = candidate / mutant.file
        original = file.read_bytes()
        file.write_bytes(mutant.source)
        if all(_passes(gate, sides) for gate in demands.gates.values()):
            survivors.append(str(mutant))
        file.write_bytes(original)
    return Mutation(len(chosen), tuple(survivors))


def challenge(hearing: Hearing) -> tuple[str, ...]:
    """The names of the user's counterexamples, if the base fails each of them twice."""
    finding = hearing.finding
    cases = cases_in(hearing.docket.disputed, finding.service)
    if not cases:
        raise VinvError(
            f"The file has no case for {finding.service}.", "docs/regression.md shows its format."
        )
    with traced(hearing.sides().base, finding.service) as world:
        failing = failing_twice(world, finding, cases, hearing.pulse)
    if passing := [case.name for case in cases if case not in failing]:
        raise VinvError(
            f"{passing[0]!r} does not fail twice on today's code, so it is no counterexample.",
            "Give it the `status` or `expect` that you want to see, or leave it out.",
        )
    return tuple(case.name for case in cases)


def _passes(gate: Callable[[Sides], Gate], sides: Sides) -> bool:
    try:
        return gate(sides).outcome == "passed"
    except VinvError:  # the mutant would not start
        return False
