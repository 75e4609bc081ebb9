"""`vinv campaign`: what can be called, what the dispatcher learns, and its summary."""

from typing import Literal

from vinv.messages.base import Record
from vinv.messages.feedback import Frame
from vinv.messages.probe import Call


class Parameter(Record):
    name: str
    kind: Literal["positional", "either", "keyword", "rest", "keywords"]
    required: bool
    annotation: str = ""


class Callee(Record):
    """A public function, class or method of the project."""

    id: str  # its shortest public dotted name
    module: str  # importing this makes `id` an expression
    kind: Literal["function", "class", "method"]  # static and class methods are functions
    frame: Frame  # its `def`
    parameters: tuple[Parameter, ...] = ()
    owner: str = ""  # the id of a method's class
    doc: str = ""
    owner_doc: str = ""
    shape: Literal["plain", "generator", "coroutine", "async-generator"] = "plain"


class Inventory(Record):
    callees: tuple[Callee, ...] = ()
    unimportable: dict[str, str] = {}  # why, by module


class Mined(Record):
    """What the repo's tests, docstrings and pages show, by callee."""

    examples: dict[str, list[dict[str, str]]] = {}  # each argument's source, by parameter
    expected: dict[str, list[str]] = {}  # the errors that they expect of it
    words: tuple[str, ...] = ()  # the short strings in the project's code
    used: frozenset[str] = frozenset()  # the names that it uses; ".name" for `self.name`
    offered: frozenset[str] = frozenset()  # the names in `__all__`, or called in a test or a page


class Study(Record):
    """What the worker has worked out about one callee's inputs."""

    knowledge: str  # JSON that only the worker reads
    modules: tuple[str, ...]  # those that its inputs need
    examples: tuple[Call, ...]  # none if no input could be made
    returned: bool
    guessed: bool  # nothing in the project says what some parameter takes
    calls: int


class Raised(Record):
    exception: str  # the class's bare name
    message: str
    frames: tuple[Frame, ...] = ()  # the project's own, outermost first
    bases: tuple[str, ...] = ()  # the names of the class and its ancestors
    deliberate: bool = False  # it came from a `raise` or `assert` in the project
    documented: bool = False  # a docstring on the way names it
    blocked: bool = False  # containment refused a connection, a process or a write


class Outcome(Record):
    """What came of one call."""

    state: Literal["returned", "raised", "unprepared"]  # the last: its setup failed
    value: str = ""  # a repr with no addresses, and with sets in order
    raised: Raised | None = None


class Arm(Record, order=True):
    oracle: str
    technique: str
    target: str


class ArmRecord(Record):
    arm: Arm
    wins: float = 0.0
    losses: float = 0.0
    pulls: int = 0
    cost_s: float = 0.0


class TechniqueReport(Record):
    oracle: str
    technique: str
    pulls: int = 0
    probes: int = 0
    seconds: float = 0.0
    subprocesses: int = 0
    defects: int = 0  # those that no earlier run had found


class Posteriors(Record):
    """What outlives a run, and what a killed one needs to carry on."""

    arms: tuple[ArmRecord, ...] = ()
    notes: dict[str, str] = {}  # what each oracle asked to have kept
    techniques: tuple[TechniqueReport, ...] = ()
    spent_s: float = 0.0
    job: int = 0
    version: int = 1


class FunctionReport(Record):
    id: str
    calls: int = 0
    succeeded: bool = False  # some call to it returned
    reason: str = ""  # why none did


class OracleReport(Record):
    name: str
    targets: int = 0
    reason: str = ""  # why it is not armed


class CampaignReport(Record):
    oracles: tuple[OracleReport, ...] = ()
    techniques: tuple[TechniqueReport, ...] = ()
    advice: tuple[str, ...] = ()  # for a person; never a finding, and never sent to an agent
    functions: tuple[FunctionReport, ...] = ()
    workers: int = 1
    seconds: float = 0.0
