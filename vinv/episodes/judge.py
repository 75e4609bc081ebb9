"""What an episode needs to know about one kind of finding."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from vinv.messages.base import Record
from vinv.messages.case import Case
from vinv.messages.episode import Charge, Docket
from vinv.messages.finding import Finding
from vinv.messages.verdict import Gate
from vinv.verify.sides import Sides
from vinv.workspace.layout import Workspace


@dataclass(frozen=True)
class Hearing:
    workspace: Workspace  # the user's own, for its stores; its files are not the ones on trial
    docket: Docket
    say: Callable[[str], None] = lambda note: None
    pulse: Callable[[], None] = lambda: None  # a sign of life, as often as is convenient
    record: Callable[[str, Record], None] = lambda journal, document: None

    @property
    def finding(self) -> Finding:
        return self.docket.finding

    @property
    def vault(self) -> Path:
        return Path(self.docket.vault)

    def sides(self, candidate: Path | None = None) -> Sides:
        base = Path(self.docket.base)
        return Sides(self.workspace, base, candidate or base, self.say)


@dataclass(frozen=True)
class Demands:
    """What a patch must do, on top of passing the gates of `vinv verify`."""

    gates: Mapping[str, Callable[[Sides], Gate]]  # by name, in the order in which they run
    cases: Mapping[str, tuple[Case, ...]] = field(default_factory=dict)  # that reach the change
    keep_values: bool = True  # a changed value in an ordinary banked answer rejects
    mutable: bool = False  # the gates are cheap enough to run again on each mutant


class Judge(Protocol):
    """Its calls block, and may each run in a new process: it keeps its state in the vault."""

    def prepare(self, hearing: Hearing) -> Charge:
        """Before the agent starts. Raises `VinvError` if no patch could be shown to be a fix."""

    def demands(self, hearing: Hearing) -> Demands: ...
