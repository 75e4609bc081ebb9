"""A job's progress on stderr: notes, findings as they land, and on a terminal a status line."""

from typing import Self

from rich.text import Text

from vinv.cli.common import console, printable
from vinv.cli.render_findings import notice
from vinv.messages.jobs import JobView


class LiveView:
    def __init__(self) -> None:
        self._console = console(stderr=True)
        self._status = self._console.status(Text("starting"))
        self._states: dict[str, str] = {}

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def start(self) -> None:
        if self._console.is_terminal:
            self._status.update(Text("starting"))
            self._status.start()

    def stop(self) -> None:
        self._status.stop()

    def say(self, text: str) -> None:
        self._console.print(Text(printable(text), "dim"))

    def show(self, view: JobView) -> None:
        for note in view.notes:
            self.say(note)
        for finding in view.findings:
            before, self._states[finding.id] = self._states.get(finding.id), finding.state
            if finding.state not in (before, "ignored") and not (
                finding.advice and finding.state == "open"
            ):
                self._console.print(notice(finding))
        if progress := view.progress:
            line = f"{progress.service}: {progress.phase}"
            if progress.units_total:
                line += f", {progress.requests:,} requests, {progress.units_succeeded}"
                line += f" of {progress.units_total} endpoints succeeded"
            self._status.update(Text(printable(line)))
