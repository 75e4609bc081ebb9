"""What only the user may decide. It is kept in their home, where a change cannot reach."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import msgspec

from vinv.messages.base import Record
from vinv.messages.errors import VinvError
from vinv.workspace.layout import Workspace, user_state

R = TypeVar("R", bound=Record)

# What each agent sets for the commands that it runs.
AGENT_VARIABLES = (
    *("VINV_DISPATCHED", "CLAUDECODE", "CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_CI"),
    *("CURSOR_AGENT", "GEMINI_CLI", "COPILOT_CLI", "AI_AGENT"),
)


class _Accepted(Record):
    commit: str = ""
    names: tuple[str, ...] = ()
    version: int = 1


def require_person() -> None:
    agent = next((name for name in AGENT_VARIABLES if os.environ.get(name)), None)
    if agent or not (sys.stdin.isatty() and sys.stderr.isatty()):
        why = f"{agent} is set, so an agent is asking" if agent else "there is no terminal"
        raise VinvError(
            f"Only the user can accept a change, and {why}.",
            "Ask the user to run this command in a terminal of their own.",
        )


def accepted(workspace: Workspace, commit: str) -> frozenset[str]:
    """An acceptance lasts for as long as changes are judged against the same commit."""
    stored = recall(workspace, f"accepted {commit}", _Accepted)
    return frozenset(stored.names if stored.commit == commit else ())


def accept(workspace: Workspace, commit: str, names: Iterable[str]) -> None:
    every = tuple(sorted({*accepted(workspace, commit), *names}))
    remember(workspace, f"accepted {commit}", _Accepted(commit, every))


def recall(workspace: Workspace, topic: str, kind: type[R]) -> R:
    """What is missing or damaged reads as the defaults, which grant nothing."""
    try:
        return msgspec.json.decode(_file(workspace, topic).read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError):
        return kind()


def remember(workspace: Workspace, topic: str, record: Record) -> None:
    file = _file(workspace, topic)
    try:
        replace_file(file, msgspec.json.encode(record))
    except OSError as error:
        raise VinvError(
            f"Cannot write {file.parent}: {error.strerror}.", "Make it writable."
        ) from error


def replace_file(file: Path, content: bytes, most: int = 200) -> None:
    """Atomically. Its folder keeps only the newest `most` files."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
        draft.write(content)
    os.replace(draft.name, file)
    if len(files := list(file.parent.iterdir())) > most:
        for old in sorted(files, key=os.path.getmtime)[:-most]:
            old.unlink(missing_ok=True)


def _file(workspace: Workspace, topic: str) -> Path:
    name = hashlib.sha256(os.fsencode(workspace.root.resolve()) + ascii(topic).encode())
    return user_state() / "verify" / topic.partition(" ")[0] / f"{name.hexdigest()[:32]}.json"
