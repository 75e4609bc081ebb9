"""Turn an operation's struct, or its error, into what an agent reads."""

import functools
import json
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent

from vinv.messages.base import Record
from vinv.messages.codec import to_json
from vinv.messages.errors import VinvError

Tool = Callable[..., Awaitable[Record]]
MAX_CHARACTERS = 20_000
MAX_STRING = 4_000


def answering(tool: Tool) -> Callable[..., Awaitable[CallToolResult]]:
    """The SDK would send a struct as its repr, and hide every error's text but a ToolError's."""

    @functools.wraps(tool)
    async def answer(**arguments: object) -> CallToolResult:
        try:
            document = fitted(json.loads(to_json(await tool(**arguments))))
        except VinvError as error:
            raise ToolError(_shortened(str(error))) from error
        text = TextContent(type="text", text=_compact(document))
        return CallToolResult(content=[text], structured_content=document)

    return answer


def fitted(document: dict[str, Any]) -> dict[str, Any]:
    """Halve the longest list or mapping until the answer fits, and say which were cut."""
    document = {key: _shortened(value) for key, value in document.items()}
    while len(_compact(document)) > MAX_CHARACTERS:
        parts = [(name, part) for name, part in _parts(document) if name != "truncated" and part]
        lists = [(name, part) for name, part in parts if isinstance(part, list) and len(part) > 1]
        if not parts:
            break
        name, longest = max(lists or parts, key=lambda named: len(_compact(named[1])))
        kept = len(longest) // 2
        if isinstance(longest, list):
            del longest[kept:]
        else:
            for key in list(longest)[kept:]:
                del longest[key]
        document["truncated"] = sorted({*document.get("truncated", ()), name})
    return document


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_shortened(inner) for inner in value]
    if isinstance(value, str) and len(value) > MAX_STRING:
        return f"{value[:MAX_STRING]}... ({len(value) - MAX_STRING} characters cut)"
    return value


def _parts(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    named = value.items() if isinstance(value, dict) else ((name, inner) for inner in value)
    for key, inner in named:
        if isinstance(inner, dict | list):
            yield key, inner
            yield from _parts(inner, key)
