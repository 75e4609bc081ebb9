"""Fills in the values of a step that come from earlier answers or from an identity."""

import html
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from vinv.exercise.wire.reply import Reply
from vinv.exercise.wire.request import PARAMETER
from vinv.messages.case import FROM_IDENTITY, FROM_STEP, Inputs, Json

Lookup = Callable[[str, str], Json]  # from a reference's key and its text to its value

FIRST_LINK = "first-link"
ORIGIN = r"(?:https?://[^/\"']*)?"


class UnresolvedError(Exception):
    """A reference has no value, so its step cannot be sent."""


@dataclass(frozen=True)
class Source:
    """A place in an answer: "body /a/0", "location -1", "header etag", "link /posts/{id} id"."""

    kind: str
    where: str
    is_first: bool = False  # of the links that fit; otherwise the last

    @classmethod
    def parse(cls, text: str) -> "Source":
        kind, _, where = text.partition(" ")
        if is_first := kind == FIRST_LINK:
            kind = "link"
        valid = {
            "body": not where or where.startswith("/"),
            "location": re.fullmatch(r"-?\d{1,3}", where),
            "header": where,
            "link": f"{{{where.rpartition(' ')[2]}}}" in where,
        }
        if not valid.get(kind):
            raise UnresolvedError(f"{text!r} names no body, location, header or link")
        return cls(kind, where, is_first)

    @property
    def keys(self) -> list[str]:
        """The parts of a JSON pointer."""
        return [key.replace("~1", "/").replace("~0", "~") for key in self.where.split("/")[1:]]

    @property
    def link_pattern(self) -> str:
        """Its last match is the link to the template, and its group the wanted parameter."""
        template, _, wanted = self.where.rpartition(" ")
        pieces = PARAMETER.split(template)
        pieces[::2] = map(re.escape, pieces[::2])
        segment = "[^/\"'?#]+"
        pieces[1::2] = [f"({segment})" if name == wanted else segment for name in pieces[1::2]]
        start = r"(?s)\A.*?" if self.is_first else ""
        return f"{start}(?:href|action)=[\"']{ORIGIN}{''.join(pieces)}[\"'?#]"

    def read(self, reply: Reply) -> Json:
        try:
            return self._read(reply)
        except (LookupError, TypeError, ValueError):
            raise UnresolvedError(f"the answer has no {self.kind} {self.where}") from None

    def _read(self, reply: Reply) -> Json:
        if self.kind == "header":
            return reply.headers[self.where.lower()]
        if self.kind == "location":
            return unquote(segments(reply.location)[int(self.where)])
        if self.kind == "link":
            return unquote(html.unescape(re.findall(self.link_pattern, reply.text)[-1]))
        if not reply.is_json:
            raise ValueError
        node = reply.json
        for key in self.keys:
            if not isinstance(node, list | dict):
                raise TypeError
            node = node[int(key)] if isinstance(node, list) else node[key]
        return node


def link_selector(page: Reply, template: str, name: str, value: str) -> str:
    """How to find `value` on such a page again. A listing puts its newest entry last, or first."""
    where = f"{template} {name}"
    with suppress(UnresolvedError):
        if Source("link", where).read(page) != value == Source("link", where, True).read(page):
            return f"{FIRST_LINK} {where}"
    return f"link {where}"


def pointer(*keys: str) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def url_path(url: str) -> str:
    return re.split("[?#]", re.sub(f"^{ORIGIN}", "", url))[0]


def segments(url: str) -> list[str]:
    return [part for part in url_path(url).split("/") if part]


def parse_from(text: str) -> tuple[int, Source]:
    """The step and the place that a `$from` reference names."""
    number, _, source = text.partition(" ")
    if not re.fullmatch(r"[0-9]{1,6}", number):
        raise UnresolvedError(f"{text!r} does not start with the number of a step")
    return int(number), Source.parse(source)


def parse_identity(text: str) -> tuple[str, str]:
    identity, _, attribute = text.partition(" ")
    if attribute not in ("username", "email", "password", "id"):
        raise UnresolvedError(f"{text!r} names no username, email, password or id")
    return identity, attribute


def resolve(inputs: Inputs, lookup: Lookup) -> Inputs:
    path, query, headers = (
        {name: _substitute(value, lookup) for name, value in part.items()}
        for part in (inputs.path, inputs.query, inputs.headers)
    )
    return Inputs(path, query, headers, _substitute(inputs.body, lookup), inputs.encoding)


def references(inputs: Inputs) -> list[tuple[str, str]]:
    found: list[tuple[str, str]] = []
    resolve(inputs, lambda key, text: found.append((key, text)))
    return found


def _substitute(value: Json, lookup: Lookup) -> Json:
    if isinstance(value, list):
        return [_substitute(item, lookup) for item in value]
    if not isinstance(value, dict):
        return value
    if len(value) == 1:
        [(key, text)] = value.items()
        if key in (FROM_STEP, FROM_IDENTITY) and isinstance(text, str):
            return lookup(key, text)
    return {key: _substitute(member, lookup) for key, member in value.items()}
