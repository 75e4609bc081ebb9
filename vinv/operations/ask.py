"""A cited answer to a question about the repo."""

from collections.abc import Callable

from msgspec.structs import replace

from vinv.agents.gateway import Agent, NoAgent, choose_agent
from vinv.index.answers.asking import answer
from vinv.index.answers.evidence import gather
from vinv.index.excerpts import Excerpts
from vinv.index.search import check_query, search
from vinv.messages.agent import AgentChoice
from vinv.messages.answers import CitedAnswer
from vinv.messages.errors import VinvError
from vinv.workspace.layout import Workspace

HITS = 6


def check_question(question: str) -> None:
    check_query(question, HITS)


def ask(
    workspace: Workspace, question: str, choice: AgentChoice | None, say: Callable[[str], None]
) -> CitedAnswer:
    """Blocks, and reads the index as it stands. With no agent, the answer is the evidence."""
    agent, notes = _agent(choice)
    found, excerpts = search(workspace, question, HITS), Excerpts(workspace.root)
    evidence, notes = gather(workspace, found.results, excerpts), found.notes + notes
    if agent is None:
        return CitedAnswer(evidence, notes=notes)
    say(f"Asking {agent.name}.")
    try:
        answered = answer(excerpts.redact(question), evidence, agent, workspace.root)
    except VinvError as error:  # the evidence is still worth having
        return CitedAnswer(evidence, agent.name, notes=(*notes, str(error)))
    return replace(answered, notes=notes + answered.notes)


def _agent(choice: AgentChoice | None) -> tuple[Agent | None, tuple[str, ...]]:
    try:
        return choose_agent(choice) if choice else None, ()
    except NoAgent as error:
        return None, (f"{error.problem} This is the evidence that one would get.",)
