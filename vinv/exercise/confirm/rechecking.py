"""Whether an earlier finding's case still fails. `gone` needs the case to have really run."""

from msgspec.structs import replace

from vinv.exercise.judge.bench import Bench, Trial
from vinv.exercise.judge.rules import is_blocked
from vinv.exercise.wire import Reply
from vinv.messages.case import ANONYMOUS, Case, Step
from vinv.messages.exploration import ReplayResult
from vinv.messages.finding import Finding

EXPLORED_KINDS = ("server-error", "crash", "hang", "contract-violation")
VALUE_REFUSED = (400, 409, 413, 422)  # of the hostile value, which is a fix
SET_UP_REFUSED = (400, 404, 405, 415, 422)  # of a case's first step, which is none


def recheck(bench: Bench, finding: Finding, case: Case, hang_s: float) -> ReplayResult:
    """Runs the case in the world as it stands."""
    trial = bench.run(case, hang_s, finding.id)
    unproven = any(not each.answered and each.id != finding.id for each in trial.defects.values())
    if unproven and bench.runner.resettable:  # anyone can kill or freeze a process, once
        bench.reset()
        trial = bench.run(case, hang_s, finding.id)
    number, last = trial.step_of(finding.id), len(case.steps) - 1
    if number is not None:
        return ReplayResult("fails", trial.defects[number].summary, trial.defects[number])
    if today := trial.defects.get(last):
        if _is_edited_line(finding, today):
            bench.judge.aliases[today.id] = finding.id
            return ReplayResult("fails", today.summary, replace(today, id=finding.id))
        return ReplayResult("fails", f"It now fails in another way. {today.summary}", today)
    return _without_the_defect(bench, finding, case, trial)


def _is_edited_line(old: Finding, new: Finding) -> bool:
    """The same exception from the same function, whose old line is no longer there."""
    same = (old.kind, old.exception, old.symbol) == (new.kind, new.exception, new.symbol)
    return same and _failing_line(old) not in (line.text.strip() for line in new.excerpt)


def _failing_line(finding: Finding) -> str:
    return "".join(line.text for line in finding.excerpt if line.number == finding.line).strip()


def _without_the_defect(bench: Bench, finding: Finding, case: Case, trial: Trial) -> ReplayResult:
    for number, (step, reply) in enumerate(zip(case.steps, trial.replies, strict=False)):
        name = f"Step {number + 1}, {step.unit},"
        if broken := trial.defects.get(number):
            return ReplayResult("could-not-check", f"{name} fails first. {broken.summary}")
        if obstacle := _obstacle(step, reply):
            return ReplayResult("could-not-check", f"{name} did not run: {obstacle}.")
        is_last = number == len(case.steps) - 1
        if reply.status in VALUE_REFUSED and number == finding.trigger and not is_last:
            return ReplayResult("gone", f"{name} is now refused with {reply.status}.")
        if reply.status in SET_UP_REFUSED and number == 0 and not is_last:
            return ReplayResult(
                "could-not-check",
                f"{name} is refused with {reply.status}, so the rest is untested.",
            )
    if finding.kind == "contract-violation" and finding.unit in bench.judge.contracts.unreadable:
        return ReplayResult("could-not-check", "Its response schema can no longer be read.")
    if finding.repeats == "flaky" and _is_unchanged(bench, finding):
        return ReplayResult(
            "could-not-check", "It passed, but it is flaky and its code is as it was."
        )
    return ReplayResult("gone", f"{finding.unit} now answers {trial.replies[-1].status}.")


def _obstacle(step: Step, reply: Reply) -> str:
    if reply.outcome != "answered":
        return reply.detail
    if reply.status >= 500 and is_blocked(reply):
        return "it needs a connection that containment refuses"
    if reply.status in (429, 502, 503, 504):
        return f"the app is unavailable ({reply.status})"
    if reply.denied and reply.status != 403 and step.identity != ANONYMOUS:
        return f"{step.identity} was not let in"
    return ""


def _is_unchanged(bench: Bench, finding: Finding) -> bool:
    today = "\n".join(bench.judge.source.lines(finding.file)) if finding.file else ""
    return "\n".join(line.text for line in finding.excerpt) in today
