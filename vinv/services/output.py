"""What a jailed process printed, and what that says about why it failed."""

import contextlib
import fcntl
import os
import re
import signal
import tempfile
from collections.abc import Sequence

from vinv.messages.errors import VinvError
from vinv.services.secrets import redact
from vinv.services.site import Site

TAIL_BYTES = 64 * 1024
LARGEST_OUTPUT = 32 << 20
SHOWN_LINES = 12
LONGEST_LINE = 300
_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_EXCEPTION = re.compile(
    r"^(?:\w+\.)*[A-Z]\w*(?:Error|Exception|Configured|Exist|NotFound)\b.*", re.M
)
_FRAME = re.compile(r'^\s*File "(.+)", line (\d+)', re.M)
_NEXT_STEPS = {
    r"containment cannot stop": "Install bubblewrap, which can, and run again.",
    r"No module named '?([\w.]+)": (
        "Install what provides `{}` in the project's environment, or set `python` in vinv.toml."
    ),
    r"cannot import name .* from '(\w+)[\w.]*' \(.*site-packages": (
        "The installed `{}` is not a version that the code works with. Install the versions that "
        "the project pins, or set `python` in vinv.toml."
    ),
    r"Field required|KeyError: '[A-Z_]+'|environment variable|UndefinedValueError": (
        "Give the missing setting a throwaway value in .env, or under `env` in vinv.toml."
    ),
    r"Address already in use": "Put {{port}} in the service's `command` in vinv.toml.",
    r"(?i)connection refused|network is unreachable|name resolution|name or service not known"
    r"|could not translate host|vinv blocked": (
        "The app runs with no network. Use `env` in vinv.toml to turn off what it connects to, "
        "or name a throwaway server under `disposable`."
    ),
    r"Read-only file system": "Use `env` in vinv.toml to point that path into the repo.",
    r"no such table|relation .* does not exist": (
        "Name the command that creates the tables under `prepare` in vinv.toml."
    ),
    r"\b(?i:please (?:configure|set)|must (?:configure|set)) [\w ]{0,20}?\b([A-Z][A-Z_]{3,})\b": (
        "Give {} a value under `env` in vinv.toml. `prepare` can make what it names."
    ),
    r"(?i)\b(not|no \S+) configured": "Point the app at its settings with `env` in vinv.toml.",
    r"(?m)^(NameError|SyntaxError|IndentationError)\b": (
        "Correct that line. If it needs another version of Python, set `python` in vinv.toml."
    ),
    r"(?im)^usage: ": "It wants other arguments: give the whole `command` in vinv.toml.",
}
_USUAL_NEXT_STEP = "Check the command with `vinv doctor`, and correct it in vinv.toml."


class Output:
    """A file rather than a pipe, so that the process never waits for a reader."""

    def __init__(self, site: Site, secrets: Sequence[str]) -> None:
        # In a folder that the jail may write, or a program could not open /dev/stdout.
        descriptor, _ = tempfile.mkstemp(suffix=".log", dir=site.run)
        fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_APPEND)
        self.file = os.fdopen(descriptor, "ab", buffering=0)
        self._secrets, self._copy = secrets, f"{site.copy}/"

    def size(self) -> int:
        return os.fstat(self.file.fileno()).st_size

    def clear(self) -> None:
        self.file.truncate(0)

    def trim(self) -> None:
        if self.size() > LARGEST_OUTPUT:
            self.clear()

    def text(self) -> str:
        """Its end, redacted."""
        start = max(0, self.size() - TAIL_BYTES)
        tail = os.pread(self.file.fileno(), TAIL_BYTES, start).decode(errors="replace")
        if start:  # The cut may have fallen inside a secret.
            tail = tail.partition("\n")[2]
        return redact(_CONTROL.sub("", tail), self._secrets)

    def last_lines(self) -> str:
        lines = [line for line in self.text().splitlines() if line.strip(" ^~")]
        return "\n".join(line[:LONGEST_LINE] for line in lines[-SHOWN_LINES:])

    def last_exception(self) -> str | None:
        """With the innermost line of the project's own code before it."""
        text = self.text()
        if not (raised := list(_EXCEPTION.finditer(text))):
            return None
        own = [
            f" (at {file.removeprefix(self._copy)}:{line})"
            for file, line in _FRAME.findall(text[: raised[-1].start()])
            if file.startswith(self._copy) and "site-packages" not in file
        ]
        return raised[-1][0][:LONGEST_LINE] + "".join(own[-1:])

    def failure(self, what_happened: str, next_step: str = _USUAL_NEXT_STEP) -> VinvError:
        cause, lines = self.last_exception(), self.last_lines()
        problem = redact(what_happened, self._secrets) + (f": {cause}" if cause else ".")
        for pattern, advice in _NEXT_STEPS.items():
            if found := re.search(pattern, f"{cause}\n{lines}"):
                next_step = advice.format(*found.groups())
                break
        shown = [f"  {line}" for line in lines.splitlines()]
        return VinvError("\n".join([problem, *shown]), next_step)

    def close(self) -> None:
        self.file.close()


def describe_exit(code: int) -> str:
    with contextlib.suppress(ValueError):
        return f"was killed by {signal.Signals(-code).name}"
    return f"exited with code {code}"
