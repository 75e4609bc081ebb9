"""A run is one request or one test: the unit that passes or fails."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import frames, recorder
from .recorder import now

if TYPE_CHECKING or not recorder.NATIVE:
    from .pure_runs import end_run, start_run
else:
    start_run, end_run = recorder.core.start_run, recorder.core.end_run

__all__ = ["Run", "begin", "current", "end_run", "start_run"]

_EXCEPTIONS_KEPT = 64


class Run(recorder.Scope):
    """With `feedback`, it also gathers what steers the exerciser. That is never written down."""

    # Most runs never change these, so they are not set one by one.
    is_test = False
    blocked: tuple[str, ...] = ()
    comparisons: Sequence[tuple[int, str, object, object]] = ()
    lookups: Sequence[tuple[object, str]] = ()  # a container, and the key asked of it
    exceptions: Sequence[BaseException] = ()

    def gather_feedback(self) -> None:
        self.comparisons, self.lookups = [], []
        self.left_operands: dict[int, object] = {}
        self.visits: dict[int, int] = defaultdict(int)  # by comparison site
        self.feedback = True

    @property
    def arms(self) -> set[int]:
        return set(self.hits)

    @property
    def entered(self) -> set[str]:
        return set(filter(None, map(frames.symbol_names.get, list(self.hits))))

    def note_exception(self, error: BaseException) -> None:
        if self.feedback and not any(seen is error for seen in self.exceptions):
            self.exceptions = [*self.exceptions, error][-_EXCEPTIONS_KEPT:]

    def end(
        self,
        failed: bool,
        status: int | None = None,
        name: str | None = None,
        error: BaseException | None = None,
    ) -> None:
        end_run(self, failed, status, name, error)

    def failure(self, error: BaseException) -> bytes:
        """The JSON that the run's end holds for `error`."""
        try:
            return recorder.to_json(frames.failure(error, self)).encode("utf-8", "replace")
        except Exception:
            return b"null"


def begin(name: str, feedback: bool = False, hits: dict[int, int] | None = None) -> Run:
    """Start a run and make it current. `name` is stored as it is, so it must hold no secret."""
    run: Run = start_run(Run, name, hits)
    if feedback:
        run.gather_feedback()
    return run


def current() -> Run | None:
    scope: Run = now.get().scope
    if scope is recorder.UNKNOWN:
        scope = recorder.position().scope
    return scope if scope.number and not scope.ended else None
