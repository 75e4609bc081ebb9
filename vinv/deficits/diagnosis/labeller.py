"""The calls to a model. They are given transcripts alone, and so cannot know an outcome."""

import contextlib
import hashlib
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import msgspec

from vinv.agents.gateway import Agent, AgentFailed, fenced
from vinv.deficits.files import write_json
from vinv.deficits.tasks.writer import slug
from vinv.deficits.transcripts.turns import Transcript
from vinv.messages.base import Record
from vinv.messages.deficits import Capability, Judgement
from vinv.messages.errors import VinvError
from vinv.tracer.probe._vinv_probe import redact

T = TypeVar("T")
CACHE_VERSION = 1  # raise it when a prompt changes
MOST_CAPABILITIES = 12
MOST_SAMPLED = 24
PROPOSAL_CHARS = 150_000
LABEL_CHARS = 60_000
MOST_FAILURES_IN_A_ROW = 3

_PROPOSE = f"""\
Propose capabilities. Below are transcripts of an agent at work. Name 4 to {MOST_CAPABILITIES} \
distinct capabilities that these tasks call for, and that the agent shows in some transcripts and \
not in others. Each must be one behaviour that a reader can see in a transcript, and must apply to \
more than one task. Do not name finishing, succeeding or being correct. Give each a short id in \
kebab-case, and a description that says what having it and lacking it look like."""
_LABEL = """\
Label a transcript. For each capability, judge only what the agent is seen to do: NA if the \
situation never called for it, PRESENT if it was called for and shown, LACKING if it was called \
for and not shown. Do not reason from whether the task seems to have gone well. Give one judgement \
for each capability, under its id, with one sentence of evidence."""


class _Proposal(Record):
    capabilities: tuple[Capability, ...]


class _Labels(Record):
    judgements: tuple[Judgement, ...]


class Labeller:
    """Each answer is in `cache` as soon as it arrives, so a killed run resumes."""

    def __init__(self, agent: Agent, cache: Path, jobs: int, say: Callable[[str], None]) -> None:
        self._agent, self._cache, self._jobs, self._say = agent, cache, jobs, say
        self._stopping = threading.Event()
        self.name = " ".join(filter(None, (agent.name, agent.model)))

    def propose(self, transcripts: Sequence[Transcript]) -> list[Capability]:
        # By digest, since the manifest's order may follow the outcomes.
        by_digest = {transcript.digest: transcript for transcript in transcripts}
        sample = [by_digest[digest] for digest in sorted(by_digest)[:MOST_SAMPLED]]
        share = min(PROPOSAL_CHARS // len(sample), LABEL_CHARS)
        self._say(f"Proposing capabilities from {len(sample)} transcripts")
        shown = [("Transcript", transcript.text(share)) for transcript in sample]
        return list(self.ask(_Proposal, _PROPOSE, shown, _tidy_proposal).capabilities)

    def label_all(
        self, transcripts: Sequence[Transcript], capabilities: Sequence[Capability]
    ) -> Iterator[tuple[Judgement, ...] | AgentFailed]:
        """In their order. Gives up when the agent fails several times in a row."""
        pool, failures = ThreadPoolExecutor(self._jobs), 0
        try:
            distinct = {transcript.digest: transcript for transcript in transcripts}
            calls = {key: pool.submit(self._label, t, capabilities) for key, t in distinct.items()}
            for number, transcript in enumerate(transcripts, start=1):
                try:
                    yield calls[transcript.digest].result()
                    failures = 0
                except AgentFailed as failure:
                    if (failures := failures + 1) == MOST_FAILURES_IN_A_ROW:
                        raise
                    yield failure
                if number % 10 == 0 or number == len(transcripts):
                    self._say(f"Labelled {number} of {len(transcripts)}")
        finally:
            self._stopping.set()
            pool.shutdown(cancel_futures=True)
            self._stopping.clear()

    def ask(
        self, kind: type[T], request: str, data: Sequence[tuple[str, str]], tidy: Callable[[T], T]
    ) -> T:
        """`tidy` raises for an answer that must not be kept."""
        asked = (CACHE_VERSION, self._agent.command, self._agent.model, request, data)
        file = self._cache / f"{hashlib.sha256(ascii(asked).encode()).hexdigest()[:32]}.json"
        with contextlib.suppress(OSError, msgspec.DecodeError, AgentFailed):
            return tidy(msgspec.json.decode(file.read_bytes(), type=kind))
        prompt = "\n\n".join([request, *(fenced(label, text) for label, text in data)])
        with tempfile.TemporaryDirectory() as empty:  # so that it finds no manifest to read
            answer = tidy(self._agent.ask_for(kind, prompt, Path(empty), self._watch))
        write_json(file, answer)
        return answer

    def _label(
        self, transcript: Transcript, capabilities: Sequence[Capability]
    ) -> tuple[Judgement, ...]:
        def tidy(answer: _Labels) -> _Labels:
            given = {slug(each.capability): each for each in answer.judgements}
            if missing := [each.id for each in capabilities if each.id not in given]:
                raise AgentFailed(f"{self.name} gave no label for {missing[0]}.", "Run again.")
            found = ((each.id, given[each.id]) for each in capabilities)
            return _Labels(tuple(Judgement(n, j.label, redact.text(j.evidence)) for n, j in found))

        listed = "\n".join(f"{each.id}: {each.description}" for each in capabilities)
        data = [("Capabilities", listed), ("Transcript", transcript.text(LABEL_CHARS))]
        return self.ask(_Labels, _LABEL, data, tidy).judgements

    def _watch(self, line: str | None) -> None:
        if self._stopping.is_set():
            raise VinvError("Stopped.")


def _tidy_proposal(proposal: _Proposal) -> _Proposal:
    described = {slug(c.id): " ".join(c.description.split()) for c in proposal.capabilities}
    kept = [Capability(name, redact.text(text)) for name, text in described.items() if name]
    if not kept:
        raise AgentFailed("The agent proposed no capability.", "Try again, or another --model.")
    return _Proposal(tuple(kept[:MOST_CAPABILITIES]))
