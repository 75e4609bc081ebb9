"""What the explorer knows about one operation."""

import math
import operator
import statistics
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from vinv.exercise.catalog import Operation
from vinv.exercise.explore.journal import Thing
from vinv.exercise.inputs.draft import Address, Draft, Tree, Want, nodes
from vinv.exercise.wire import Reply
from vinv.messages.feedback import Comparison

# Yields between requests, so that the scheduler can turn to other work.
Task = Generator[None, None, None]

_FIRST_TIMEOUT_S, _LEAST_TIMEOUT_S = 4.0, 1.0
MAX_STRIKES = 4  # time-outs and deaths of the app, before an operation is left alone
BROKE_THE_EXPLORER = "vinv's exerciser has a bug on it, whose traceback is in .vinv/logs/"
_TIER_WEIGHTS = (1, 3, 16, 60)  # later tiers wait while other units have had less time
TIERS = len(_TIER_WEIGHTS)
_TESTS: dict[str, Callable[[Any, Any], object]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda left, right: left in right,
    "startswith": str.startswith,
    "endswith": str.endswith,
}


@dataclass(frozen=True)
class Move:
    unit: "Unit"
    draft: Draft


@dataclass(eq=False)
class Seed:
    """A request that reached something new, to be varied."""

    unit: "Unit"
    draft: Draft
    setup: tuple[Move, ...]  # what had been done to the same resources before it
    accepted: bool
    sent: dict[str, Tree]  # the draft's parts, with the values that were really sent
    comparisons: tuple[Comparison, ...]
    reach: int  # how far it got, in arms
    is_new_path: bool  # its unit had not reached this before
    first_anywhere: bool  # no operation had reached this before
    is_early: bool  # it was refused on the way to its unit's first success

    @property
    def is_superseded(self) -> bool:
        return self.is_early and self.unit.base is not None

    @cached_property
    def nouns(self) -> set[str]:
        return {leaf.noun for _, leaf in nodes(self.draft.parts) if isinstance(leaf, Want)}


