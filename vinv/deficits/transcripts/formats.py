"""The four formats. Only the fields named here are read, so no status can reach a prompt."""

from collections.abc import Iterator, Sequence

import msgspec

from vinv.deficits.transcripts.turns import Call, Turn, as_text
from vinv.messages.base import Record


class _ToolCall(Record):
    name: str
    args: object = None
    arguments: object = None
    input: object = None


class _Turn(Record):
    """Also with a chat API's spellings. A call that went unread would be labelled as never made."""

    role: str
    content: object = None
    thinking: str | None = None
    reasoning_content: str | None = None
    calls: tuple[dict[str, object], ...] | None = msgspec.field(default=None, name="toolCalls")
    tool_calls: tuple[dict[str, object], ...] | None = None


class _Run(Record):
    turns: tuple[_Turn, ...]


def from_run(document: object) -> Iterator[Turn]:
    for turn in msgspec.convert(document, _Run).turns:
        calls = tuple(map(_call, turn.calls or turn.tool_calls or ()))
        yield from _spoken(turn.role, turn.content, turn.thinking or turn.reasoning_content, calls)


def _call(fields: dict[str, object]) -> Call:
    call = msgspec.convert(fields.get("function", fields), _ToolCall)
    return Call(call.name, as_text(call.args or call.arguments or call.input))


def as_run(run_id: str, won: bool, turns: Sequence[Turn]) -> object:
    rows = [
        {
            "index": index,
            "role": turn.role,
            "content": turn.content,
            "thinking": turn.thinking,
            "toolCalls": [
                {"id": f"{index}.{number}", "name": call.name, "args": call.arguments}
                for number, call in enumerate(turn.calls)
            ],
        }
        for index, turn in enumerate(turns)
    ]
    return {"runId": run_id, "status": "success" if won else "failure", "turns": rows}


class _AtifCall(Record):
    function_name: str
    arguments: object = None


class _Result(Record):
    content: object = None


class _Observation(Record):
    results: tuple[_Result, ...] = ()


class _Step(Record):
    source: str
    message: object = None
    reasoning_content: str | None = None
    tool_calls: tuple[_AtifCall, ...] | None = None
    observation: _Observation | None = None


class _Trajectory(Record):
    steps: tuple[_Step, ...]


def from_atif(document: object) -> Iterator[Turn]:
    for step in msgspec.convert(document, _Trajectory).steps:
        calls = tuple(Call(c.function_name, as_text(c.arguments)) for c in step.tool_calls or ())
        yield from _spoken(step.source, step.message, step.reasoning_content, calls)
        for result in (step.observation or _Observation()).results:
            yield from _spoken("tool", result.content)


class _Block(Record):
    type: str
    text: str = ""
    thinking: str = ""
    name: str = ""
    input: object = None
    content: object = None


class _Message(Record):
    content: str | tuple[_Block, ...] = ""


class _ClaudeLine(Record, rename="camel"):
    message: _Message
    is_meta: bool = False


def from_claude(line: dict[str, object]) -> Iterator[Turn]:
    if line.get("type") not in ("user", "assistant") or "message" not in line:
        return
    parsed = msgspec.convert(line, _ClaudeLine)
    content = () if parsed.is_meta else parsed.message.content
    for block in [_Block("text", content)] if isinstance(content, str) else content:
        if block.type == "tool_result":
            yield from _spoken("tool", block.content)
        else:
            calls = (Call(block.name, as_text(block.input)),) if block.type == "tool_use" else ()
            yield from _spoken(str(line["type"]), block.text, block.thinking, calls)


class _Item(Record):
    type: str
    role: str = ""
    content: object = None
    summary: object = None
    name: str = ""
    arguments: object = None
    input: object = None
    action: object = None
    output: object = None


def from_codex(line: dict[str, object]) -> Iterator[Turn]:
    if line.get("type") != "response_item":
        return
    item = msgspec.convert(line.get("payload"), _Item)
    if item.type == "message":
        yield from _spoken(item.role, item.content)
    elif item.type == "reasoning":
        yield from _spoken("assistant", None, as_text(item.summary))
    elif item.type.endswith("_call"):
        arguments = as_text(item.arguments or item.input or item.action)
        yield Turn("assistant", "", calls=(Call(item.name or item.type, arguments),))
    elif item.type.endswith("_output"):
        yield from _spoken("tool", item.output)


def _spoken(
    role: str, content: object, thinking: str | None = None, calls: tuple[Call, ...] = ()
) -> Iterator[Turn]:
    """System prompts are left out: they are long, and give away the model."""
    text, role = as_text(content), role.strip().lower()
    if role in ("system", "developer") or not (text or thinking or calls):
        return
    if role in ("assistant", "agent"):
        yield Turn("assistant", text, thinking or "", calls)
    else:
        yield Turn("user" if role in ("user", "human") else "tool", text)
