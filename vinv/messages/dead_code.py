"""Functions that no capture ran, in sections."""

from typing import Literal

from vinv.messages.base import Record
from vinv.messages.runtime import Place

Reachability = Literal["reached-from-live-code", "no-references"]
Action = Literal["integrate", "reimagine", "delete", "keep", "unclear"]
Exemption = Literal[
    "tests-and-migrations",
    "entry-points-and-other-processes",
    "other-languages",
    "declarations",
    "untraceable",
    "newer-than-the-captures",
]


class Definition(Place):
    last_line: int


class Branch(Record):
    """Where the runs turned away."""

    line: int
    text: str
    outcome: str  # such as "was never true"


class WayIn(Record):
    """How something outside a section leads into it."""

    target: str
    how: str
    file: str
    line: int
    branch: Branch | None = None


class Neighbour(Place):
    score: float  # its share of a random walk that restarts in the section


class Judgement(Record):
    verdict: Action
    reason: str
    agent: str


class Section(Record):
    reachability: Reachability
    symbols: tuple[str, ...]
    definitions: tuple[Definition, ...]
    lines: int
    reached_by: tuple[WayIn, ...] = ()
    neighbourhood: tuple[Neighbour, ...] = ()
    stale: bool = False  # one of its files changed after every capture that loaded it
    judgement: Judgement | None = None


class Cap(Record):
    what: str
    limit: int
    dropped: int
    names: tuple[str, ...] = ()  # the first few of those dropped


class DeadCode(Record):
    sections: tuple[Section, ...] = ()
    captures: tuple[str, ...] = ()
    functions_run: int = 0
    functions_total: int = 0
    thin: bool = False
    stale: bool = False
    not_judged: dict[Exemption, int] = {}  # functions that did not run, and are not called dead
    caps: tuple[Cap, ...] = ()
    notes: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()  # work that could not be done
