"""The verifier's jobs for episodes. They keep no cursor: after a crash they begin again."""

from collections.abc import Callable
from pathlib import Path

from vinv.actors.assignment import Assignment
from vinv.actors.names import LEDGER
from vinv.episodes import judging
from vinv.episodes.judge import Hearing
from vinv.messages.codec import to_json
from vinv.messages.episode import Challenge, EpisodeOrder, JudgePatch, Mutate, Prepare
from vinv.messages.exploration import Progress
from vinv.messages.jobs import Append
from vinv.verify.terms import Terms


def hear(assignment: Assignment, order: EpisodeOrder, terms: Terms) -> object:
    pulses: dict[str, Callable[[], None]] = {}

    def pulse(phase: str) -> None:
        if phase not in pulses:
            pulses[phase] = assignment.pulse(Progress(order.docket.finding.id, phase))
        pulses[phase]()

    def hearing(phase: str) -> Hearing:
        pulse(phase)
        return Hearing(
            assignment.workspace,
            order.docket,
            lambda note: assignment.say(note=note),
            lambda: pulse(phase),
            lambda journal, document: assignment.tell(LEDGER, Append(journal, to_json(document))),
        )

    match order:
        case Prepare():
            return judging.prepare(hearing("deriving acceptance cases"))
        case JudgePatch():
            return judging.judge_patch(hearing("judging"), Path(order.candidate), terms, pulse)
        case Mutate():
            candidate = Path(order.candidate)
            return judging.smoke_test(hearing("mutants"), candidate, order.lines, order.mutants)
        case Challenge():
            return judging.challenge(hearing("trying the counterexamples"))
