"""How a service is to be started. A plan holds secrets: never store or log one."""

from typing import Literal

from vinv.messages.base import Record

# For a needed variable that nothing says how to fill. A failure that quotes it is vinv's.
MADE_UP = "vinvmadeup"


class Decision(Record):
    """One choice that discovery made, as `vinv doctor` shows it. Free of secrets."""

    topic: str
    choice: str
    evidence: str


class Credential(Record):
    """An account, or a set of headers, that the prepared service should accept."""

    username: str = ""
    password: str = ""
    headers: dict[str, str] = {}
    admin: bool = False
    source: str = ""
    email: str = ""  # where it differs from the username
    guessed: bool = False  # read from code that may never have run


class BackingStore(Record):
    """A server that the app expects, at the address and credentials it expects."""

    kind: Literal["postgres", "redis", "s3", "smtp"]
    host: str
    port: int
    user: str = ""
    password: str = ""
    database: str = ""  # or bucket
    variables: tuple[str, ...] = ()  # the settings in the plan's `env` that name this address


class PrepareStep(Record):
    command: tuple[str, ...]
    required: bool = True  # a guessed step may fail without failing the start
    shown: str = ""  # what to call it, if `command` holds one of vinv's launchers


class ServicePlan(Record):
    """In commands and `env` values, `{python}`, `{port}` and `{root}` (the copy) are filled in."""

    name: str
    command: tuple[str, ...]
    kind: Literal["http", "port", "mcp", "cli"] = "http"
    framework: str = ""
    directory: str = "."  # the working folder, relative to the repo
    python: str | None = None  # absolute, with symlinks kept; None for other languages
    port: int | None = None  # where the command listens when it has no `{port}`
    import_paths: tuple[str, ...] = ()  # relative to the repo; they win over editable installs
    env: dict[str, str] = {}
    files: dict[str, str] = {}  # written into the copy first, by relative path; filled in as `env`
    readable: tuple[str, ...] = ()  # folders outside the repo that the commands need to read
    disposable: tuple[str, ...] = ()  # "host:port" of servers that the user gave up to the run
    prepare: tuple[PrepareStep, ...] = ()
    stores: tuple[BackingStore, ...] = ()
    credentials: tuple[Credential, ...] = ()
    openapi: str | None = None  # a URL path, or a file relative to the repo
    refusal: str | None = None  # why it must not be started, and the next step
    decisions: tuple[Decision, ...] = ()
