"""A transcript: what was said and done, and nothing about how it turned out."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from vinv.tracer.probe._vinv_probe import redact

LONGEST_TURN = 3000


class Call(NamedTuple):
    name: str
    arguments: str


class Turn(NamedTuple):
    role: Literal["user", "assistant", "tool"]
    content: str
    thinking: str = ""
    calls: tuple[Call, ...] = ()


@dataclass(frozen=True)
class Transcript:
    turns: tuple[Turn, ...]

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.turns).encode()).hexdigest()

    def text(self, limit: int) -> str:
        """About `limit` characters at most, from its start and its end, without secrets."""
        parts = []
        for turn in self.turns:
            said = [
                ("thinking", turn.thinking),
                (turn.role, turn.content),
                *((f"call {call.name}", call.arguments) for call in turn.calls),
            ]
            parts += [f"[{who}] {_abridged(what, LONGEST_TURN)}" for who, what in said if what]
        return "\n".join(map(redact.text, _abridged("\n".join(parts), limit).splitlines()))


def _abridged(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 3]}\n[...]\n{text[-(limit * 2 // 3) :]}"


def as_text(content: object) -> str:
    """A string, a list of blocks, or any other JSON."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(as_text, content)))
    if isinstance(content, dict) and "image" in str(content.get("type")):
        return "[image]"
    if isinstance(content, dict) and "type" in content and "text" in content:
        return as_text(content["text"])
    return json.dumps(content, ensure_ascii=False)
