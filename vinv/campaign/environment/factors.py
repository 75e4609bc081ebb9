"""What is varied, and when a result may rightly depend on it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from vinv.messages.base import Record
from vinv.messages.campaign import Outcome

TIME_ZONE, LOCALE, HASH_SEED, FOLDER = "time zone", "locale", "hash seed", "working folder"


@dataclass(frozen=True)
class Setting:
    factor: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    at_top: bool = True

    def __or__(self, other: "Setting") -> "Setting":
        return Setting("", {**self.env, **other.env}, self.at_top and other.at_top)

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.env.items()) or "another folder"


USUAL = Setting()
# A second process with nothing changed, for what varies with addresses, pids or import time.
CONTROL = Setting(env={"VINV_CONTROL": "1"})
# Zones are spelt out as POSIX allows, so that no zone database is needed.
SETTINGS = {
    "east": Setting(TIME_ZONE, {"TZ": "EAST-13:45"}),
    "west": Setting(TIME_ZONE, {"TZ": "WEST+10:30"}),
    "ascii": Setting(LOCALE, {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}),
    "seed-1": Setting(HASH_SEED, {"PYTHONHASHSEED": "1"}),
    "seed-2": Setting(HASH_SEED, {"PYTHONHASHSEED": "2"}),
    "elsewhere": Setting(FOLDER, at_top=False),
}
# Each worker imports the project, so settings are tried together until something differs.
GROUPS = (("east", "ascii", "seed-1", "elsewhere"), ("west", "seed-2"))

_SAYS_SO = {
    TIME_ZONE: r"\blocal|_local|system('s)? time|current time ?zone",
    LOCALE: r"locale|default encoding|platform",
    HASH_SEED: r"arbitrar|unordered|(any|particular|unspecified|undefined) order|random"
    r"|order (is|are) (not|un)|not preserv",
    FOLDER: r"(current|working) (dir|folder)|\bcwd\b|relative|project root",
}
_ASKS_FOR_LOCAL_TIME = re.compile(
    r"astimezone\(\)|localtime|mktime|tzlocal|time\.(timezone|tzname)"
)
_NAIVE_ARGUMENT = re.compile(r"datetime\((?![^)]*(tz|utc))|datetime\.m(in|ax)")
_SET_ARGUMENT = re.compile(r"set\(|\{[^:{}]+\}")
_PROJECT_FILE = re.compile(r"\.|.*\.(toml|cfg|ini)$|readme|requirements|setup\.py|makefile", re.I)


class Sighting(Record):
    """What the guest's `surroundings.call` answers."""

    outcome: Outcome
    asked: tuple[str, ...] = ()  # clock, locale, folder
    relative_paths: tuple[str, ...] = ()  # that exist, and that the caller did not name
    signatures: dict[str, str] = {}  # of the dependencies that it called

    @property
    def result(self) -> str:
        """The order inside a set or a mapping is no part of it."""
        if raised := self.outcome.raised:
            return f"raises {raised.exception}"
        value = self.outcome.value
        if value[:1] in ("'", '"'):
            return value
        return re.sub(r"\{[^{}]*\}", lambda braces: "".join(sorted(braces[0])), value)

    def __str__(self) -> str:
        return self.result if self.outcome.raised else f"gives {self.outcome.value[:70]}"


def is_meant(
    factor: str, usual: Sighting, varied: Sighting, *, words: str, body: str, call: str
) -> bool:
    """`words` are the function's name and documentation, and `body` is its source."""
    if re.search(_SAYS_SO[factor], words, re.IGNORECASE):
        return True
    if factor == TIME_ZONE:
        if _NAIVE_ARGUMENT.search(call):  # Python takes such a time to be local
            return "clock" in usual.asked or not re.search(r"\b(naive|as|a|in) UTC", words)
        asks = _ASKS_FOR_LOCAL_TIME.search(body) and not re.search("utc|gmt", words, re.IGNORECASE)
        return bool(asks) or "clock" in usual.asked or _is_at_the_calendars_edge(varied)
    if factor == LOCALE:
        return "locale" in usual.asked or _is_about_the_terminal(varied, body)
    if factor == HASH_SEED:
        is_raw_hash = re.fullmatch(r"-?\d{15,}", usual.outcome.value)
        promises = re.search(r"stable|determinis|persist|across", words, re.IGNORECASE)
        return bool(_SET_ARGUMENT.search(call) or is_raw_hash) and not promises
    named = (PurePosixPath(path).parts for path in usual.relative_paths)
    return "folder" in usual.asked or all(not p or _PROJECT_FILE.match(p[0]) for p in named)


def _is_at_the_calendars_edge(varied: Sighting) -> bool:
    raised = varied.outcome.raised
    return raised is not None and "out of range" in raised.message


def _is_about_the_terminal(varied: Sighting, body: str) -> bool:
    """An ASCII terminal or file name cannot take the text; a file's contents could have."""
    raised = varied.outcome.raised
    if raised is None or raised.exception == "UnicodeDecodeError":
        return False
    writes_text = re.search(r"(?<!stdout)(?<!stderr)\.write(_text|lines)?\(", body)
    return not writes_text or "encoding=" in body
