"""Which arm to pull next: Thompson sampling, by reward for each second spent."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from vinv.messages.campaign import Arm, ArmRecord
from vinv.stats.bandit import Bandit

NEW_DEFECT, PROGRESS = 1.0, 0.4
SUBPROCESS_S = 0.05  # what starting one is charged, beyond the time that it takes
_USUAL_COST_S, _USUAL_PULLS = 0.2, 10
_LEAST_COST_S = 0.1  # or an arm that does nothing, quickly, would win every draw


@dataclass
class _Spending:
    pulls: int = 0
    cost_s: float = 0.0


class Dispatcher:
    """An arm's draw is multiplied by its target's, so that what one technique learns about a
    target helps the others. An arm that was never pulled is expected to cost what its technique
    does."""

    def __init__(
        self, rng: random.Random, earlier: Iterable[ArmRecord] = (), *, halve: bool = True
    ):
        """Evidence from an earlier run is halved, since the code may have changed."""
        self._arms: Bandit[Arm] = Bandit(rng)
        self._targets: Bandit[str] = Bandit(rng)
        self._spent: dict[Arm | tuple[str, str], _Spending] = defaultdict(_Spending)
        pooled: dict[str, tuple[float, float]] = defaultdict(lambda: (0.0, 0.0))
        for record in earlier:
            wins, losses = (tally * (1 if halve else 2) for tally in (record.wins, record.losses))
            self._arms.recall(record.arm, wins, losses)
            self._spend(record.arm, record.pulls, record.cost_s)
            before = pooled[record.arm.target]
            pooled[record.arm.target] = before[0] + wins, before[1] + losses
        for target, (wins, losses) in pooled.items():
            self._targets.recall(target, wins, losses)

    def choose(self, arms: Sequence[Arm], worth: Callable[[Arm], float] = lambda arm: 1.0) -> Arm:
        targets = dict.fromkeys(arm.target for arm in arms)
        draws = {target: max(self._targets.sample(target), 1e-9) for target in targets}
        return self._arms.choose(arms, lambda arm: self._cost(arm) / worth(arm) / draws[arm.target])

    def record(self, arm: Arm, reward: float, seconds: float, subprocesses: int = 0) -> None:
        self._arms.reward(arm, reward)
        self._targets.reward(arm.target, reward)
        self._spend(arm, 1, seconds + subprocesses * SUBPROCESS_S)

    def records(self) -> tuple[ArmRecord, ...]:
        return tuple(
            ArmRecord(
                arm, tally.wins, tally.losses, self._spent[arm].pulls, self._spent[arm].cost_s
            )
            for arm, tally in self._arms.tallies.items()
        )

    def _spend(self, arm: Arm, pulls: int, cost_s: float) -> None:
        for spending in (self._spent[arm], self._spent[arm.oracle, arm.technique]):
            spending.pulls += pulls
            spending.cost_s += cost_s

    def _cost(self, arm: Arm) -> float:
        """Drawn towards the usual, or one pull that paid for a start-up would end an arm."""
        expected = _USUAL_COST_S
        for key, weight in (((arm.oracle, arm.technique), _USUAL_PULLS), (arm, 1)):
            if spending := self._spent.get(key):
                expected = (spending.cost_s + weight * expected) / (spending.pulls + weight)
        return max(expected, _LEAST_COST_S)
