"""Thompson sampling over arms with Beta(1, 1) priors and fractional rewards."""

import random
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Arm = TypeVar("Arm", bound=Hashable)
_CELLS = 500


@dataclass
class Tally:
    wins: float = 0.0
    losses: float = 0.0


class Bandit(Generic[Arm]):
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self.tallies: dict[Arm, Tally] = {}

    def recall(self, arm: Arm, wins: float, losses: float) -> None:
        """Start from an earlier run's evidence, halved, since the code may have changed."""
        self.tallies[arm] = Tally(max(wins, 0.0) / 2, max(losses, 0.0) / 2)

    def reward(self, arm: Arm, reward: float) -> None:
        """`reward` is from 0 to 1."""
        tally = self.tallies.setdefault(arm, Tally())
        tally.wins += reward
        tally.losses += 1 - reward

    def sample(self, arm: Arm) -> float:
        tally = self.tallies.get(arm) or Tally()
        return self._rng.betavariate(1 + tally.wins, 1 + tally.losses)

    def choose(self, arms: Iterable[Arm], cost: Callable[[Arm], float] = lambda arm: 1.0) -> Arm:
        """The arm whose sampled reward per unit of cost is highest."""
        return max(arms, key=lambda arm: self.sample(arm) / cost(arm))

    def chances(self, arms: Sequence[Arm]) -> dict[Arm, float]:
        """How often `choose` picks each arm at equal costs, by integrating their posteriors."""
        import numpy as np
        from scipy.special import betainc

        tallies = [self.tallies.get(arm) or Tally() for arm in arms]
        edges = np.linspace(0, 1, _CELLS + 1)
        below = np.array([betainc(1 + each.wins, 1 + each.losses, edges) for each in tallies])
        within, beaten = np.diff(below), (below[:, 1:] + below[:, :-1]) / 2
        best = [within[n] @ np.delete(beaten, n, axis=0).prod(axis=0) for n in range(len(arms))]
        return {arm: float(chance / sum(best)) for arm, chance in zip(arms, best, strict=True)}