@dataclass(eq=False)
class Unit:
    operation: Operation
    twin: "Unit | None" = None  # the same path and handler under another method
    discount: float = 1.0  # above 1 for a library's handler, in an app that has its own too
    calls: int = 0
    spent: float = 0.0  # seconds, with the resets and logins that it made necessary
    latencies: deque[float] = field(default_factory=lambda: deque(maxlen=101))
    successes_s: deque[float] = field(default_factory=lambda: deque(maxlen=101))
    entered: bool = False
    succeeded: bool = False
    refusal: str = ""  # the latest reason why a plain request did not succeed
    refusal_reach: int = 0  # how far the request that it is about got, in arms
    broke: bool = False  # that reason is a 5xx
    met_resource: bool = False  # it has refused a request about one that exists
    lacks_table: str = ""  # which vinv may have failed to create
    lacks_setting: bool = False  # it failed on a value that vinv made up
    skipped: str = ""  # why it gets no more requests
    absent: bool = False  # its method or path was a guess, and a wrong one
    redirects: bool = False  # it answers a good write with a redirect, so a 200 is a refusal
    serves_pages: bool = False
    destructive: bool = False  # it has destroyed what other operations need, and cannot remake
    last_answer: int = 0  # its hash
    unchanged: int = 0  # how many answers running have been the same
    chronic: bool = False  # its plain request has begun to fail even in a reset world
    admitted: set[str] = field(default_factory=set)  # the identities that it has accepted
    refusals: int = 0  # of its base, running
    strikes: int = 0
    learned: int = 0  # goes up whenever its input shapes grow

    base: Seed | None = None  # the plain request that succeeds
    seeds: list[Seed] = field(default_factory=list)
    written: list[Seed] = field(default_factory=list)  # those from the user's scenarios
    features: set[Hashable] = field(default_factory=set)
    filled: set[Address] = field(default_factory=set)  # fields that have had a value of their own
    plain_sites: set[int] = field(default_factory=set)  # comparisons that plain requests reached
    props: dict[str, Thing] = field(default_factory=dict)  # what its last body referred to
    props_epoch: int = -1
    props_uses: int = 0
    agenda: list[deque[Task]] = field(default_factory=lambda: [deque() for _ in range(TIERS)])
    operands: dict[Address, list[Tree]] = field(default_factory=dict)
    toxic: set[tuple[Address, str]] = field(default_factory=set)  # causes not to send again
    ceilings: dict[Address, float] = field(default_factory=dict)  # for sizes and durations

    @property
    def id(self) -> str:
        return self.operation.unit

    @property
    def active(self) -> bool:
        return not (self.skipped or self.absent)

    @property
    def latency(self) -> float:
        return statistics.median(self.latencies) if self.latencies else 0.0

    @property
    def tier(self) -> int | None:
        """Of the most urgent planned work."""
        for tier, tasks in enumerate(self.agenda):
            if tasks:
                return tier
        return None

    @property
    def repeats_twin(self) -> bool:
        """Whether the handler seems not to care which method it is called with."""
        mine, other = self.base, self.twin and self.twin.base
        if not mine or not other or self.operation.body.properties:
            return False
        return mine.reach == other.reach and mine.sent["query"] == other.sent["query"]

    @contextmanager
    def rebasing(self) -> Iterator[None]:
        """What succeeds meanwhile is the better base."""
        earlier, self.base = self.base, None
        try:
            yield
        finally:
            self.base = self.base or earlier

    def plan(self, tier: int, task: Task, *, at_once: bool = False) -> None:
        tasks = self.agenda[min(tier, TIERS - 1)]
        tasks.insert(0 if at_once else len(tasks), task)

    @property
    def urgency(self) -> float:
        """Lower goes first. A unit with much to do gets more time, but not in proportion."""
        tier = TIERS - 1 if self.destructive else self.tier or 0
        share = math.sqrt(len(self.agenda[tier]) + 1)
        if self.operation.method_guessed and self.operation.writes and not self.base:
            share /= 4
        return (self.spent + 0.01) * _TIER_WEIGHTS[tier] * self.discount / share

    @property
    def timeout(self) -> float:
        """Short, since a time-out is only a suspicion until it is confirmed with a long one."""
        if len(self.latencies) < 2:
            return _FIRST_TIMEOUT_S
        return min(_FIRST_TIMEOUT_S, _LEAST_TIMEOUT_S + 10 * max(self.latencies))

    def note_success(self, identity: str, reply: Reply) -> None:
        self.succeeded = True
        self.successes_s.append(reply.seconds)
        self.admitted.add(identity)
        self.serves_pages |= "html" in reply.media_type
        answer = hash(reply.body)
        self.unchanged = self.unchanged + 1 if answer == self.last_answer else 0
        self.last_answer = answer

    def shun(self, draft: Draft) -> None:
        """Send no more values of the kinds in this draft to the same fields."""
        self.toxic |= {(cause.address, cause.label) for cause in draft.causes if cause.is_hostile}

    def strike(self, reason: str, draft: Draft) -> None:
        self.shun(draft)
        self.strikes += 1
        if self.struck_out:
            self.skipped = reason

    @property
    def struck_out(self) -> bool:
        return self.strikes >= MAX_STRIKES


def reported(units: Iterable[Unit]) -> list[Unit]:
    """Guesses at a method count only once they have turned out right."""
    return [
        unit
        for unit in units
        if not unit.absent
        and not (unit.operation.method_guessed and unit.operation.writes and not unit.entered)
    ]


def holds(comparison: Comparison) -> bool | None:
    """How a comparison came out; None if its operands do not tell."""
    try:
        return bool(_TESTS[comparison.op](comparison.left, comparison.right))
    except (KeyError, TypeError):
        return None


def features_of(reply: Reply) -> set[Hashable]:
    """What a request reached. Comparisons count too: `a == 1 and b == 2` has no arm between."""
    if reply.feedback is None:
        return set()
    found: set[Hashable] = set(reply.feedback.arms)
    repeats: dict[tuple[int, bool | None], int] = {}
    for comparison in reply.feedback.comparisons:
        key = (comparison.site, holds(comparison))
        repeats[key] = count = repeats.get(key, 0) + 1
        # A loop that matches one character a round advances by holding once more.
        by_character = isinstance(comparison.right, str) and len(comparison.right) == 1
        found.add((*key, count) if by_character and comparison.op in ("==", "!=") else key)
    return found
