"""A transcript from what a headless agent printed."""

import contextlib
from collections.abc import Iterator, Sequence

import msgspec

from vinv.agents.headless.adapter import Event, events_in, text_at
from vinv.deficits.transcripts.formats import from_claude
from vinv.deficits.transcripts.turns import Call, Turn


def turns_of_stream(lines: Sequence[str]) -> list[Turn]:
    """The events of Claude Code, Cursor and Codex become turns. Other output is kept as it is."""
    turns: list[Turn] = []
    for event in events_in(lines):
        with contextlib.suppress(msgspec.ValidationError):
            turns += [*from_claude(event), *_from_codex(event)]
    return turns or [Turn("assistant", "".join(lines).strip() or "(It printed nothing.)")]


def _from_codex(event: Event) -> Iterator[Turn]:
    def field(name: str) -> str:
        return text_at(event, "item", name)

    match field("type") if event.get("type") == "item.completed" else None:
        case "agent_message":
            yield Turn("assistant", field("text"))
        case "reasoning":
            yield Turn("assistant", "", field("text"))
        case "command_execution":
            yield Turn("assistant", "", calls=(Call("shell", field("command")),))
            yield Turn("tool", field("aggregated_output"))
        case "file_change":
            yield Turn("assistant", "", calls=(Call("edit", field("changes")),))
