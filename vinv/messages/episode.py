"""An episode hands one finding to an agent, and judges each of its attempts."""

from typing import Literal

from vinv.messages.agent import AgentChoice
from vinv.messages.base import Message, Record
from vinv.messages.finding import Finding
from vinv.messages.verdict import Verdict

DEFAULT_ATTEMPTS = 3
MAX_ATTEMPTS = 100
MAX_MUTANTS = 8
CANNOT_START = "cannot-start"  # the kind of the finding in an episode that proposes a vinv.toml

EpisodeState = Literal[
    "preparing",  # deriving the acceptance cases
    "working",  # the agent is editing
    "judging",
    "applying",
    "waiting",  # its pack is in a file, for an editor
    "stalled",  # the user is to say whether it goes on
    "reopened",  # by a dispute or an answered stall; the next `fix` carries it on
    "verified",  # and applied
    "rejected",
    "inconclusive",
    "declined",  # the agent answered "cannot fix"
    "interrupted",
    "reverted",
]
PilotState = Literal["exercising", "fixing", "green", "stuck", "out-of-budget", "stopped"]
ACTIVE: tuple[EpisodeState, ...] = ("preparing", "working", "judging", "applying")
UNFINISHED: tuple[EpisodeState, ...] = (*ACTIVE, "waiting", "stalled", "reopened")


class PackArm(Record):
    """How much evidence a pack holds."""

    depth: Literal["shallow", "deep"] = "shallow"  # of the graph slice
    runtime: bool = True  # observed values and suspects

    @property
    def name(self) -> str:
        return f"{self.depth}+runtime" if self.runtime else self.depth


ARMS = tuple(PackArm(depth, runtime) for depth in ("shallow", "deep") for runtime in (False, True))


class PackChoice(Record):
    arm: PackArm = PackArm()
    propensity: float = 1.0  # the chance that this arm had of being chosen
    budget: int = DEFAULT_ATTEMPTS  # the attempts that its reward is reckoned against

    @property
    def is_drawn(self) -> bool:
        return self.propensity < 1


class Attempt(Record):
    number: int  # from 1
    verdict: Verdict
    diff: str = ""  # redacted and bounded, so for reading and not for applying
    files: tuple[str, ...] = ()
    said: str = ""  # the end of the agent's answer
    pack: PackChoice = PackChoice()
    pack_tokens: int = 0
    seconds: float = 0.0


class Stall(Record):
    """Two attempts in a row failed alike."""

    similarity: float
    evidence: str
    reason: str  # why it goes to the user


class Dispute(Record):
    reason: str
    counterexamples: tuple[str, ...] = ()  # the names of the user's cases
    at: float = 0.0


class Mutation(Record):
    """Advice on how closely the acceptance cases hold the patch. Never shown to its agent."""

    tried: int = 0
    survivors: tuple[str, ...] = ()  # "file:line: what was changed"


class Episode(Record):
    id: str
    finding: Finding  # as it stood when the episode began
    state: EpisodeState = "preparing"
    detail: str = ""  # one line on that state
    agent: str = ""
    started: float = 0.0  # seconds since 1970
    updated: float = 0.0
    attempts: tuple[Attempt, ...] = ()
    allowed: int = DEFAULT_ATTEMPTS  # attempts, in all
    concealment: str = ""  # how well hidden the acceptance cases were
    stall: Stall | None = None
    guidance: str = ""  # for the next attempt, from the user or the stall judge
    disputes: tuple[Dispute, ...] = ()
    mutation: Mutation | None = None
    applied: int = 0  # the attempt whose patch is in the user's tree
    pack_file: str = ""  # relative to the repo
    token: str = ""  # names its folder outside the workspace
    version: int = 1

    @property
    def verdict(self) -> Verdict | None:
        return self.attempts[-1].verdict if self.attempts else None


class Conclusion(Verdict, kw_only=True):
    """What `fix` prints: the last attempt's verdict, which says `verified` only once applied."""

    episode: str
    finding: str
    state: EpisodeState
    detail: str
    attempts: int
    concealment: str
    stall: Stall | None
    mutation: Mutation | None
    pack_file: str


class EpisodeBrief(Record):
    id: str
    finding: str
    unit: str
    state: EpisodeState
    detail: str
    attempts: tuple[str, ...]  # each one's verdict, and why


class FixOptions(Record):
    agent: AgentChoice = AgentChoice()
    attempts: int | None = None  # None for the course's
    judge: AgentChoice | None = None  # a model that may doubt a patch that passed every gate
    mutants: int = MAX_MUTANTS
    pack_tokens: int = 6000
    budget_s: float | None = None  # for what the judge explores or measures
    seed: int | None = None
    memory: bool = False  # judge advice by peak allocation


class Course(Record):
    """What the user has set for the episodes to come. The latest stands."""

    goal: str = ""
    attempts: int = DEFAULT_ATTEMPTS
    version: int = 1


class Grant(Record):
    """More attempts for the Auto-Pilot that is running."""

    attempts: int
    version: int = 1


class PilotStatus(Record):
    state: PilotState
    spent: int  # attempts
    budget: int
    pid: int
    version: int = 1


class Trajectory(Record):
    course: Course
    pilot: PilotStatus | None
    episodes: tuple[EpisodeBrief, ...]  # the latest, oldest first


class Errand(Record):
    """`fix`, for an agent that is asking over MCP."""

    next_step: str
    conclusion: Conclusion
    pack: tuple[str, ...] = ()  # its lines


class Docket(Record):
    """What a judge is told of an episode. The folders are absolute, and outside the repo."""

    finding: Finding
    base: str  # the user's tree before the fix, with its ignored settings
    vault: str  # for what the judge keeps from the agent, between its calls
    seed: int
    budget_s: float | None = None
    disputed: tuple[str, ...] = ()  # folders, each with a file of the user's counterexamples
    memory: bool = False


class Charge(Record):
    """What the agent is told of its task. It reveals no hidden case."""

    task: str  # vinv's own words
    evidence: tuple[tuple[str, str], ...] = ()  # labels and texts, which are fenced as data


class Prepare(Message):
    """A job of the verifier, answered with a `Charge`."""

    docket: Docket


class JudgePatch(Message):
    """A job of the verifier, answered with a `Verdict`."""

    docket: Docket
    candidate: str


class Mutate(Message):
    """A job of the verifier, answered with a `Mutation`."""

    docket: Docket
    candidate: str
    lines: dict[str, tuple[int, ...]]  # those that the patch wrote, by file
    mutants: int


class Challenge(Message):
    """A job of the verifier, answered with the counterexamples that the base fails twice."""

    docket: Docket


EpisodeOrder = Prepare | JudgePatch | Mutate | Challenge
