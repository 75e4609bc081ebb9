"""What an oracle provides, and what it is given.

The dispatcher pulls arms and hears of suspects. It then checks, shrinks, stores and replays each
through the oracle's `check` and `smaller`, so an oracle knows neither budget nor ledger.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from vinv.campaign.lab import Lab, command_for
from vinv.exercise.target import Target
from vinv.messages.bank import Bank
from vinv.messages.campaign import Arm, FunctionReport
from vinv.messages.exploration import ReplayResult
from vinv.messages.finding import Finding
from vinv.messages.probe import Probe
from vinv.messages.settings import Settings
from vinv.workspace.layout import Workspace


@dataclass(frozen=True)
class Ground:
    workspace: Workspace
    settings: Settings
    lab: Lab  # starts at its first use
    services: Sequence[str] = ()  # the HTTP services
    serve: Callable[[str], Target | None] = lambda name: None  # traced, and just reset
    bank: Callable[[str], Bank] = lambda name: Bank()  # the service's latest
    # One pass of the exerciser for at most so many seconds: its requests, and its open findings.
    explore: Callable[[str, float], tuple[int, Sequence[Finding]]] = lambda name, seconds: (0, ())
    notes: dict[str, str] = field(default_factory=dict)  # kept between runs, by oracle


@dataclass(frozen=True)
class Armed:
    arms: Sequence[Arm] = ()
    reason: str = ""  # why there are none
    unchecked: Sequence[str] = ()  # what it should have been able to arm, and could not


@dataclass(frozen=True)
class Turn:
    seed: int
    seconds: float  # a guide: a pull should end about then
    number: int = 0  # how often this run has pulled the arm before
    left_s: float = 0.0  # of the whole budget


@dataclass(frozen=True)
class Suspect:
    probe: Probe
    signature: str  # equal for probes that seem to show one defect, so that few are checked


@dataclass(frozen=True)
class Haul:
    probes: int = 0
    suspects: Sequence[Suspect] = ()
    findings: Sequence[Finding] = ()  # from an oracle that confirms and shrinks by itself
    # How much that is new it reached, up to 1, as for working through a list of declared commands
    # or a service's cases. It earns a small reward.
    progressed: float = 0.0
    exhausted: bool = False  # the arm has no more to try in this run
    subprocesses: int = 0
    advice: Sequence[str] = ()
    unchecked: Sequence[str] = ()  # with no defect found, the campaign then does not pass


class Oracle(ABC):
    """Methods are called from several threads."""

    name: ClassVar[str]
    opens: ClassVar[bool] = False  # its arms go first, because other oracles build on them
    shares_targets: ClassVar[bool] = False  # two techniques may work on one target at once

    def __init__(self, ground: Ground) -> None:
        self.ground = ground

    @abstractmethod
    def arm(self) -> Armed:
        """A `VinvError` leaves the oracle unarmed, with the error as the reason."""

    @abstractmethod
    def pull(self, arm: Arm, turn: Turn) -> Haul: ...

    @abstractmethod
    def check(self, probe: Probe) -> ReplayResult:
        """Run it from a clean state, without `arm` having been called.

        `fails` carries the finding, whose id must be the same for every probe of one defect.
        `gone` needs the probe to have really run.
        """

    def smaller(self, probe: Probe) -> Iterable[Probe]:
        """Simpler probes, the boldest first. One is kept if it gives the same finding."""
        return ()

    def as_test(self, probe: Probe) -> str | None:
        """The body of a test that needs no vinv and fails while the defect is there."""
        return None

    def as_command(self, probe: Probe) -> Sequence[str]:
        """One that runs the probe's code and judges nothing, to be traced. It may be empty."""
        return command_for(probe.calls[0]) if probe.calls else ()

    def uses_service(self, arm: Arm) -> bool:
        """Such arms are pulled one at a time, since `Ground.serve` resets a service's world."""
        return False

    def promise(self, arm: Arm) -> float:
        """How much a defect there is worth, against the usual 1."""
        return 1.0

    def functions(self) -> Iterable[FunctionReport]:
        """What became of each function that it was to call."""
        return ()

    def close(self) -> None:  # noqa: B027 (most oracles hold nothing)
        """Let go of whatever it started."""
