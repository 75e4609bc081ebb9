"""Where a token might be in an answer, and how the app might want it back."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from vinv.exercise.catalog.model import Catalog
from vinv.exercise.login import words
from vinv.exercise.wire import Reply
from vinv.exercise.wire.references import pointer
from vinv.messages.case import Json
from vinv.messages.login import Proof
from vinv.workspace.files import project_files

MAX_TOKENS = 3
MAX_WORDS_FROM_SOURCE = 8
_MAX_SOURCE_FILES = 2000
_USUAL_WORDS = ("Bearer", "Token", "JWT", "")
_USUAL_HEADERS = ("X-API-Key", "X-Auth-Token", "X-Access-Token")
_LOOKS_LIKE_A_TOKEN = re.compile(r"(?:\w+ )?[\w.~+/=:|$-]{6,4000}", re.ASCII)
_ABOUT_THE_HEADER = re.compile(
    r"authorization|keyword|header_type|(?:token|auth)\w*_(?:prefix|scheme)", re.I
)
_QUOTED_WORD = re.compile(r"""["']([A-Za-z][\w-]{1,20}) ?["']""")
_SHOWN_IN_AN_ERROR = re.compile(r"(?:Authorization: |['\"`])([A-Za-z][\w-]{1,20}) [<{\[]")


def token_sources(reply: Reply) -> list[str]:
    """The places in an answer that may hold a token, the likeliest first."""
    in_body = sorted(_in_json(reply.json, ()), key=_unlikeliness)
    sources = [f"body {pointer(*keys)}".strip() for keys in in_body]
    sources += [
        f"header {name}"
        for name, value in reply.headers.items()
        if re.search("token|^authorization|api-key", name)
        and not words.NOT_THE_TOKEN.search(name)
        and _LOOKS_LIKE_A_TOKEN.fullmatch(value)
    ]
    return sources[:MAX_TOKENS]


def carriers(catalog: Catalog, refusals: Iterable[Reply], issued: Reply | None) -> list[Proof]:
    """The ways to send a token: what the app has said it wants, then the usual ones."""
    said = [_stated_type(issued.json)] if issued else []
    headers: list[str] = []
    queries: list[str] = []
    for scheme in catalog.schemes.values():
        if scheme.kind == "api-key" and scheme.location in ("header", "query"):
            (headers if scheme.location == "header" else queries).append(scheme.name)
    for refusal in refusals:
        said += refusal.headers.get("www-authenticate", "").split()[:1]
        said += _SHOWN_IN_AN_ERROR.findall(refusal.text[:500])
        for key in refusal.feedback.asked if refusal.feedback else ():
            if words.TOKEN.search(key.key) and not words.NOT_THE_TOKEN.search(key.key):
                {"header": headers, "query": queries}.get(key.location, []).append(key.key)
    said = [word for word in said if re.fullmatch(r"[\w-]+", word) and word.lower() != "basic"]
    proofs = [_under(word) for word in said]
    proofs += [Proof("header", name) for name in headers if name.lower() != "authorization"]
    proofs += [Proof("query", name) for name in queries]
    proofs += [_under(word) for word in _USUAL_WORDS]
    proofs += [Proof("header", name) for name in _USUAL_HEADERS]
    return list(dict.fromkeys(proofs))


def carriers_in_source(root: str | None) -> list[Proof]:
    """An app that makes up its own scheme word spells it out near the header's name."""
    found: dict[str, None] = {}
    files = (file for file in project_files(Path(root)) if file.suffix == ".py") if root else ()
    for _, file in zip(range(_MAX_SOURCE_FILES), files, strict=False):
        try:
            text = file.read_text(encoding="utf-8", errors="replace")
        except OSError:
            continue
        for mention in _ABOUT_THE_HEADER.finditer(text):
            nearby = text[max(0, mention.start() - 100) : mention.end() + 300]
            found |= dict.fromkeys(_QUOTED_WORD.findall(nearby))
    new = [word for word in found if word not in (*_USUAL_WORDS, "Authorization", "Basic")]
    new.sort(key=lambda word: not word[0].isupper())
    return [_under(word) for word in new[:MAX_WORDS_FROM_SOURCE]]


def _under(word: str) -> Proof:
    word = "Bearer" if word.lower() == "bearer" else word
    return Proof("header", "Authorization", f"{word} " if word else "")


def _stated_type(body: Json) -> str:
    if not isinstance(body, dict):
        return ""
    for key, value in body.items():
        if isinstance(value, str) and re.fullmatch("token_?type|scheme|type", key, re.I):
            return value
    return next(filter(None, map(_stated_type, body.values())), "")


def _in_json(value: Json, keys: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(value, dict) and len(keys) < 4:
        for key, member in value.items():
            if not words.NOT_THE_TOKEN.search(key) and not words.PASSWORD.search(key):
                yield from _in_json(member, (*keys, key))
    elif isinstance(value, str) and _LOOKS_LIKE_A_TOKEN.fullmatch(value):
        named = any(words.TOKEN.search(key) for key in keys)
        yield from [keys] if named or len(value) >= 20 else []


def _unlikeliness(keys: tuple[str, ...]) -> tuple[bool, bool]:
    path = "/".join(keys).lower()
    return not words.TOKEN.search(path), "access" not in path and "token" not in path
