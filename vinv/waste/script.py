"""The requests by which a patch is held to its old answers. The agent is shown none of them."""

import random
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from vinv.messages.case import ANONYMOUS, Case, Step
from vinv.messages.profile import Recipe
from vinv.waste.answers import Answer
from vinv.waste.driver import Driver, is_read
from vinv.waste.variation import surprises

MAX_SURPRISES = 40
MAX_READS_AFTER_WRITES = 400
_VARIANTS = 6
_UNSEEN = "on an input that the agent was not shown"


def play(driver: Driver, target: Recipe, seed: int) -> list[Answer]:
    """In a new process, with the profile's data. The same seed sends the same requests."""
    driver.restock()
    script = _Script(driver, target, random.Random(seed))
    return [*script.at_rest(), *script.unseen(), *script.around_writes()]


class _Script:
    def __init__(self, driver: Driver, target: Recipe, rng: random.Random) -> None:
        self._driver, self._target, self._rng = driver, target, rng
        recipes = driver.workload.recipes
        self._reads = [each for each in recipes if is_read(each) and not each.destructive]
        self._writes = [each for each in recipes if each not in self._reads]
        self._writes.sort(key=lambda recipe: recipe.destructive)

    def at_rest(self) -> Iterator[Answer]:
        """Twice, since a cache answers only the second time."""
        for recipe in self._reads * 2:
            yield Answer(recipe.unit, "at rest", self._driver.attempt(recipe))
        others = (ANONYMOUS, *(recipe.identity for recipe in self._driver.workload.login.recipes))
        for identity in others:
            step = replace(self._target.case.steps[-1], identity=identity)
            yield self._send(_ending_in(self._target, step), f"as {identity}")

    def unseen(self) -> Iterator[Answer]:
        driver, target = self._driver, self._target
        for number in range(_VARIANTS):
            parents = driver.parents(target, own=number % 2 == 1)
            offset = self._rng.randrange(1, 10 ** (number // 2 + 1))
            reply = driver.attempt(target, vary=True, parents=parents, offset=offset)
            yield Answer(target.unit, _UNSEEN, reply)
        kin = [Recipe(c) for c in driver.workload.others if c.steps[-1].unit == target.unit]
        odd = (
            _ending_in(recipe, step)
            for recipe in (replace(target, varying=()), *kin)
            for step in surprises(recipe.case.steps[-1], self._rng)
        )
        for recipe in (*kin, *islice(odd, MAX_SURPRISES)):
            yield self._send(recipe, _UNSEEN)

    def around_writes(self) -> Iterator[Answer]:
        """What was read is read again after each write, so that a stale cache shows."""
        others = [Recipe(case) for case in self._driver.workload.others]
        lasting = [recipe for recipe in self._writes if not recipe.destructive]
        further = [each for each in others if each.case.steps[-1].method != "DELETE"]
        writes = [*lasting, *further, *self._writes]
        share = MAX_READS_AFTER_WRITES // max(1, len(lasting) + len(self._writes))
        watched = [self._target] if self._target in self._reads else []
        yield from (self._send(recipe, "at rest") for recipe in self._reads)
        for write in writes:
            yield self._send(write, _UNSEEN)
            bystanders = [] if write in further else [r for r in self._reads if r not in watched]
            for read in (*watched, *self._rng.sample(bystanders, min(share, len(bystanders)))):
                yield self._send(read, f"after {write.unit}")

    def _send(self, recipe: Recipe, occasion: str) -> Answer:
        return Answer(recipe.unit, occasion, self._driver.attempt(recipe))


def _ending_in(recipe: Recipe, step: Step) -> Recipe:
    return replace(recipe, case=Case((*recipe.case.steps[:-1], step)))
