"""Where each agent keeps its stop hooks, and vinv's entries among them."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vinv.agents import json_text
from vinv.agents.clients import Client
from vinv.messages.connect import Action

TIMEOUT_S = 900
_OURS = re.compile(r"\bvinv hook\b")


@dataclass(frozen=True)
class HookFormat:
    project: str  # in the repo
    user: str  # in the agent's own folder
    events: tuple[str, str] = ("SessionStart", "Stop")
    timeout: int = TIMEOUT_S
    is_flat: bool = False  # an event lists commands, and not groups of them
    shows_notices: bool = False
    next_step: str = ""

    def file(self, client: Client, repo: Path | None) -> Path:
        return repo / self.project if repo else client.home / self.user


FORMATS = {
    # The local file, since the command holds this machine's paths.
    "claude": HookFormat(".claude/settings.local.json", "settings.json", shows_notices=True),
    "codex": HookFormat(
        ".codex/hooks.json", "hooks.json", next_step="Trust the hook in Codex, with /hooks."
    ),
    "cursor": HookFormat(
        ".cursor/hooks.json", "hooks.json", ("sessionStart", "stop"), is_flat=True
    ),
    "gemini": HookFormat(
        ".gemini/settings.json",
        "settings.json",
        ("SessionStart", "AfterAgent"),
        timeout=TIMEOUT_S * 1000,
        shows_notices=True,
    ),
}


def edit_hooks(form: HookFormat, command: Sequence[str] | None, text: str) -> tuple[Action, str]:
    """Make vinv's entries run `command`, or with None remove them. Others' entries stay."""
    edited, had_ours = text, False
    for event in form.events:
        listed = _listed(edited, event)
        wanted = [rest for each in listed if (rest := _without_ours(each)) is not None]
        had_ours |= wanted != listed
        if command is not None:
            entry = _entry(form, command)
            wanted = (
                listed if entry in listed and len(listed) == len(wanted) + 1 else [*wanted, entry]
            )
        if wanted != listed:
            path = ("hooks", event)
            edited = (
                json_text.put(edited, path, wanted) if wanted else json_text.delete(edited, path)
            )
    if edited == text:
        return "unchanged", text
    document = json_text.table(json_text.parse(edited), "the document")
    if command is None:
        if document["hooks"]:
            return "removed", edited
        is_empty = document.keys() <= {"hooks", "version"} and "/" not in edited
        return "removed", "" if is_empty else json_text.delete(edited, ("hooks",))
    if form.is_flat and "version" not in document:
        edited = json_text.put(edited, ("version",), 1)
    return "updated" if had_ours else "added", edited


def _listed(text: str, event: str) -> list[object]:
    document = json_text.table(json_text.parse(text), "the document")
    listed = json_text.table(document.get("hooks", {}), "hooks").get(event, [])
    if not isinstance(listed, list):
        raise ValueError(f"hooks.{event} should be a list")
    return listed


def _entry(form: HookFormat, command: Sequence[str]) -> object:
    # Some agents take any failing exit for a block, as from a vinv that has been uninstalled.
    line = f"{shlex.join([*command, *['--notices'] * form.shows_notices])} || true"
    if form.is_flat:
        return {"command": line, "timeout": form.timeout}
    return {"hooks": [{"type": "command", "command": line, "timeout": form.timeout}]}


def _without_ours(entry: object) -> object | None:
    if not isinstance(entry, dict):
        return entry
    if isinstance(group := entry.get("hooks"), list) and group:
        others = [each for each in group if _without_ours(each) is not None]
        return entry | {"hooks": others} if others else None
    return None if _OURS.search(str(entry.get("command"))) else entry
