"""A question about the repo, the evidence for it, and the claims that were checked against that."""

from vinv.messages.base import Record
from vinv.messages.index import RuntimeFacts


class CodeEvidence(Record):
    symbol: str
    file: str
    line: int
    last_line: int
    source: str  # numbered lines, without secrets
    runtime: RuntimeFacts | None = None


class Observation(Record):
    """What the tracer saw of one function: its totals, or one real call with its spans."""

    id: str
    symbol: str
    file: str
    capture: str
    text: str
    stale: bool = False


class Evidence(Record):
    code: tuple[CodeEvidence, ...] = ()
    observations: tuple[Observation, ...] = ()


class Citation(Record):
    file: str
    line: int
    last_line: int
    quote: str


class Claim(Record):
    text: str
    citations: tuple[Citation, ...] = ()
    observations: tuple[str, ...] = ()


class Struck(Record):
    claim: Claim
    reason: str


class CitedAnswer(Record):
    evidence: Evidence = Evidence()
    agent: str | None = None  # None when no agent was asked
    claims: tuple[Claim, ...] = ()
    struck: tuple[Struck, ...] = ()
    notes: tuple[str, ...] = ()
