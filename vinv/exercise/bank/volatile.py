"""Values that two runs a second apart agree on, but that another day or another start changes."""

import re
from datetime import UTC, date, datetime

from vinv.exercise.inputs.values import words_of
from vinv.messages.case import Json

DAY_S = 86400
_NEAR_DAYS = 400
_ADDRESSES = range(2**46, 2**48, 8)  # such as a thread's id, which a reset by forking keeps

_SECRET_WORDS = frozenset(
    [
        "password",
        "passwd",
        "pwd",
        "passphrase",
        "secret",
        "secrets",
        "token",
        "tokens",
        "key",
        "keys",
        "apikey",
        "auth",
        "jwt",
        "otp",
        "pin",
        "authorization",
        "cookie",
        "cookies",
        "session",
        "hash",
        "hashed",
        "salt",
        "signature",
        "credential",
        "credentials",
        "csrf",
        "nonce",
        "ssn",
        "cvv",
        "iban",
        "dsn",
    ]
)
_CLOCK_WORDS = frozenset(
    [
        "at",
        "time",
        "timestamp",
        "ts",
        "now",
        "today",
        "date",
        "elapsed",
        "took",
        "duration",
        "latency",
        "uptime",
        "ms",
        "ttl",
        "expires",
        "expiry",
        "exp",
        "iat",
        "age",
        "ago",
        "remaining",
        "since",
        "until",
        "overdue",
        "modified",
        "weekday",
        "pid",
        "port",
        "hostname",
        "etag",
    ]
)
_CALENDAR_WORDS = frozenset({"year", "month", "week", "day", "hour", "minute", "quarter"})
_MONTHS = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_ISO_DATE = re.compile(r"(?<!\d)(20\d\d)-?([01]\d)-?([0-3]\d)")
_CLOCK_TEXT = re.compile(
    r"\b\d{1,2}:\d\d(?::\d\d)?(?: ?[ap]\.?m\b\.?)?|\b\d{1,4}[/.]\d\d?[/.]\d{2,4}\b"
    rf"|\b(?:{_MONTHS})\.? \d{{1,4}}\w*,?|\b\d\d?(?:st|nd|rd|th)? (?:{_MONTHS})\b"
    r"|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b|\bjust now\b|\b\w+\s\w+\sago\b",
    re.I,
)
_RANDOM_TEXT = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![\w+-])(?=[\w+-]{0,60}\d)[\w+-]{20,}"
    r"|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{8,}\b|\b\d{10,}\b|/tmp/\S+|/var/folders/\S+",
    re.I | re.ASCII,
)
_OWN_ADDRESS = re.compile(r"(?:127\.0\.0\.1|localhost)(?::|%3A)\d+")


def is_secret_name(key: str) -> bool:
    return not _SECRET_WORDS.isdisjoint(words_of(key))


def is_volatile(key: str, value: Json, sent: str, now: float) -> bool:
    """`sent` is the text of the case's inputs: what merely comes back is as steady as they are."""
    if isinstance(value, str):
        if value in sent:
            return False
        return bool(_RANDOM_TEXT.search(value)) or _tells_the_time(key, value, now)
    if not isinstance(value, int | float):
        return False
    if isinstance(value, int) and value in _ADDRESSES:
        return str(value) not in sent
    named = set(words_of(key))
    if named & _CLOCK_WORDS or (not isinstance(value, bool) and _is_epoch(value, now)):
        return True
    return bool(named & _CALENDAR_WORDS) and not re.search(rf"\b{re.escape(str(value))}\b", sent)


def moved_with_the_clock(before: Json, after: Json, since: float, now: float) -> bool:
    """Whether a count of days or a date has moved by just the days that have passed."""
    # The app may count days in UTC, in local time, or in whole spans of 24 hours.
    passed = {
        int(now // DAY_S - since // DAY_S),
        (date.fromtimestamp(now) - date.fromtimestamp(since)).days,
        int((now - since) // DAY_S),
    } - {0}
    if isinstance(before, str) and isinstance(after, str):
        first, second = _first_date(before), _first_date(after)
        return bool(first and second and (second - first).days in passed)
    if type(before) is int and type(after) is int:
        return abs(after - before) in passed
    return False


def without_own_address(text: str) -> str:
    """The port differs from start to start."""
    return _OWN_ADDRESS.sub("localhost", text)


def steady_text(page: str) -> str:
    """What a reader sees of a page, less anything that looks like a time or a random id."""
    visible = re.sub(r"(?is)<(script|style)\b.*?(?:</\1>|\Z)|<[^<>]*>", " ", page)
    for pattern in (_RANDOM_TEXT, re.compile(r"\b20\d\d(?:-\d\d-\d\d\S*)?"), _CLOCK_TEXT):
        visible = pattern.sub("", visible)
    return " ".join(visible.split())


def _tells_the_time(key: str, text: str, now: float) -> bool:
    today = datetime.fromtimestamp(now, UTC).date()
    if (day := _first_date(text)) is not None:
        return abs((day - today).days) <= _NEAR_DAYS
    if _CLOCK_TEXT.search(text) or re.search(rf"(?<!\d){today.year}(?!\d)", text):
        return True
    return not (_CLOCK_WORDS | _CALENDAR_WORDS).isdisjoint(words_of(key))


def _first_date(text: str) -> date | None:
    found = _ISO_DATE.search(text)
    try:
        return found and date(*map(int, found.groups()))
    except ValueError:
        return None


def _is_epoch(number: float, now: float) -> bool:
    span = _NEAR_DAYS * DAY_S
    return any((now - span) * unit <= number <= (now + span) * unit for unit in (1, 1e3, 1e6, 1e9))


def is_a_time(key: str, text: str) -> bool:
    named = not _CLOCK_WORDS.isdisjoint(words_of(key))
    return named or bool(_ISO_DATE.search(text) or _CLOCK_TEXT.search(text))
