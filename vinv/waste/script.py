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
    return [*script.at_rest(), *script.unseen(), *script.around_writes(), *script.first_writes()]


class _Script:
    def __init__(self, driver: Driver, target: Recipe, rng: random.Random) -> None:
        self._driver, self._target, self._rng = driver, target, rng
        recipes = driver.workload.recipes
        self._reads = [each for each in recipes if is_read(each) and not each.destructive]
        self._writes = [each for each in recipes if each not in self._reads]
        self._writes.sort(key=lambda recipe: recipe.destructive)
        self._watched = [target] if target in self._reads else []
        self._others = [Recipe(case) for case in driver.workload.others]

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
        lasting = [recipe for recipe in self._writes if not recipe.destructive]
        further = [each for each in self._others if each.case.steps[-1].method != "DELETE"]
        share = MAX_READS_AFTER_WRITES // max(1, len(lasting) + len(self._writes))
        yield from (self._send(recipe, "at rest") for recipe in self._reads)
        for write in (*lasting, *further, *self._writes):
            yield self._send(write, _UNSEEN)
            for read in self._witnesses(0 if write in further else share):
                yield self._send(read, f"after {write.unit}")

    def first_writes(self) -> Iterator[Answer]:
        """Each write again, to a new record that has just been read.

        Closing what is already closed changes no answer, and stocking has sent most writes before.
        The stock goes, since a list's first page would not show the new record.
        """
        further = [each for each in self._others if not is_read(each)]
        writes = [each for each in (*self._writes, *further) if len(each.case.steps) > 1]
        if not writes:
            return
        self._driver.reset()
        share = MAX_READS_AFTER_WRITES // (2 * len(writes))
        for write in writes:
            self._driver.forget_parents()
            reads = self._witnesses(share)
            for recipe in (write, *reads):  # first, as making a record may empty the cache
                self._driver.parents(recipe)
            yield from (self._send(read, "on new records") for read in reads)
            yield self._send(write, _UNSEEN)
            yield from (self._send(read, f"after {write.unit}") for read in reads)

    def _witnesses(self, most_others: int) -> list[Recipe]:
        others = [recipe for recipe in self._reads if recipe not in self._watched]
        return [*self._watched, *self._rng.sample(others, min(most_others, len(others)))]

    def _send(self, recipe: Recipe, occasion: str) -> Answer:
        return Answer(recipe.unit, occasion, self._driver.attempt(recipe))


def _ending_in(recipe: Recipe, step: Step) -> Recipe:
    return replace(recipe, case=Case((*recipe.case.steps[:-1], step)))
