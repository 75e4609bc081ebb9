"""A task is valid if its solution passes, doing nothing fails, and the base agent fails."""

from collections.abc import Callable, Iterable, Sequence

from vinv.deficits.running.trial import Player, Runner, Trial
from vinv.deficits.tasks.audit import audit
from vinv.deficits.tasks.config import Task
from vinv.messages.agent import AgentChoice
from vinv.messages.deficits import Check, Proof
from vinv.messages.errors import VinvError


def prove(
    tasks: Sequence[Task], runner: Runner, base: AgentChoice | None, say: Callable[[str], None]
) -> list[Proof]:
    for task in tasks:
        if not (task.folder / "solution/solve.sh").is_file():
            raise VinvError(f"{task.name} has no solution/solve.sh.", "A proof needs a solution.")
    stages: list[tuple[str, Player]] = [("oracle passes", "oracle"), ("doing nothing fails", "nop")]
    if base:
        runner.check(base)
        stages.append(("base agent fails", base))
    checks = {task.name: list(filter(None, [audit(task)])) for task in tasks}
    for name, player in stages:
        # A model is not paid to play a task that is already known to be broken.
        standing = [task for task in tasks if player != base or all_passed(checks[task.name])]
        if standing:
            say(f"Checking that {name}")
            for trial in runner.play(standing, player):
                checks[trial.task].append(_check(name, player, trial))
    missed = tuple(runner.not_reproduced)
    return [
        Proof(str(task.folder), all_passed(made), runner.name, tuple(made), missed)
        for task, made in zip(tasks, checks.values(), strict=True)
    ]


def all_passed(checks: Iterable[Check]) -> bool | None:
    return all_true(check.passed for check in checks)


def all_true(answers: Iterable[bool | None]) -> bool | None:
    """None if one is unknown and none is false."""
    seen = set(answers)
    return False if False in seen else None if None in seen else True


def _check(name: str, player: Player, trial: Trial) -> Check:
    if trial.reward is None:
        return Check(name, None, trial.detail)
    if player == "nop" and trial.tests_passed:
        return Check(name, False, "the tests pass with no change at all")
    detail = f"reward {trial.reward:g}. {trial.detail}".strip()
    return Check(name, trial.won == (player == "oracle"), detail)
