"""Asks an agent what to do with each section."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from vinv.agents.gateway import Agent, AgentFailed, fenced
from vinv.index.excerpts import MASKING, Excerpts
from vinv.messages.base import Record
from vinv.messages.dead_code import Action, Cap, DeadCode, Judgement, Section

PER_PROMPT = 5
MAX_JUDGED = 50
DEFINITIONS_SHOWN = 8
LINES_SHOWN = 40
MAX_REASON = 600

_TASK = f"""\
Each numbered section below holds functions of this repo that never ran while it was traced.
That alone does not make them useless. Read the repo as you need to, and change nothing.
Give every section one verdict, and a reason of a sentence or two that names what you saw:
integrate: it is useful as it is, and should be wired in.
reimagine: the idea is useful, but it needs another design.
delete: nothing needs it.
keep: it is needed, and just did not run.
unclear: the repo does not say.
{MASKING}"""


class _Verdict(Record):
    section: int
    verdict: Action
    reason: str


class _Verdicts(Record):
    verdicts: list[_Verdict]


def judged(found: DeadCode, agent: Agent, root: Path, say: Callable[[str], None]) -> DeadCode:
    """A batch that fails costs only its own verdicts."""
    excerpts, sections, problems = Excerpts(root), list(found.sections), []
    count = min(len(sections), MAX_JUDGED)
    for start in range(0, count, PER_PROMPT):
        batch = range(start + 1, min(start + PER_PROMPT, count) + 1)
        say(f"Asking {agent.name} about sections {batch[0]} to {batch[-1]} of {count}.")
        parts = [fenced(f"Section {n}", _shown(sections[n - 1], excerpts)) for n in batch]
        try:
            answer = agent.ask_for(_Verdicts, "\n\n".join([_TASK, *parts]), root)
        except AgentFailed as error:
            problems.append(error.problem)
            continue
        for each in answer.verdicts:
            if each.section in batch and (reason := excerpts.redact(each.reason).strip()):
                judgement = Judgement(each.verdict, reason[:MAX_REASON], agent.name)
                sections[each.section - 1] = replace(
                    sections[each.section - 1], judgement=judgement
                )
    if missing := sum(section.judgement is None for section in sections[:count]):
        problems.append(f"{agent.name} gave no verdict on {missing} of {count} sections.")
    return replace(
        found,
        sections=tuple(sections),
        caps=found.caps + _cap(sections[count:]),
        unchecked=(*found.unchecked, *dict.fromkeys(problems)),
    )


def _cap(left: Sequence[Section]) -> tuple[Cap, ...]:
    names = tuple(section.symbols[0] for section in left[:10])
    return (Cap("sections put to the agent", MAX_JUDGED, len(left), names),) if left else ()


def _shown(section: Section, excerpts: Excerpts) -> str:
    lines = [f"Reachability: {section.reachability}", f"Functions: {', '.join(section.symbols)}"]
    for way in section.reached_by:
        turn = f"; `{way.branch.text}` {way.branch.outcome}" if way.branch else ""
        lines.append(f"Way in to {way.target}: {way.how} ({way.file}:{way.line}){turn}")
    lines += [f"Live nearby: {n.symbol} ({n.file}:{n.line})" for n in section.neighbourhood]
    for each in section.definitions[:DEFINITIONS_SHOWN]:
        lines += [each.file, excerpts.numbered(each.file, each.line, each.last_line, LINES_SHOWN)]
    return "\n".join(lines)
