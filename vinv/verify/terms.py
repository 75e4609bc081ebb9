"""What a caller asks of a verification."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vinv.messages.case import Case
from vinv.messages.finding import Finding
from vinv.messages.verdict import Gate
from vinv.verify.sides import Sides


@dataclass(frozen=True)
class Terms:
    budget_s: float | None = None  # the longest that a side is explored; None for the settings'
    seed: int = 0
    accepted: frozenset[str] = frozenset()  # the objections that the user has called deliberate
    cases: Mapping[str, Sequence[Case]] = field(default_factory=dict)  # to explore from, by service
    banked: Mapping[str, Sequence[Case]] = field(default_factory=dict)  # to replay, by service
    probed: Sequence[Finding] = ()  # the campaign's findings, to replay
    keep_values: bool = False  # an ordinary request must also keep the values in its answer
    memo: Path | None = None  # a folder, outside the repo, for what was learned of a base


@dataclass(frozen=True)
class ExtraGate:
    name: str
    check: Callable[[Sides], Gate]
