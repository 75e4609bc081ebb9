"""Runs cases in order in one fresh world. Doing so twice gives the same answers."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from vinv.exercise.bank.baseline import Sieve, observe
from vinv.exercise.runner import Runner
from vinv.exercise.wire import Reply
from vinv.messages.bank import Baseline
from vinv.messages.case import Case

TIMEOUT_S = 15.0
_SPIN_S = 0.03


@dataclass
class Played:
    replies: list[Reply]
    observed: list[Baseline]
    sieve: Sieve

    @property
    def arms(self) -> set[int]:
        return {arm for reply in self.replies if reply.feedback for arm in reply.feedback.arms}


def play(runner: Runner, cases: Sequence[Case]) -> list[Played]:
    return list(play_while(runner, cases, lambda case: True).values())


def play_while(
    runner: Runner, cases: Sequence[Case], has_time_for: Callable[[Case], bool]
) -> dict[Case, Played]:
    runner.reset()
    slowdown = machine_slowdown()
    sent = sent_text(cases)
    results: dict[Case, Played] = {}
    for case in filter(has_time_for, cases):
        replies = runner.run(case, TIMEOUT_S)
        sieve = sieve_for(runner, sent)
        results[case] = Played(replies, [observe(each, sieve, slowdown) for each in replies], sieve)
        if any(reply.outcome == "timeout" for reply in replies):
            start_over(runner, {each: played.replies for each, played in results.items()})
        elif any(reply.is_cut_off for reply in replies):
            runner.revive()
    return results


def start_over(runner: Runner, so_far: Mapping[Case, Sequence[Reply]]) -> None:
    """A hung request may hold up all later ones. A new app gets the steps that were answered."""
    if not runner.resettable:
        runner.revive()
        return
    runner.reset()
    for case, replies in so_far.items():
        answered = list(takewhile(lambda r: r.outcome != "timeout" and not r.is_cut_off, replies))
        runner.run(Case(case.steps[: len(answered)]), TIMEOUT_S)


def sent_text(cases: Sequence[Case]) -> str:
    return " ".join(step.inputs.to_text() for case in cases for step in case.steps)


def sieve_for(runner: Runner, sent: str) -> Sieve:
    names = [each.username for each in runner.courier.access.credentials if len(each.username) > 5]

    def redact(text: str) -> str:
        for name in names:
            text = text.replace(name, "<account>")
        return runner.redact(text)

    return Sieve(redact, sent, time.time())


def machine_slowdown() -> float:
    """Wall time over CPU time for a short spin: about 1 on an idle machine."""
    wall, cpu = time.perf_counter(), time.thread_time()
    while (spent := time.thread_time() - cpu) < _SPIN_S:
        pass
    return max(1.0, (time.perf_counter() - wall) / spent)
