"""What users may write in `vinv.toml` or `[tool.vinv]`."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from msgspec import Meta

from vinv.messages.base import Record
from vinv.messages.finding import Finding

SETTINGS_VERSION = 1
MOST_CHOICES = 200
DEFAULT_MODEL = "ibm-granite/granite-embedding-30m-english"


class Section(Record, forbid_unknown_fields=True, omit_defaults=True, rename="kebab"):
    pass


class LoginSettings(Section):
    """An account that exists once the service is prepared. `${NAME}` reads its environment."""

    username: str = ""
    password: str = ""
    headers: dict[str, str] = {}
    admin: bool = False


class ServiceSettings(Section):
    """Overrides for one service. What is left out is discovered."""

    command: str | None = None
    directory: str | None = None
    python: str | None = None
    kind: Literal["http", "port", "mcp", "cli"] | None = None
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    prepare: tuple[str, ...] | None = None  # a step that starts with "-" may fail
    disposable: tuple[Annotated[str, Meta(pattern=r"^[\w.-]+:\d{1,5}$")], ...] = ()
    env: dict[str, str] = {}
    logins: tuple[LoginSettings, ...] = ()
    openapi: str | None = None
    skip: bool = False


class IgnoreSettings(Section):
    findings: tuple[str, ...] = ()
    routes: tuple[str, ...] = ()  # "GET /items/{id}", with shell wildcards

    def __post_init__(self) -> None:
        for ignored in self.findings:  # a prefix would also hide findings that are yet to come
            if not re.fullmatch(r"[0-9a-f]{6}", ignored.strip().lower()):
                raise ValueError(f"{ignored!r} is not a finding's whole id, such as '3f9a1c'")

    def covers_route(self, unit: str) -> bool:
        """A pattern with no method stands for every method."""
        method, _, path = unit.partition(" ")
        for pattern in self.routes:
            *methods, paths = pattern.split() or [""]
            if fnmatchcase(path, paths) and all(fnmatchcase(method, m.upper()) for m in methods):
                return True
        return False

    def covers(self, finding: Finding) -> bool:
        ids = (ignored.strip().lower() for ignored in self.findings)
        return finding.id in ids or self.covers_route(finding.unit)


class SearchSettings(Section):
    model: Annotated[str, Meta(pattern=r"^[^\x00]+$", max_length=200)] = DEFAULT_MODEL
    query_prefix: Annotated[str, Meta(max_length=300)] = ""
    document_prefix: Annotated[str, Meta(max_length=300)] = ""


class CommandSettings(Section):
    """One invocation of a command-line tool, for `vinv campaign`."""

    command: Annotated[str, Meta(max_length=10_000)] = ""
    exit_code: Annotated[int, Meta(ge=0, le=255)] = 0
    choices: dict[str, tuple[str | int | float | bool, ...]] = {}  # by option or `{placeholder}`
    stdin: str = ""
    env: dict[str, str] = {}
    timeout: Annotated[float, Meta(gt=0, le=600)] = 30.0

    def __post_init__(self) -> None:
        if not self.command.strip():
            raise ValueError("it needs a `command`")
        if sum(map(len, self.choices.values())) > MOST_CHOICES:
            raise ValueError(f"it lists more than {MOST_CHOICES} choices")
        if "\0" in "".join(map(str, (self.command, *self.env, *self.env.values()))):
            raise ValueError("it holds a NUL character")
        for name, values in self.choices.items():
            if not values or any("\0" in str(value) for value in (name, *values)):
                raise ValueError(f"the choices of `{name}` are empty, or hold a NUL character")
            if not name.startswith("-") and f"{{{name}}}" not in self.command:
                raise ValueError(f"`{name}` is no option such as `--{name}`, and no `{{{name}}}`")


class CampaignSettings(Section):
    python: str | None = None
    skip: tuple[str, ...] = ()  # dotted names, with shell wildcards
    references: dict[str, str] = {}  # what a function must agree with, both by dotted name
    evaluators: tuple[str, ...] = ()  # functions that must evaluate source as CPython does
    against: str | None = None  # a git ref whose functions today's must agree with
    allow_uncontained: bool = False
    workers: Annotated[int, Meta(ge=1, le=256)] | None = None  # None for one on each core


class VerifySettings(Section):
    """Read from the base, never from the change that is being judged."""

    accept: tuple[str, ...] = ()  # objections, by name
    tests: bool = True
    test_arguments: tuple[str, ...] = ()


class Settings(Section):
    version: int = SETTINGS_VERSION
    budget: Annotated[float, Meta(gt=0, le=604_800)] = 60.0
    learn: bool = True
    services: dict[str, ServiceSettings] = {}
    ignore: IgnoreSettings = IgnoreSettings()
    search: SearchSettings = SearchSettings()
    verify: VerifySettings = VerifySettings()
    campaign: CampaignSettings = CampaignSettings()
    commands: dict[str, CommandSettings] = {}
