"""A few redacted requests and answers of each unit, for a person to look at."""

import html
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable

from vinv.exercise.bank.volatile import is_secret_name
from vinv.exercise.wire import Reply
from vinv.messages.case import Json, Step
from vinv.messages.journey import Exchange, Tried
from vinv.tracer.probe._vinv_probe import redact

MAX_EXCHANGES = 10  # of one unit
MAX_ALIKE = 3  # with one status
MAX_CHARACTERS = 600
_MAX_STRING, _MAX_ITEMS, _MAX_FIELDS, _MAX_DEPTH = 160, 3, 20, 4
_READ = 60_000  # characters of a page
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@(?!example\.)(?=[\w-]+\.\w)")
# An HTML parser would take a pass's time: this runs between requests.
_UNSEEN = re.compile(
    r"(?is)<(script|style|svg|textarea|noscript|template)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)"
    r"""|<[!/a-z](?:[^>"']++|"[^"]*+"?|'[^']*+'?)*+>?"""
)


class Samples:
    """Without `contents`, as for a service with real data, only statuses and timings are kept."""

    def __init__(self, without_secrets: Callable[[str], str], contents: bool) -> None:
        self._without_secrets = without_secrets
        self._contents = contents
        self._statuses: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._kept: defaultdict[str, dict[tuple[int, str, str], Exchange]] = defaultdict(dict)

    def note(self, step: Step, cause: str, reply: Reply, failed: bool) -> None:
        if reply.outcome in ("not-sent", "unreachable"):
            return
        status = reply.status if reply.outcome == "answered" else 0
        self._statuses[step.unit][status] += 1
        kept, key = self._kept[step.unit], (status, cause, step.identity)
        if key in kept:
            return
        alike = sum(earlier[0] == status for earlier in kept)
        if alike >= MAX_ALIKE or (len(kept) >= MAX_EXCHANGES and (alike or not _make_room(kept))):
            return
        kept[key] = self._exchange(step, cause, reply, status, failed)

    def tried(self) -> dict[str, Tried]:
        return {
            unit: Tried(
                dict(sorted(statuses.items())),
                tuple(sorted(self._kept[unit].values(), key=lambda each: each.status or 999)),
            )
            for unit, statuses in self._statuses.items()
        }

    def _exchange(
        self, step: Step, cause: str, reply: Reply, status: int, failed: bool
    ) -> Exchange:
        outcome = (step.identity, status, round(reply.seconds * 1000, 2), cause, failed)
        if not self._contents:
            return Exchange(*outcome)
        inputs = step.inputs
        return Exchange(
            *outcome,
            path=self._json(inputs.path) if inputs.path else "",
            query=self._json(inputs.query) if inputs.query else "",
            headers=self._json(inputs.headers) if inputs.headers else "",
            encoding=inputs.encoding,
            body="" if inputs.encoding == "none" else self._json(inputs.body),
            media_type=self._text(reply.media_type, _MAX_STRING),
            answer=self._answer(reply),
        )

    def _answer(self, reply: Reply) -> str:
        if reply.outcome != "answered":
            return self._text(reply.detail)
        if reply.location and 300 <= reply.status < 400:
            return self._text(f"Location: {reply.location}")
        if reply.is_json:
            return self._json(reply.json)
        if "html" in reply.media_type:
            seen = html.unescape(_UNSEEN.sub(" ", reply.text[:_READ]))
            return self._text(" ".join(seen.split()), MAX_CHARACTERS // 2)
        if reply.media_type.startswith("text/") or not reply.body:
            return self._text(reply.text)
        return f"({len(reply.body):,} bytes)"

    def _json(self, value: Json) -> str:
        return _cut(json.dumps(self._sifted(value, 0), ensure_ascii=False), MAX_CHARACTERS)

    def _sifted(self, value: Json, depth: int) -> Json:
        if isinstance(value, str):
            return self._text(value, _MAX_STRING)
        if not isinstance(value, dict | list):
            text = json.dumps(value)
            return value if self._without_secrets(text) == text else redact.MARK
        if depth >= _MAX_DEPTH:
            return "…"
        if isinstance(value, list):
            more: list[Json] = [f"… {len(value) - _MAX_ITEMS} more"] * (len(value) > _MAX_ITEMS)
            return [self._sifted(item, depth + 1) for item in value[:_MAX_ITEMS]] + more
        fields: dict[str, Json] = {
            self._text(name, _MAX_STRING): (
                redact.MARK if _is_secret(name) else self._sifted(item, depth + 1)
            )
            for name, item in list(value.items())[:_MAX_FIELDS]
        }
        return fields | ({"…": "more"} if len(value) > _MAX_FIELDS else {})

    def _text(self, text: str, most: int = MAX_CHARACTERS) -> str:
        return _cut(_EMAIL.sub("…@", redact.text(self._without_secrets(text[:_READ]))), most)


def _make_room(kept: dict[tuple[int, str, str], Exchange]) -> bool:
    """A status that has no example yet takes the place of another's second or third."""
    ((status, examples),) = Counter(key[0] for key in kept).most_common(1)
    if examples > 1:
        del kept[next(key for key in reversed(kept) if key[0] == status)]
    return examples > 1


def _is_secret(name: str) -> bool:
    return redact.is_sensitive(name) or is_secret_name(name[:_MAX_STRING])


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
