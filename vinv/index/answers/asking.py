"""Puts a question and its evidence to an agent, and keeps the claims that the critic lets stand."""

from pathlib import Path

from msgspec.structs import replace

from vinv.agents.gateway import Agent, fenced
from vinv.index.answers.critic import MAX_CITED_LINES, objection
from vinv.index.excerpts import MASKING, Excerpts
from vinv.index.survey import survey
from vinv.messages.answers import CitedAnswer, Claim, Evidence, Struck
from vinv.messages.base import Record

MAX_CLAIMS = 30

_TASK = f"""\
Answer the question about this repo as a few short claims, the most telling first. Use the
evidence below, read other source files if you need to, and change nothing.
A program checks each claim, and strikes it unless all of this holds:
- It has citations, or the ids of observations, or both.
- A citation has a path relative to the repo, a range of under {MAX_CITED_LINES} lines, and a quote
  copied exactly from those lines, without their numbers.
- No observation that it names is marked stale.
- Every number in it, and every name in backticks, stands in what it cites. Work out no new numbers.
If the repo does not answer the question, give no claims. {MASKING}"""


class _Reply(Record):
    claims: list[Claim]


def answer(question: str, evidence: Evidence, agent: Agent, root: Path) -> CitedAnswer:
    claims = agent.ask_for(_Reply, _prompt(question, evidence), root).claims
    # Read afresh, as the files may have changed while the agent worked.
    excerpts, sources = Excerpts(root), survey(root).files
    seen = {observation.id: observation for observation in evidence.observations}

    def lines_of(file: str) -> list[str]:
        return excerpts.lines(file) if file in sources else []

    standing, struck = [], []
    for claim in claims[:MAX_CLAIMS]:
        claim = _tidied(claim, root, excerpts)
        if reason := objection(claim, lines_of, seen):
            struck.append(Struck(claim, reason))
        else:
            standing.append(claim)
    notes = [f"Only the first {MAX_CLAIMS} claims were read."] * (len(claims) > MAX_CLAIMS)
    notes += [f"{agent.name} made no claim that its citations bear out."] * (not standing)
    return CitedAnswer(evidence, agent.name, tuple(standing), tuple(struck), tuple(notes))


def _tidied(claim: Claim, root: Path, excerpts: Excerpts) -> Claim:
    citations = tuple(
        replace(
            citation,
            file=citation.file.removeprefix(f"{root}/").removeprefix("./"),
            quote=excerpts.redact(citation.quote),
        )
        for citation in claim.citations
    )
    return replace(claim, text=excerpts.redact(claim.text), citations=citations)


def _prompt(question: str, evidence: Evidence) -> str:
    code = (f"{each.symbol} in {each.file}\n{each.source}" for each in evidence.code)
    observations = (
        f"{each.id}{' (stale)' * each.stale}, of {each.symbol}: {each.text}"
        for each in evidence.observations
    )
    return "\n\n".join(
        [
            _TASK,
            f"Question: {question}",
            fenced("Code", "\n\n".join(code)),
            fenced("Observations", "\n".join(observations) or "Nothing has been traced."),
        ]
    )
