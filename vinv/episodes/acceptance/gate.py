"""Plays the acceptance cases on a patched version."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from vinv.episodes.acceptance.checks import Acceptance, Check, Outcome, play
from vinv.episodes.acceptance.criteria import Complaint, answers_differently, still_broken
from vinv.episodes.acceptance.nearby import is_plain
from vinv.episodes.acceptance.written import shortfall
from vinv.exercise.bank.written import WrittenCase
from vinv.exercise.judge.bench import Bench
from vinv.exercise.runner import Runner
from vinv.exercise.survey import survey
from vinv.exercise.target import Target
from vinv.messages.finding import Finding
from vinv.messages.settings import IgnoreSettings
from vinv.messages.verdict import Gate, Objection

NAME = "acceptance"
_MOST_SHOWN = 8  # values of an answer


def judge_acceptance(
    target: Target,
    finding: Finding,
    acceptance: Acceptance,
    written: Sequence[WrittenCase] = (),
    pulse: Callable[[], None] = lambda: None,
) -> Gate:
    with Runner(target, finding.login, pulse=pulse) as runner:
        catalog, bench = survey(runner, target.access, IgnoreSettings())
        sitting = _Sitting(bench, finding, acceptance)
        complaints = sitting.reproduction()
        if not any(each.certain for each in complaints):
            further = sitting.variants() + sitting.neighbours()
            complaints += [each for each in further if each.certain or not complaints]
        complaints += [Complaint(text) for case in written if (text := shortfall(runner, case))]
    if finding.kind == "contract-violation":
        operation = catalog.operations.get(finding.unit)
        if (
            not (operation and operation.responses)
            or finding.unit in bench.judge.contracts.unreadable
        ):
            complaints.append(Complaint(f"{finding.unit} no longer declares what it answers"))
    if not (complaints or sitting.works):
        told = f"no request to {finding.unit} succeeds, so a fix looks the same as refusing all"
        complaints.append(Complaint(told, certain=False))
    return _gate(acceptance, len(written), complaints, sitting.notes)


@dataclass
class _Sitting:
    bench: Bench
    finding: Finding
    acceptance: Acceptance
    works: bool = field(default=False, init=False)  # the endpoint has given a normal answer
    notes: list[str] = field(default_factory=list, init=False)

    def reproduction(self) -> list[Complaint]:
        """Twice, as on the old code."""
        (check,) = self.acceptance.of("reproduction")
        complaint = self._broken(check) or self._broken(check)
        return [complaint._replace(text=f"the reproduction: {complaint.text}")] if complaint else []

    def variants(self) -> list[Complaint]:
        failed = [(c, found) for c in self.acceptance.of("variant") if (found := self._broken(c))]
        complaints = []
        for complaint in dict.fromkeys(found for _, found in failed):
            checks = [check for check, found in failed if found == complaint]
            varied = ", ".join(sorted({check.field for check in checks} - {""}))
            text = f"{len(checks)} of the hidden variants: {complaint.text}"
            text += f" (they have other values of {varied})" if varied else ""
            complaints.append(complaint._replace(text=text))
        return complaints

    def neighbours(self) -> list[Complaint]:
        """The old code may have taken a guessed value of the wrong type, which a fix may refuse.

        So of one field's guesses, it is enough that those of one flavour keep their answers.
        """
        guesses: dict[str, dict[str, Complaint | None]] = {}
        for check in self.acceptance.of("neighbour"):
            flavours = guesses.setdefault(check.field, {})
            flavours[check.flavour] = flavours.get(check.flavour) or self._changed(check)
        complaints = (
            next(iter(flavours.values())) for flavours in guesses.values() if all(flavours.values())
        )
        return list(dict.fromkeys(filter(None, complaints)))

    def _broken(self, check: Check) -> Complaint | None:
        now = play(self.bench, check.case, self.finding.id)
        answers = zip(check.case.steps, now.observed, strict=False)
        self.works |= any(step.unit == self.finding.unit and seen.earned for step, seen in answers)
        if check.role == "reproduction" and is_plain(check.case):
            steps = zip(check.case.steps, check.baselines, now.observed, strict=False)
            self.notes += [
                f"{step.unit} now refuses the reproduction with {answer.status}. Its values look "
                "ordinary, and vinv cannot tell whether it should succeed instead."
                for step, before, answer in steps
                if answer.status != before.status and 400 <= answer.status < 500
            ][:1]
        if check.role == "reproduction" and self.finding.kind != "contract-violation":
            self.notes += _new_answer(check, now)
        return still_broken(self.finding, check, now, self.acceptance.of("neighbour"))

    def _changed(self, check: Check) -> Complaint | None:
        """A difference must show again after a reset."""
        for afresh in (False, True):
            now = play(self.bench, check.case, self.finding.id, afresh=afresh)
            if not (complaint := answers_differently(check, now)):
                self.works = True
                break
        return complaint


def _new_answer(check: Check, now: Outcome) -> Iterator[str]:
    """A crash left no answer to compare with, so only a person can tell a made-up one."""
    step, answer = check.case.steps[-1], now.observed[-1]
    if len(now.observed) < len(check.case.steps) or not answer.earned:
        return
    # A baseline has no secrets, and only digests of long or personal text.
    values = [f"{place} = {v}" for place, v in answer.values.items() if not v.startswith("#")]
    shown = f", with {', '.join(values[:_MOST_SHOWN])}" if values else ""
    yield (
        f"{step.unit} now answers the reproduction {answer.status}{shown}"
        f"{' and more' * (len(values) > _MOST_SHOWN)}. vinv cannot tell whether that is right."
    )


def _gate(
    acceptance: Acceptance, written: int, complaints: list[Complaint], notes: list[str]
) -> Gate:
    if objections := tuple(Objection("", each.text) for each in complaints if each.certain):
        return Gate(NAME, "failed", "The finding is not fixed.", objections)
    if complaints:
        return Gate(NAME, "not-run", "; ".join(each.text for each in complaints))
    variants, neighbours = (len(acceptance.of(role)) for role in ("variant", "neighbour"))
    detail = f"The reproduction passes. Hidden variants: {variants}; valid neighbours: {neighbours}"
    detail += f"; written cases: {written}." if written else "."
    unvaried = [] if variants else ["No other request broke the old code in the same way."]
    return Gate(NAME, "passed", detail, notes=(*notes[:1], *unvaried))
