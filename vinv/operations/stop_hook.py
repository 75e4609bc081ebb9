"""What happens when an agent tries to finish. It runs at every turn, so it imports little."""

import os
from pathlib import Path

import msgspec

from vinv.messages.errors import VinvError
from vinv.messages.hook import HookAnswer, HookEvent, HookMemory
from vinv.messages.verdict import Verdict
from vinv.verify import person
from vinv.verify.git import commit_of, holds_python, only_committed_since, tree_state
from vinv.workspace.layout import Workspace

MAX_BLOCKS = 3  # running, and each for another state of the tree
TIME_LIMIT_S = 840.0  # within the time that the agent is told to allow


def answer(payload: bytes, repo: Path | None) -> HookAnswer:
    event = msgspec.json.decode(payload or b"{}", type=HookEvent)
    if os.environ.get("VINV_DISPATCHED") or event.status != "completed":
        return HookAnswer()
    workspace = Workspace.holding(repo or Path(event.folder or "."), named=repo is not None)
    if repo is None and not holds_python(workspace.root):
        return HookAnswer()  # A hook in the user's own settings runs in every folder.
    topic = f"sessions {event.session_id or event.conversation_id}"
    memory, head = person.recall(workspace, topic, HookMemory), commit_of(workspace.root, "HEAD")
    settled = HookMemory(head, tree_state(workspace.root, head))
    if event.hook_event_name.lower() == "sessionstart":
        if not memory.base:  # It is also sent when a long session is compacted.
            person.remember(workspace, topic, settled)
        return HookAnswer()
    # An agent that commits its work has not made it the base.
    base = memory.base if only_committed_since(workspace.root, memory.base) else head
    state = settled.state if base == head else tree_state(workspace.root, base)
    if not state or state == memory.state:
        person.remember(workspace, topic, settled)
        return HookAnswer(notice=_left_rejected(base, head) if state and memory.blocks else "")
    # Written first, so that a verification that fails is not tried again at every turn.
    person.remember(workspace, topic, settled)
    verdict = _verify(workspace, base)
    blocks = memory.blocks if event.follows_a_block else 0
    may_block = not event.follows_a_block or 0 < blocks < MAX_BLOCKS
    if verdict.verdict == "rejected" and may_block:
        person.remember(workspace, topic, HookMemory(base, state, blocks + 1))
        return HookAnswer(_rejection(verdict, _command(base, head)), for_cursor=event.is_cursor)
    from vinv.verify.wording import describe

    return HookAnswer(notice=f"vinv: {describe(verdict)}")


def _verify(workspace: Workspace, base: str) -> Verdict:
    import anyio

    from vinv.operations.verify import verify
    from vinv.supervision.event_loop import run_quietly

    async def within_the_limit() -> Verdict:
        with anyio.move_on_after(TIME_LIMIT_S):
            return await verify(workspace, base)
        raise VinvError(
            f"It took over {TIME_LIMIT_S / 60:.0f} minutes.", "Run `vinv verify`, which waits."
        )

    return run_quietly(within_the_limit)


def _command(base: str, head: str) -> str:
    return "vinv verify" + f" --base {base[:10]}" * (base != head)


def _left_rejected(base: str, head: str) -> str:
    """The agent's last words may well be that all is done."""
    return (
        f"vinv: the change is still the one that was rejected. `{_command(base, head)}` says why."
    )


def _rejection(verdict: Verdict, command: str) -> str:
    from vinv.agents.gateway import fenced
    from vinv.verify.wording import describe

    return (
        "vinv ran the code before and after your change, and rejected the change.\n\n"
        f"{fenced('Its report', describe(verdict))}\n\n"
        "Mend the cause, then finish. If the user asked for exactly this, leave it, and tell them "
        f"that they can accept it in their own terminal: {command} --accept NAME"
    )
