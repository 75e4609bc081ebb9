"""Sends a workload to one world. The same calls on another world send the same requests."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from time import monotonic
from typing import NamedTuple, Self

from msgspec.structs import replace

from vinv.exercise.runner import Runner
from vinv.exercise.target import Target
from vinv.exercise.wire import Client, Reply, Request
from vinv.exercise.wire.request import SAFE_METHODS
from vinv.messages.case import Step
from vinv.messages.errors import VinvError
from vinv.messages.profile import Recipe, Workload
from vinv.messages.service import AppExit, ServiceAccess
from vinv.waste.variation import varied

TIMEOUT_S = 20.0
Pulse = Callable[[], None]


class Refused(VinvError):
    """A request that was valid got no normal answer, so its cost says nothing."""

    def __init__(self, unit: str, reply: Reply) -> None:
        what = f"answered {reply.status}" if reply.outcome == "answered" else reply.detail
        super().__init__(f"{unit} stopped answering normally ({what}).")
        self.reply = reply


class Burst(NamedTuple):
    requests: int
    seconds: float
    latency_s: float  # the mean


def is_read(recipe: Recipe) -> bool:
    return recipe.case.steps[-1].method in SAFE_METHODS


@dataclass(frozen=True)
class _WithoutFeedback:
    target: Target

    @property
    def access(self) -> ServiceAccess:
        return replace(self.target.access, feedback_socket=None)

    def reset(self) -> None:
        self.target.reset()

    def revive(self) -> AppExit | None:
        return self.target.revive()


class Driver:
    def __init__(self, target: Target, workload: Workload, pulse: Pulse) -> None:
        self._target = _WithoutFeedback(target)
        self.runner = Runner(self._target, workload.login, TIMEOUT_S, pulse)
        self.workload = workload
        self.sent: Counter[str] = Counter()  # by unit, since the last reset
        self._anchors: dict[tuple[str, str, int], Reply] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.runner.close()

    def reset(self) -> None:
        self.runner.reset()
        self.sent.clear()
        self.forget_parents()

    def forget_parents(self) -> None:
        """From now on, requests are about records that are yet to be made."""
        self._anchors.clear()

    def restock(self) -> None:
        """A new process, with the data that the profile measured."""
        self.reset()
        self.stock(range(self.workload.rounds))

    def stock(self, rounds: range) -> None:
        """In turns, a new record gets parents of its own, or joins those that reads ask about."""
        for number in rounds:
            for recipe in self.workload.recipes:
                if recipe.case.steps[-1].method == "POST" and not recipe.destructive:
                    self.attempt(recipe, parents=self.parents(recipe, own=number % 2 == 1))

    def send(self, recipe: Recipe, *, vary: bool = False) -> Reply:
        reply = self.attempt(recipe, vary=vary)
        if vary and 400 <= reply.status < 500:  # such as an id past the last record
            reply = self.attempt(recipe)
        if not reply.normal:
            raise Refused(recipe.unit, reply)
        return reply

    def attempt(
        self,
        recipe: Recipe,
        *,
        vary: bool = False,
        parents: list[Reply] | None = None,
        offset: int = 0,
    ) -> Reply:
        """Writes always vary. `offset` reaches values that no other call sends."""
        earlier = self.parents(recipe) if parents is None else parents
        varying = recipe.varying if vary or not is_read(recipe) else ()
        return self._step(recipe.case.steps[-1], varying, earlier, offset)

    def burst(self, recipe: Recipe, clients: int, each: int) -> Burst:
        """`clients` connections at once, each sending a read `each` times without a pause."""
        self.send(recipe)
        request = self.runner.courier.client.latest
        assert request is not None
        started = monotonic()
        with ThreadPoolExecutor(clients) as pool:
            parts = pool.map(self._repeat, [request] * clients, [each] * clients)
            replies = [reply for part in parts for reply in part]
        seconds = monotonic() - started
        self.runner.courier.client.requests += len(replies)
        self.sent[recipe.unit] += len(replies)
        if failed := next((reply for reply in replies if not reply.normal), None):
            raise Refused(f"With {clients} clients at once, {recipe.unit}", failed)
        return Burst(len(replies), seconds, sum(r.seconds for r in replies) / len(replies))

    def _repeat(self, request: Request, times: int) -> list[Reply]:
        replies: list[Reply] = []
        with closing(Client(self._target.access)) as client:
            while len(replies) < times and all(reply.normal for reply in replies[-1:]):
                replies.append(client.send(request, TIMEOUT_S))
        return replies

    def parents(self, recipe: Recipe, *, own: bool = False) -> list[Reply]:
        """Unless `own`, the first record that each unit made stands in for all its kind."""
        steps = recipe.case.steps[:-1]
        varying = {each.unit: each.varying for each in self.workload.recipes} if steps else {}
        replies: list[Reply] = []
        for index, step in enumerate(steps):
            key = step.unit, step.identity, sum(step.unit == s.unit for s in steps[:index])
            reply = None if own else self._anchors.get(key)
            if reply is None:
                fields = () if step.method in SAFE_METHODS else varying.get(step.unit, ())
                reply = self._step(step, fields, replies)
                if reply.normal and not own:
                    self._anchors[key] = reply
                elif not reply.normal:  # there may be room for only one
                    reply = self._anchors.get(key, reply)
            replies.append(reply)
        return replies

    def _step(
        self, step: Step, varying: tuple[str, ...], earlier: Sequence[Reply], offset: int = 0
    ) -> Reply:
        self.sent[step.unit] += 1
        reply = self.runner.step(varied(step, varying, self.sent[step.unit] + offset), earlier)
        if reply.is_cut_off:
            self.runner.revive()
        return reply
