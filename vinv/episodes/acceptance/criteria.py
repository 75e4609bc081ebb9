"""What counts as getting one acceptance case right. No complaint quotes a hidden case's values."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from vinv.episodes.acceptance.checks import Check, Outcome
from vinv.episodes.acceptance.evasions import evasion
from vinv.exercise.bank.compare import changes
from vinv.exercise.inputs.draft import as_number
from vinv.exercise.judge.rules import is_blocked
from vinv.exercise.wire import Reply
from vinv.messages.bank import Baseline
from vinv.messages.finding import Finding


class Complaint(NamedTuple):
    text: str
    certain: bool = True  # else the case could not be judged


def still_broken(
    finding: Finding, check: Check, now: Outcome, neighbours: Sequence[Check]
) -> Complaint | None:
    """For a case that failed on the old code. A refusal will do, at any step."""
    for found in now.trial.defects.values():
        if found.id not in check.other_defects:
            told = found.summary if check.role == "reproduction" else found.exception or found.kind
            where = f" at {found.file}:{found.line}" if found.file else ""
            return Complaint(f"{found.unit} fails: {told}{where}")
    last = len(check.case.steps) - 1
    for number, reply in enumerate(now.trial.replies):
        unit, before = check.case.steps[number].unit, check.baselines[number]
        fault = reply.feedback and reply.feedback.fault
        if fault and fault.unhandled and reply.status != before.status:
            return Complaint(f"{unit} answers {reply.status}, yet still raises {fault.exception}")
        if number < last and reply.status == before.status:
            continue
        if complaint := _not_an_answer(unit, reply):
            return complaint
        if number < last:
            return None
    if len(now.observed) <= last:
        return Complaint("the case did not run to its end", certain=False)
    if finding.kind == "contract-violation":
        return _loses_values(finding, check.baselines[last], now.observed[last])
    if told := evasion(finding, check, now.trial.replies[last]):
        return Complaint(told, certain=False)
    alike = [each for each in neighbours if each.case.steps[-1].unit == finding.unit]
    return _is_hollow(finding.unit, now, alike)


def answers_differently(check: Check, now: Outcome) -> Complaint | None:
    """For a valid neighbour."""
    for step, before, reply, observed in zip(
        check.case.steps, check.baselines, now.trial.replies, now.observed, strict=False
    ):
        if reply.status == 429 or reply.outcome == "not-sent":
            return Complaint(f"{step.unit} was not answered", certain=False)
        for change in changes(before, observed, same_code=False, period=(0, 0)):
            if change.direction == "degraded":
                told = change.detail
                if change.kind == "behavior":
                    told = re.sub(r" (was|had) .*", " changed", told)
                return Complaint(f"a valid request to {step.unit}: {told}")
    if found := next(iter(now.trial.defects.values()), None):
        return Complaint(f"a valid request to {found.unit} fails: {found.exception or found.kind}")
    return None


def _not_an_answer(unit: str, reply: Reply) -> Complaint | None:
    if reply.outcome == "not-sent" or reply.status == 429:
        return Complaint(f"{unit} could not be sent", certain=False)
    if reply.status >= 500 and is_blocked(reply):
        return Complaint(f"{unit} needs a connection that containment refuses", certain=False)
    if reply.outcome != "answered":
        return Complaint(f"{unit} gives no answer")
    if reply.status >= 500:
        return Complaint(f"{unit} answers {reply.status}, which is still a server error")
    if reply.denied and reply.status != 403:
        return Complaint(f"{unit} now asks for a login, so the case is untested", certain=False)
    return None


def _is_hollow(unit: str, now: Outcome, neighbours: Sequence[Check]) -> Complaint | None:
    """A success must look like the endpoint's other successes."""
    answer = now.observed[-1]
    if not 200 <= answer.status < 300:
        return None
    if neighbours:
        is_empty = now.blank and not any(check.blank for check in neighbours)
    else:
        is_empty = now.blank and answer.status != 204
    if is_empty:
        return Complaint(f"{unit} answers {answer.status} with an empty body, which is no fix")
    usual = [check.baselines[-1] for check in neighbours if "" in check.baselines[-1].types]
    if usual and not now.blank and not any(_is_shaped_like(each, answer) for each in usual):
        return Complaint(
            f"{unit} answers {answer.status} with a body unlike its other answers; "
            "refuse bad input with a 4xx status"
        )
    return None


def _is_shaped_like(usual: Baseline, answer: Baseline) -> bool:
    if usual.types[""] != answer.types.get(""):
        return False
    members = {place for place in usual.types if place.count("/") == 1} - {"/*"}
    kept = members & answer.types.keys()
    only_nulls = len(kept) > 1 and all(answer.types[place] == ("null",) for place in kept)
    return 2 * len(kept) >= len(members) and not only_nulls


def _loses_values(finding: Finding, before: Baseline, now: Baseline) -> Complaint | None:
    """A wrong value is fixed in place: the rest of the answer stays."""
    if not now.earned:
        if finding.trigger is not None and 400 <= now.status < 500:
            return None
        return Complaint(f"{finding.unit} answered {before.status}, now {now.status}")
    breached = "".join(f"/{key}" for key in finding.breach.keys) if finding.breach else None
    lost = set()
    for place, value in before.values.items():
        outline = re.sub(r"/\d+(?=/|$)", "/*", place)
        # The wrong value must change its form. It may not vanish, nor a whole number be another.
        is_wrong = breached in now.types and f"{outline}/".startswith(f"{breached}/")
        is_free = is_wrong and not re.fullmatch(r'"?-?\d+(\.0+)?"?', value)
        if not (is_free or value == "null" or _is_same_value(value, now.values.get(place))):
            lost.add(outline)
    # Where the breach has no recorded place, one field is taken to be it.
    if len(lost) > (breached is None) or (lost and not now.values):
        return Complaint(f"{finding.unit} no longer gives its values at {', '.join(sorted(lost))}")
    return None


def _is_same_value(before: str, now: str | None) -> bool:
    """Whatever its type: 5 and "5" are the same."""
    if now is None or before.startswith("#") or now.startswith("#"):
        return before == now
    old, new = json.loads(before), json.loads(now)
    return old == new or (as_number(old) is not None and as_number(old) == as_number(new))
