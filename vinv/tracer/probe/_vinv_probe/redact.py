"""Takes secrets out of text before it leaves the process."""

import functools
import os
import re
from collections.abc import Callable, Iterable

from . import config

MARK = "[redacted]"

_SHORTEST_SECRET = 4
_LONGEST_TEXT = 600
_SEARCHED = 4 * _LONGEST_TEXT

_ANYWHERE = r"passw|passphrase|passcode|secret|credential|apikey|authorization|privatekey"
_WORDS = (
    r"pass|pwd?|[a-z]*tokens?|auth|bearer|jwt|cookies?|pin|t?otp|cvv|cvc|ssn|iban|salt|dsn|csrf\w*"
    r"|(?:api|access|private|signing|encryption|license|session)_keys?|session_?id"
    r"|card_?(?:number|no)|credit_?card|(?:pin|security|verification|recovery)_?code"
)
# These say something about a secret without being one.
_HARMLESS = (
    r"_(?:count|len|length|type|url|uri|path|file|name|field|minutes|seconds|ttl)$"
    r"|^(?:max|min|num|total|input|output|prompt|completion)_tokens$"
)


@functools.lru_cache(maxsize=4096)
def is_sensitive(name: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z0-9])", "_", name[:200])
    words = re.sub(r"[\W_]+", "_", spaced).lower().strip("_")
    if re.search(_HARMLESS, words):
        return False
    return re.search(rf"{_ANYWHERE}|(?:^|_)(?:{_WORDS})(?:_|$)", words) is not None


def as_secret(value: object) -> str | None:
    """The text to look for, unless `value` is no scalar or too short to tell from other text."""
    if type(value) is bytes:
        value = value[:_SEARCHED].decode("utf-8", "replace")
    elif type(value) is int and value.bit_length() <= 128:
        value = str(value)
    if type(value) is str and len(value) >= _SHORTEST_SECRET:
        return value[:_SEARCHED]
    return None


def holds_secret(value: str, also: Iterable[str] = ()) -> bool:
    if len(value) < _SHORTEST_SECRET:
        return False
    holds = value.__contains__
    return any(map(holds, also)) or any(map(holds, _given))


def known(value: str, also: Iterable[str] = ()) -> str:
    """`value` without the exact secrets, as they are or as `repr` escapes them."""
    secrets = {*_given, *also}
    found = [form for secret in secrets for form in {secret, repr(secret)[1:-1]} if form in value]
    if not found:
        return value
    return re.sub("|".join(map(_pattern_of, sorted(found, key=len, reverse=True))), MARK, value)


def _pattern_of(secret: str) -> str:
    """Cutting a few letters out of a longer word would garble it, and give those letters away."""
    is_plain = len(secret) < 8 and secret.isalpha() and secret.islower()
    at_word_start = r"(?<!(?<!\\)[a-z])"  # the letter of an escape, such as \n, is not a word's
    return f"{at_word_start}{secret}(?![a-z])" if is_plain else re.escape(secret)


def text(value: str, also: Iterable[str] = ()) -> str:
    """`value` without known secrets or anything shaped like one, cut short, as valid UTF-8."""
    value = _redact_named_values(known(value[: 3 * _SEARCHED], also)[:_SEARCHED])
    for pattern, replacement in _shapes():
        value = pattern.sub(replacement, value)
    if len(value) > _LONGEST_TEXT:
        value = value[: _LONGEST_TEXT - 3] + "..."
    return value.encode("utf-8", "backslashreplace").decode()


_NAME = r"""(?<![\w-])([A-Za-z_-][\w-]{0,60})\\?["']?\)?(?:\s{0,3}(?:=>|[:=])\s{0,3}|', (?=b?'))"""
_VALUE = (
    r"""b?"(?:[^"\\]|\\.)*"?|b?'(?:[^'\\]|\\.)*'?|\[[^\]]*\]?|\{[^}]*\}?|\([^)]*\)?"""
    r"""|(?:(?i:bearer|basic|token|digest) +)?[^\s,;&)}\]]+"""
)


def _redact_named_values(value: str) -> str:
    """Handles `password=x`, `"token": "x"`, `Authorization: Bearer x` and the like."""
    kept, end = [], 0
    for name in re.finditer(_NAME, value):
        if name.start() >= end and is_sensitive(name[1]):
            secret = re.compile(_VALUE).match(value, name.end())
            if secret is not None and secret[0] not in ("None", "null"):
                kept += [value[end : name.end()], MARK]
                end = secret.end()
    return "".join([*kept, value[end:]])


def _redact_if_random(match: re.Match[str]) -> str:
    word = match[0]
    changes = len(re.findall(r"[A-Za-z]\d", word))
    is_uuid = re.fullmatch(r"[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}", word)
    return MARK if changes >= 3 and not is_uuid else word


def _redact_rejected_input(match: re.Match[str]) -> str:
    return f"{match[1]}{match[2]}{MARK}" if is_sensitive(match[1]) else match[0]


@functools.cache
def _shapes() -> list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]]:
    return [
        (re.compile(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*"), MARK),
        (re.compile(r"(://[^\s/:@]*:)[^\s/]+@"), rf"\1{MARK}@"),
        (re.compile(r"\b(Bearer|Basic) +(?=[\w+/.~-]*[\dA-Z=])[\w+/=.~-]{8,}"), rf"\1 {MARK}"),
        (re.compile(r"\beyJ[\w-]{6,}\.[\w.-]+|\$(?:2[aby]|argon2\w*)\$[\w$./+=,]+"), MARK),
        (re.compile(r"\b(?:[sr]k[-_]|gh[pousr]_|xox[a-z]-|glpat-|AKIA|AIza)[\w-]{14,}"), MARK),
        # Database layers append whole rows to their errors.
        (re.compile(r"(\[parameters: |Failing row contains ).*"), rf"\1{MARK}"),
        (re.compile(r"(?m)^(\S+)(\n .*?input_value=).*"), _redact_rejected_input),
        (re.compile(r"[A-Za-z\d+_=-]{28,}"), _redact_if_random),
    ]


def _secrets_at_start() -> list[str]:
    if not config.root:
        return []
    # A short plain word, such as `postgres`, hides nothing and would garble messages.
    candidates = [(n, v) for n, v in os.environ.items() if len(v) >= 8 + v.isalpha()]
    from_environment = [value for name, value in candidates if is_sensitive(name)]
    given = [*config.secrets, *from_environment]
    # PWD is a folder, not a password.
    return [s for s in given if len(s) >= _SHORTEST_SECRET and not os.path.isdir(s)]


_given = _secrets_at_start()
