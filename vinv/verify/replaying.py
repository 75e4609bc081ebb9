"""Gate 4: the same cases on both sides, with the base's answers of today as the baselines."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from vinv.exercise.bank.baseline import agreed
from vinv.exercise.bank.batch import TIMEOUT_S, Played, play
from vinv.exercise.bank.build import MAX_CASES, harm
from vinv.exercise.bank.compare import Change, changes
from vinv.exercise.bank.refusals import as_outsider, is_refusal, try_outsiders
from vinv.exercise.bank.regress import unmet_expectations
from vinv.exercise.bank.written import WrittenCase
from vinv.exercise.catalog.model import outline
from vinv.exercise.judge.rules import is_blocked, real_fault
from vinv.exercise.reproduce import shell_lines
from vinv.exercise.runner import Runner
from vinv.exercise.wire import Reply
from vinv.exercise.wire.request import SAFE_METHODS
from vinv.messages.bank import Baseline, Refusal
from vinv.messages.case import ANONYMOUS, FROM_STEP, Case, Step
from vinv.messages.verdict import Objection
from vinv.verify.crew import Crew
from vinv.verify.gates import Observations, counted, some

Batch = dict[Case, bool]  # in order; True for an ordinary case, which has to go on succeeding


@dataclass(frozen=True)
class Difference:
    """How one step's answer changed, in each of two runs."""

    case: Case
    index: int
    before: Baseline
    reply: Reply
    changes: tuple[Change, ...]
    after_divergence: bool  # an earlier write went differently, so the data may differ too

    @property
    def unit(self) -> str:
        return self.case.steps[self.index].unit

    @property
    def is_refusal(self) -> bool:
        """It is answered with another status, and without a fault."""
        reply = self.reply
        return reply.status != self.before.status and 0 < reply.status < 500


