"""Reads the codes out of an activation mail, under names that hold for the next account's too."""

import html
import re
from collections.abc import Iterator, Sequence
from urllib.parse import parse_qsl, unquote

from vinv.exercise.login import words
from vinv.exercise.wire.references import ORIGIN, pointer, segments
from vinv.messages.case import Json

_MAX_WORDS = 3
_LINK = re.compile(r"""(?:https?://|(?<![^\s"'(])/(?=\w))[^\s"'<>()\[\]]{1,2000}""")
_MARKUP = re.compile(r"(?s)<style\b.{0,20000}?</style>|<[^<>]*>")
_CODE = re.compile(r"\d{4,10}|[A-Z\d-]{6,}|[\w.:=~+-]{16,}")
_LONG_PIECE = re.compile(r"[/=][\w.:%~+-]{20,}={0,2}(?:[/&?]|$)")


def link_in(letters: Sequence[str]) -> str:
    """The link that is named as an activation, else one with room for a token, else nothing."""
    links = [
        found.replace("&amp;", "&").rstrip(".,;:!")
        for letter in letters
        for found in _LINK.findall(letter)
    ]
    named = (link for link in links if words.ACTIVATES.search(_after_host(link)))
    roomy = (link for link in links if _LONG_PIECE.search(_after_host(link)))
    return next(named, "") or next(roomy, "")


def codes_in(letters: Sequence[str], answer: Json) -> dict[str, str]:
    """The likeliest first: "query token", "segment -1", "word 0", or "body /code" in `answer`."""
    link = link_in(letters)
    codes = {f"query {key}": value for key, value in query_of(link).items()}
    # A page's own router may keep its path in the fragment.
    pieces = segments(link) + segments(link.partition("#")[2])
    codes |= {f"segment {-n}": unquote(piece) for n, piece in enumerate(reversed(pieces), 1)}
    prose = html.unescape(_LINK.sub(" ", _MARKUP.sub(" ", " ".join(letters))))
    found = (word.strip("\"'()[]*.,;:!") for word in prose.split())
    bare = list(dict.fromkeys(filter(_CODE.fullmatch, found)))[:_MAX_WORDS]
    return codes | {f"word {n}": word for n, word in enumerate(bare)} | dict(_handed_out(answer))


def query_of(link: str) -> dict[str, str]:
    return dict(parse_qsl(link.partition("?")[2].partition("#")[0]))


def _after_host(link: str) -> str:
    return re.sub(f"^{ORIGIN}", "", link)


def _handed_out(answer: Json) -> Iterator[tuple[str, str]]:
    for key, value in answer.items() if isinstance(answer, dict) else ():
        if isinstance(value, str) and words.ACTIVATES.search(key):
            yield f"body {pointer(key)}", value
