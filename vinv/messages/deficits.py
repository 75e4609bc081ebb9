"""What `vinv deficits` takes and reports."""

from typing import Literal

from vinv.messages.base import Record

Outcome = Literal["win", "loss"]
Label = Literal["NA", "PRESENT", "LACKING"]
Fate = Literal[
    "emitted",
    "no_test_patch",
    "non_bug_pr",
    "no_new_test_funcs",
    "no_fail_to_pass",
    "could_not_run",
    "failed_audit",
]
Miss = Literal["not_proposed", "outranked_by_distractor", "top_ranked_but_below_threshold"]


class RunnerOptions(Record):
    name: str = "local"
    python: str | None = None
    allowed_hosts: tuple[str, ...] = ()  # for the agent's phase
    agent_variables: tuple[str, ...] = ()  # the names of those that the agent is given
    environment: str | None = None  # this and the rest are Harbor's
    concurrency: int | None = None
    harbor_arguments: tuple[str, ...] = ()


class Skipped(Record):
    name: str
    reason: str


class Check(Record):
    name: str
    passed: bool | None  # None if it could not be made
    detail: str


class Proof(Record):
    task: str
    valid: bool | None  # None if a check could not be made, and none failed
    runner: str
    checks: tuple[Check, ...]
    not_reproduced: tuple[str, ...] = ()


class GuardReport(Record):
    sound: bool | None
    runner: str
    checks: tuple[Check, ...]
    scores: dict[str, float | None] = {}  # of `--reward-hack`
    not_reproduced: tuple[str, ...] = ()


class Capability(Record):
    id: str
    description: str


class Thresholds(Record):
    min_gap: float
    min_support: int


class ModelPair(Record):
    frontier: str
    candidate: str


class Rate(Record):
    lacking: int
    n: int  # the transcripts that called for the capability
    rate: float | None


class Contrast(Record):
    losses: Rate
    wins: Rate
    gap: float | None
    supported: bool
    clears: bool  # both thresholds


class McNemar(Record):
    pairs: int
    only_candidate_lacks: int
    only_frontier_lacks: int
    p: float
    underpowered: bool


class Ranked(Record):
    capability: Capability
    contrast: Contrast  # with two models: the candidate's losses against the frontier's wins
    within_candidate: Contrast | None = None
    mcnemar: McNemar | None = None


class Judgement(Record):
    capability: str
    label: Label
    evidence: str = ""


class Labelled(Record):
    name: str
    outcome: Outcome
    judgements: tuple[Judgement, ...]
    model: str | None = None
    task: str | None = None

    def label(self, capability: str) -> Label:
        return next(each.label for each in self.judgements if each.capability == capability)


class Chance(Record):
    """How often some capability has as wide a gap when the outcomes are shuffled."""

    as_wide: int
    shuffles: int


class Diagnosis(Record):
    verdict: Literal["deficit", "no-deficit", "not-trainable", "could-not-check"]
    summary: str
    labeller: str
    thresholds: Thresholds
    models: ModelPair | None = None
    deficit: Ranked | None = None
    ranking: tuple[Ranked, ...] = ()
    transcripts: tuple[Labelled, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    task: str | None = None
    proof: Proof | None = None
    notes: tuple[str, ...] = ()
    chance: Chance | None = None  # of the deficit
    schema: int = 1


class MineOptions(Record):
    test_command: str | None = None
    dockerfile: str | None = None
    python: str | None = None
    limit: int | None = None
    revision: str = "HEAD"
    timeout_s: float = 600.0


class Candidate(Record):
    source: str  # a commit, or an episode
    title: str
    outcome: Fate
    detail: str = ""
    task: str | None = None


class Mined(Record):
    outcomes: dict[Fate, int]
    candidates: tuple[Candidate, ...]
    test_command: str
    not_reproduced: tuple[str, ...] = ()
    schema: int = 1


class Entry(Record, omit_defaults=True):
    """A row of a manifest."""

    path: str
    outcome: Outcome
    model: str | None = None
    task: str | None = None


class Replayed(Record):
    manifest: str
    runs: tuple[Entry, ...]
    unjudged: tuple[Skipped, ...]
    not_reproduced: tuple[str, ...] = ()


class Recovery(Record):
    corpora: int
    recovered: int
    misses: dict[Miss, int]


class Cell(Record):
    transcripts: int
    prevalence: float
    ceiling: Recovery  # of a perfect labeller, over many corpora
    measured: Recovery | None = None
    paired_ceiling: Recovery | None = None  # on the corpora that were measured
    labels_right: int = 0
    labels: int = 0


class FalseAlarms(Record):
    """How often a perfect labeller reports a deficit when none was planted."""

    transcripts: int
    corpora: int
    alarms: int


class SelfTest(Record):
    labeller: str | None
    thresholds: Thresholds
    cells: tuple[Cell, ...]
    false_alarms: tuple[FalseAlarms, ...]
    seed: int