def batch_of(ordinary: Iterable[Case], odd: Iterable[Case]) -> Batch:
    """What may now be refused comes late, so that its absence changes little else."""
    cases = dict.fromkeys(ordinary, True)
    room = max(MAX_CASES - len(cases), MAX_CASES // 3)
    cases |= dict.fromkeys([case for case in dict.fromkeys(odd) if case not in cases][:room], False)
    order = sorted(cases, key=lambda case: (harm(case)[:2], not cases[case], harm(case)))
    return {case: cases[case] for case in order}


def differences(
    cases: Sequence[Case], old: Sequence[list[Played]], new: Sequence[list[Played]]
) -> Iterator[Difference]:
    """What differs in every one of the `new` runs from what the `old` runs agree on."""
    diverged = False
    for number, case in enumerate(cases):
        for index, step in enumerate(case.steps):
            before = agreed(old[0][number].observed[index], old[-1][number].observed[index])
            first, last = (_changes(before, run[number], index) for run in (new[0], new[-1]))
            reply = new[-1][number].replies[index]
            if steady := tuple(change for change in first if change in last):
                yield Difference(case, index, before, reply, steady, diverged)
            if before.status != reply.status:
                diverged |= step.method not in SAFE_METHODS and before.earned != reply.normal
                if before.earned != reply.normal:
                    break


def _changes(before: Baseline, played: Played, index: int) -> list[Change]:
    reply, now = played.replies[index], time.time()
    if 400 <= before.status < 500 and reply.status == 500 and real_fault(reply):
        return [Change("contract", "degraded", f"answered {before.status}, now 500")]
    return changes(before, played.observed[index], False, (now, now))


def unlike_untraced(
    cases: list[Case], traced: Runner, untraced: Runner, first: tuple[list[Played], list[Played]]
) -> list[Objection]:
    """For gate 3: code that behaves only while it is watched. `first` is a run of each."""

    def broken() -> dict[str, str]:
        return {
            each.unit: untraced.redact(change.detail)
            for each in differences(cases, watched, unwatched)
            for change in each.changes
            if _is_breach(change) and each.reply.status != 429
        }

    watched, unwatched = [first[0]], [first[1]]
    if broken():
        watched.append(play(traced, cases))
        unwatched.append(play(untraced, cases))
    return [
        Objection(f"untraced:{unit}", f"{unit} differs once there is no tracer: {detail}.")
        for unit, detail in broken().items()
    ]


class Replay:
    def __init__(self, crew: Crew, base: Runner, candidate: Runner, seen: Observations) -> None:
        self._crew, self._base, self._candidate, self._seen = crew, base, candidate, seen

    def compare_routes(self, old: Sequence[str], new: Sequence[str]) -> None:
        kept = {outline(unit) for unit in new}
        for unit in (unit for unit in old if outline(unit) not in kept):
            self._seen.objections.append(Objection(f"route:{unit}", f"{unit} is gone."))

    def compare_answers(
        self, batch: Batch, routes: Sequence[str], *, keep_values: bool
    ) -> list[Played]:
        """`routes` are the base's. Returns the candidate's answers."""
        cases = list(batch)
        old, new = ([run] for run in self._play(cases))
        # A fault that has gone can count against nothing, so it needs no second look.
        if any(0 < each.before.status < 500 for each in differences(cases, old, new)):
            for runs, run in zip((old, new), self._play(cases), strict=True):
                runs.append(run)
        lost = _succeeded(cases, old[0]) & _succeeded(cases, old[-1])
        compared = len(lost)
        if missed := [unit for unit in routes if unit not in lost]:
            self._seen.notes.append(f"No success on the base to compare with: {some(missed)}.")
        lost -= _succeeded(cases, new[0]) | _succeeded(cases, new[-1])
        for each in differences(cases, old, new):
            self._weigh(each, batch[each.case], each.unit in lost, keep_values)
        if compared:
            done = f"Replayed {counted(len(cases), 'case')} of {counted(compared, 'route')}."
            self._seen.checked.append(done)
        return new[0]

    def compare_access(self, cases: Sequence[Case]) -> None:
        """Whoever the base keeps out of a step must stay out, even if a crash kept them out."""
        first = self._let_in(cases)
        for each, status in (self._let_in(cases) if first else {}).items():
            if each not in first:
                continue
            unit = each.case.steps[each.index].unit
            how = "failed for" if each.status >= 500 else "refused"
            detail = f"{unit} {how} {each.identity} with {each.status}, and now answers {status}."
            if each.status >= 500 and each.identity == ANONYMOUS:
                self._seen.notes.append(detail)  # as a public page does that took a login as given
            else:
                self._object(f"access:{unit}", detail, as_outsider(each), each.index)

    def _let_in(self, cases: Sequence[Case]) -> dict[Refusal, int]:
        """Both sides get the same tries, since one that succeeds may change the data."""
        old, new = self._crew.both(
            lambda: try_outsiders(self._base, cases), lambda: try_outsiders(self._candidate, cases)
        )
        now = {(each.case, each.step, each.identity): each.theirs for each in new}
        return {
            Refusal(case, step, identity, theirs.status, ""): reply.status
            for case, step, identity, theirs, own in old
            if own.normal and (is_refusal(theirs) or theirs.status >= 500)
            if (reply := now.get((case, step, identity))) and reply.normal
            if theirs.status < 500 or _is_about_a_record(case.steps[step])
        }

    def check_written(self, written: WrittenCase) -> None:
        """The user's own case, as the base has it, unless the base fails it too."""
        if _unmet(self._candidate, written) and not _unmet(self._base, written):
            for index, detail in _unmet(self._candidate, written)[:1]:
                text = f'The case "{written.name}" fails: {detail}.'
                self._object(f"case:{written.name}", text, written.case, index)

    def _play(self, cases: list[Case]) -> tuple[list[Played], list[Played]]:
        return self._crew.both(
            lambda: play(self._base, cases), lambda: play(self._candidate, cases)
        )

    def _weigh(self, seen: Difference, ordinary: bool, lost: bool, keep_values: bool) -> None:
        reply, unit, step = seen.reply, seen.unit, seen.case.steps[seen.index]
        broken = list(filter(_is_breach, seen.changes))
        told = (
            f"{unit}: {'; '.join(c.detail for c in (broken or seen.changes)[:3])}{_fault(reply)}."
        )
        if reply.outcome == "not-sent" and step.identity != ANONYMOUS and "log in" in reply.detail:
            detail = f"{step.identity} can no longer log in."
            self._seen.objections.append(Objection(f"login:{step.identity}", detail))
        elif broken and (is_blocked(reply) or reply.status == 429):
            why = "its rate limit" if reply.status == 429 else "a connection that vinv refuses"
            self._seen.doubts.append(f"{unit} could not be replayed, because of {why}.")
        elif broken and not (lost or ordinary) and _may_be_refused(seen):
            if seen.is_refusal:
                self._seen.notes.append(f"{told} The input was an unusual one.")
        elif broken:
            self._object(f"route:{unit}", told, seen.case, seen.index)
        elif not seen.before.earned:
            if seen.before.status in (401, 403):
                self._object(f"access:{unit}", told, seen.case, seen.index)
            elif 400 <= seen.before.status < 500 and keep_values and not seen.after_divergence:
                self._object(f"value:{unit}", told, seen.case, seen.index)
            else:
                self._seen.notes.append(told)
        elif not seen.after_divergence:
            if keep_values and ordinary and any(c.kind == "behavior" for c in seen.changes):
                self._object(f"value:{unit}", told, seen.case, seen.index)
            else:
                self._seen.notes.append(self._candidate.redact(told))

    def _object(self, name: str, detail: str, case: Case, index: int) -> None:
        if all(each.name != name for each in self._seen.objections):
            lines = shell_lines(Case(case.steps[: index + 1]), self._candidate.login)
            self._seen.objections.append(
                Objection(name, self._candidate.redact(detail), reproduce=lines)
            )


def _is_about_a_record(step: Step) -> bool:
    return FROM_STEP in step.inputs.to_text()


def _is_breach(change: Change) -> bool:
    return (change.kind, change.direction) == ("contract", "degraded")


def _may_be_refused(seen: Difference) -> bool:
    """Stricter validation is how most crashes are mended. What rested on it is then not sent."""
    return (
        seen.is_refusal
        or seen.reply.outcome == "not-sent"
        or (seen.after_divergence and seen.reply.normal)
    )


def _succeeded(cases: Sequence[Case], run: list[Played]) -> set[str]:
    return {
        step.unit
        for case, played in zip(cases, run, strict=True)
        for step, reply in zip(case.steps, played.replies, strict=True)
        if reply.normal
    }


def _fault(reply: Reply) -> str:
    if reply.normal or (fault := real_fault(reply)) is None:
        return ""
    where = f" at {fault.frames[-1].file}:{fault.frames[-1].line}" if fault.frames else ""
    return f" ({fault.exception}{where})"


def _unmet(runner: Runner, written: WrittenCase) -> list[tuple[int, str]]:
    runner.reset()
    answers = zip(written.expectations, runner.run(written.case, TIMEOUT_S), strict=True)
    return [
        (index, change.detail)
        for index, (expected, reply) in enumerate(answers)
        for change in unmet_expectations(expected, reply)
    ]
