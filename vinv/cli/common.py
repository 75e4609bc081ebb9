"""What every command shares: the repo, `--json`, exit codes and errors."""

import functools
import math
import sys
from collections.abc import Awaitable, Callable
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn, TypeVar

import typer

from vinv.messages.errors import VinvError
from vinv.messages.text import count as count
from vinv.messages.text import printable as printable
from vinv.workspace.layout import Workspace

if TYPE_CHECKING:
    from rich.console import Console

T = TypeVar("T")

Repo = Annotated[
    Path | None, typer.Option("-C", metavar="PATH", help="Work on the repo that holds PATH.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document on stdout.")]
Service = Annotated[
    str | None, typer.Option("--service", metavar="NAME", help="Only this service.")
]


class Exit(IntEnum):
    FINE = 0
    PROBLEM = 1
    COULD_NOT_CHECK = 2
    INTERRUPTED = 130


def workspace_of(repo: Path | None) -> Workspace:
    return Workspace.holding(repo or Path.cwd(), named=repo is not None)


def check_budget_and_seed(budget: float | None, seed: int | None) -> None:
    if budget is not None and not 0 < budget < math.inf:
        raise VinvError("--budget must be a number of seconds above 0.", "Try --budget 60.")
    if seed is not None and not 0 <= seed < 2**63:
        raise VinvError("--seed must be from 0 to 2**63 - 1.", "Try --seed 1.")


def finish(code: int) -> NoReturn:
    raise typer.Exit(code)


class _JsonOutput:
    """With `--json`, stdout gets exactly one document, however the command ends."""

    blank: object = {}  # an error document also has these fields, for scripts that expect them
    _printed = False

    def print(self, document: object) -> None:
        import msgspec

        from vinv.messages.codec import to_json

        self._printed = True
        sys.stdout.buffer.write(msgspec.json.format(to_json(document)) + b"\n")
        sys.stdout.flush()

    def fail(self, error: VinvError) -> None:
        import msgspec

        if not self._printed:
            said = {"error": printable(error.problem), "next_step": printable(error.next_step)}
            self.print(msgspec.to_builtins(self.blank) | said)


json_output = _JsonOutput()
print_json = json_output.print


def write_output(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise VinvError(f"Cannot write {file}: {error.strerror}.", "Name another file.") from None


@functools.cache
def console(*, stderr: bool = False) -> "Console":
    """Results go to stdout, progress to stderr. Neither reads markup in what it is given."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def print_error(error: VinvError) -> None:
    from rich.text import Text

    lines = Text.assemble(("error: ", "bold red"), printable(error.problem))
    if error.next_step:
        lines.append_text(Text.assemble("\n", ("help: ", "bold cyan"), printable(error.next_step)))
    console(stderr=True).print(lines)


def until_interrupted(work: Callable[[], Awaitable[T]]) -> T:
    """Run `work`. Ctrl-C, SIGTERM or SIGHUP cancels it, lets it clean up, and is then raised."""
    import signal

    import anyio

    from vinv.supervision.errors import first_leaf
    from vinv.supervision.event_loop import run_quietly

    async def race() -> list[T]:
        results = []
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            async with anyio.create_task_group() as tasks:

                async def cancel_on_signal() -> None:
                    await anext(signals)
                    tasks.cancel_scope.cancel()

                tasks.start_soon(cancel_on_signal)
                results.append(await work())
                tasks.cancel_scope.cancel()
        return results

    try:
        results = run_quietly(race)
    except ExceptionGroup as group:
        raise first_leaf(group) from None
    if not results:
        raise KeyboardInterrupt
    return results[0]
