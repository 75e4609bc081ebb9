"""The judge of `vinv optimize`: the same answers, for measurably less."""

from dataclasses import dataclass

from vinv.episodes.judge import Demands, Hearing
from vinv.ledger.ledger_reader import read_journal
from vinv.messages.advice import Advice, Gain, GainOutcome, Measure
from vinv.messages.episode import Charge
from vinv.messages.errors import VinvError
from vinv.messages.profile import GAINS_JOURNAL, PROFILE_JOURNAL, Workload, workload_journal
from vinv.messages.report import Report
from vinv.messages.verdict import Gate, Objection, Outcome
from vinv.stats.paired import LEAST_GAIN, Comparison
from vinv.verify.sides import Side, Sides
from vinv.waste.driver import Driver, Refused
from vinv.waste.playbook import PLAYBOOK
from vinv.waste.trial import Trial, Version

ANSWERS_GATE, GAIN_GATE = "answers", "gain"
_VARYING_SHOWN = 10
_WHAT: dict[Measure, str] = {
    "time": "the time of a request",
    "time-under-load": "the time of a request among {clients} clients",
    "retained-memory": "the memory that a request leaves behind",
    "peak-memory": "the most memory that a request has in use",
}
_RULINGS: dict[GainOutcome, tuple[str, Outcome]] = {
    "proven": ("Proven", "passed"),
    "no-faster": ("No faster", "failed"),
    "too-noisy": ("Too noisy to tell", "not-run"),
}


class GainJudge:
    def prepare(self, hearing: Hearing) -> Charge:
        finding, case = hearing.finding, _Case.of(hearing)
        case.check_base(hearing.sides().base)
        task = (
            f"Cut {case.what} to {finding.unit} by at least {LEAST_GAIN:.0%}, by removing the "
            f"waste below. {PLAYBOOK[finding.kind]} Every answer must stay the same, byte for "
            "byte: on inputs that you are not shown, for every user, and after every write. vinv "
            "measures the old and the new code itself."
        )
        saving = f"Predicted saving: up to {case.advice.saving:,g} {case.advice.saving_unit}."
        return Charge(task, (("What was measured", "\n".join((*case.advice.evidence, saving))),))

    def demands(self, hearing: Hearing) -> Demands:
        case = _Case.of(hearing)
        trial = case.trial
        return Demands(
            {ANSWERS_GATE: case.same_answers, GAIN_GATE: case.gain},
            {trial.workload.service: (trial.target.case,)},
        )


@dataclass(frozen=True)
class _Case:
    hearing: Hearing
    advice: Advice
    trial: Trial

    @classmethod
    def of(cls, hearing: Hearing) -> "_Case":
        workspace, finding = hearing.workspace, hearing.finding
        assert finding.advice is not None
        profiled = [
            s.name for r in read_journal(workspace, PROFILE_JOURNAL, Report) for s in r.services
        ]
        for service in [finding.service] if finding.service else profiled:
            for workload in read_journal(workspace, workload_journal(service), Workload):
                for recipe in workload.recipes:
                    if recipe.unit == finding.unit and not recipe.destructive:
                        trial = Trial(
                            workspace, workload, recipe, hearing.docket.seed, hearing.pulse
                        )
                        return cls(hearing, finding.advice, trial)
        raise VinvError(
            f"vinv has no request that repeats {finding.unit}, so it could prove no gain.",
            "Only a route that `vinv profile` has measured can be optimized.",
        )

    @property
    def measure(self) -> Measure:
        return "peak-memory" if self.hearing.docket.memory else self.advice.measure

    @property
    def what(self) -> str:
        return _WHAT[self.measure].format(clients=self.advice.clients)

    def check_base(self, base: Side) -> None:
        """Before an agent is paid for a patch that could never be measured."""
        trial = self.trial
        with base.world(trial.workload.service) as world:
            world.start(lambda step: trial.pulse())
            with Driver(world, trial.workload, trial.pulse) as driver:
                driver.stock(range(1))
                try:
                    driver.send(trial.target)
                except Refused as refusal:
                    raise VinvError(refusal.problem, "Run `vinv profile` again.") from None

    def same_answers(self, sides: Sides) -> Gate:
        likeness = self.trial.likeness(*self._versions(sides))
        objections = tuple(
            Objection("", f"{each.unit} answers differently {each.occasion}: {each.field}.")
            for each in likeness.differences
        )
        varying = likeness.varying[:_VARYING_SHOWN]
        notes = tuple(f"Not compared, as it varies on the old code: {each}" for each in varying)
        if not objections:
            return Gate(ANSWERS_GATE, "passed", f"{likeness.answers} answers alike.", notes=notes)
        detail = f"Wrong: {objections[0].detail}"
        self._record("wrong", detail)
        return Gate(ANSWERS_GATE, "failed", detail, objections[1:], notes=notes)

    def gain(self, sides: Sides) -> Gate:
        try:
            result = self.trial.gain(*self._versions(sides), self.measure, self.advice.clients)
        except Refused as refusal:
            self._record("not-measured", refusal.problem)
            raise
        word, outcome = _RULINGS[result.ruling]
        unit = "ms" if self.measure.startswith("time") else "bytes"
        if unit == "bytes":
            word = word.replace("faster", "smaller")
        gain, predicted = result.gain, self._predicted
        detail = (
            f"{word}: {self.what} went from {_amount(result.before)} to {_amount(result.after)} "
            f"{unit}, a gain of {gain.estimate:.1%} (95% interval {gain.low:.1%} to "
            f"{gain.high:.1%}, {result.pairs} pairs; {LEAST_GAIN:.0%} is needed)."
        )
        detail += "" if predicted is None else f" Predicted: up to {predicted:.0%}."
        self._record(result.ruling, detail, result)
        return Gate(GAIN_GATE, outcome, detail)

    @property
    def _predicted(self) -> float | None:
        """A blocking call's share is of one request, which says little about many at once."""
        is_alike = self.measure == self.advice.measure
        return (
            self.advice.share if is_alike and self.hearing.finding.kind != "blocking-call" else None
        )

    def _versions(self, sides: Sides) -> tuple[Version, Version]:
        service, old, new = self.trial.workload.service, sides.base, sides.candidate
        return Version(old.plan(service), old.world), Version(new.plan(service), new.world)

    def _record(self, outcome: GainOutcome, detail: str, result: Comparison | None = None) -> None:
        finding = self.hearing.finding
        figures = (result.gain, result.before, result.after, result.pairs) if result else ()
        gain = Gain(
            finding.id, finding.unit, self.measure, outcome, detail, self._predicted, *figures
        )
        self.hearing.record(GAINS_JOURNAL, gain)


def _amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}"
