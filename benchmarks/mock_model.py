"""A scripted model on loopback, speaking the four APIs that agent CLIs use.

It keeps no state between requests: the number of tool results in one says which turn is next.
"""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Event = dict[str, Any]


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]


Turn = str | Call


@dataclass
class MockModel:
    turns: Sequence[Turn]  # with none, every request is refused with 401
    url: str = ""
    requests: list[str] = field(default_factory=list)

    def next_turn(self, request: str, result_marker: str) -> tuple[Turn, str]:
        """The turn, and an id for it."""
        done = request.count(result_marker)
        return self.turns[min(done, len(self.turns) - 1)], f"turn_{done}"


def _messages(turn: Turn, name: str) -> Iterator[Event]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    if isinstance(turn, Call):
        block = {"type": "tool_use", "id": name, "name": turn.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": turn}
    message = {"id": name, "type": "message", "role": "assistant", "model": "mock", "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if isinstance(turn, Call) else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(turn: Turn, name: str) -> Iterator[Event]:
    item: Event = {"type": "message", "role": "assistant", "id": name}
    if isinstance(turn, Call):
        arguments = json.dumps(turn.arguments)
        item = {"type": "function_call", "call_id": name, "name": turn.tool, "arguments": arguments}
    else:
        item["content"] = [{"type": "output_text", "text": turn}]
    yield {"type": "response.created", "response": {"id": name}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": name}}


def _chat_completions(turn: Turn, name: str) -> Iterator[Event]:
    delta: Event = {"role": "assistant"}
    if isinstance(turn, Call):
        function = {"name": turn.tool, "arguments": json.dumps(turn.arguments)}
        delta["tool_calls"] = [{"index": 0, "id": name, "type": "function", "function": function}]
    else:
        delta["content"] = turn
    reason = "tool_calls" if isinstance(turn, Call) else "stop"
    chunk = {"id": name, "object": "chat.completion.chunk", "created": 0, "model": "mock"}
    yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


def _generate_content(turn: Turn, name: str) -> Iterator[Event]:
    part: Event = {"text": turn}
    if isinstance(turn, Call):
        part = {"functionCall": {"id": name, "name": turn.tool, "args": turn.arguments}}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


# By the end of its path: how an API streams a turn, and how its requests mark a tool's result.
_APIS = {
    "/messages": (_messages, '"type": "tool_result"'),
    "/responses": (_responses, '"type": "function_call_output"'),
    "/chat/completions": (_chat_completions, '"role": "tool"'),
    ":streamGenerateContent": (_generate_content, '"functionResponse":'),
}


@contextmanager
def serving(*turns: Turn) -> Iterator[MockModel]:
    model = MockModel(turns)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self._send(426 if "Upgrade" in self.headers else 404, "application/json", "{}")

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = self.path.partition("?")[0]
            api = next((api for end, api in _APIS.items() if path.endswith(end)), None)
            if api is None or not model.turns:
                self._send(401 if api else 404, "application/json", "{}")
                return
            model.requests.append(request := json.dumps(json.loads(body)))
            stream, result_marker = api
            events = stream(*model.next_turn(request, result_marker))
            self._send(200, "text/event-stream", "".join(map(_framed, events)))

        def _send(self, status: int, media_type: str, text: str) -> None:
            self.send_response(status)
            self.send_header("Content-Type", media_type)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        model.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            server.shutdown()


def _framed(event: Event) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
