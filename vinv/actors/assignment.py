"""A claimed job, as seen from the threads that work on it."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from anyio import from_thread, lowlevel
from typing_extensions import TypeForm

from vinv.actors.names import LEDGER
from vinv.messages.codec import to_json
from vinv.messages.exploration import Progress
from vinv.messages.jobs import Append, Commit, Job, Say
from vinv.supervision.actor import DEFAULT_DEADLINE_S, Context
from vinv.supervision.errors import ActorDown
from vinv.workspace.layout import Workspace

R = TypeVar("R")
ASKS_ACROSS_RESTARTS = 5
PULSE_S = 0.5


class Superseded(Exception):
    """The job was cancelled, or has been claimed again."""


class Assignment:
    def __init__(self, workspace: Workspace, context: Context, job: Job) -> None:
        self.workspace = workspace
        self.job = job
        self._context = context
        self._loop = lowlevel.current_token()

    def ask(
        self, to: str, message: object, reply: TypeForm[R], within_s: float = DEFAULT_DEADLINE_S
    ) -> R:
        """If the actor dies meanwhile its successor is asked, so send only what may be repeated."""
        ask = partial(self._context.ask, to, message, reply, within_s)
        for _ in range(ASKS_ACROSS_RESTARTS - 1):
            try:
                return from_thread.run(ask, token=self._loop)
            except ActorDown:
                continue
        return from_thread.run(ask, token=self._loop)

    def tell(self, to: str, message: object, within_s: float = DEFAULT_DEADLINE_S) -> None:
        self.ask(to, message, None, within_s)

    def commit(self, **parts: Any) -> None:
        """Store the given fields of a `Commit` together."""
        if not self.ask(LEDGER, Commit(self.job.id, self.job.epoch, **parts), bool):
            raise Superseded

    def keep_latest(self, journal: str, document: object) -> None:
        """Store a document in place of the journal's earlier ones."""
        self.tell(LEDGER, Append(journal, to_json(document), keep=1))

    def say(self, progress: Progress | None = None, note: str = "") -> None:
        if not self.ask(LEDGER, Say(self.job.id, progress, note), bool):
            raise Superseded

    def pulse(self, progress: Progress) -> Callable[[], None]:
        """A sign of life for the watchdog, which may be given as often as is convenient."""
        due = 0.0

        def pulse() -> None:
            nonlocal due
            if time.monotonic() >= due:
                self.say(progress)
                due = time.monotonic() + PULSE_S

        return pulse
