"""Blanking what could be a credential, before any word of a file is stored or embedded.

Every function keeps the length of what it is given, so that offsets into the file stay true.
"""

import re

LOOK_BACK = 200

_NAMES = (
    rb"passw|passphrase|passcode|pwd|secret|credential|token|api_?key|authorization|bearer"
    rb"|(?<![a-z])(?:pass|salt|pin|otp|dsn)(?![a-z])|[a-z]_key|(?-i:[a-z]Key)"
)
_SENSITIVE = re.compile(rb"(?i)" + _NAMES)
_TAKES_A_PASSWORD = re.compile(rb"(?i)log_?in|sign_?in|auth|connect|crypt|hash|hmac|jwt")
_NAMED_VALUE = re.compile(
    rb"(?i)(?:" + _NAMES + rb""")\w{0,40}["']?[ \t]*(?:[:=]|(?<=bearer ))[ \t]*"""
    rb"""((?:bearer |basic )?(?:"[^"\n]*|'[^'\n]*|\S+))"""
)
_SHAPES = re.compile(
    rb"(?<=://)[^\s/@]{1,200}(?=@)|-----BEGIN [A-Z ]*KEY(?s:.*)"
    rb"|(?<![\w+/=-])(?=[\w+/=-]{16})(?=(?:[A-Za-z_+/=-]*\d+[A-Za-z]){2})[\w+/=-]+"
)
_PLAIN_WORD = re.compile(rb"[A-Za-z_./:<>{} -]*")
_ROUTE_OR_VARIABLE = re.compile(rb"/[a-z\d_./:<>{}-]*|[A-Z]+(?:_[A-Z]+)+")
_VISIBLE = re.compile(rb"[^\n]")


def scrub_prose(text: bytes) -> bytes:
    """For comments and sentences: `password: x`, a URL's login, keys and random-looking words."""
    text = _NAMED_VALUE.sub(lambda m: m[0][: -len(m[1])] + _blank(m[1]), text)
    return _SHAPES.sub(lambda match: _blank(match[0]), text)


def scrub_literal(source: bytes, start: int, end: int) -> bytes:
    """A string is kept if it is a sentence, a route or a plain word, and nothing near warns."""
    text = source[start:end]
    if not _ROUTE_OR_VARIABLE.fullmatch(text):
        lead = _lead(source, start)
        if _SENSITIVE.search(lead):
            return _blank(text)
        if len(text.split(None, 1)) < 2:
            is_plain = _PLAIN_WORD.fullmatch(text) and len(text) < 80
            if not is_plain or _TAKES_A_PASSWORD.search(lead):
                return _blank(text)
    return scrub_prose(text)


def _lead(source: bytes, start: int) -> bytes:
    """The code before a literal on its line, or on the line above if it opens its own."""
    before = source[max(0, start - LOOK_BACK) : start].rstrip(b"\"'`").rstrip(b"bfru").rstrip()
    return before.rpartition(b"\n")[2]


def _blank(text: bytes) -> bytes:
    return _VISIBLE.sub(b" ", text)
