"""What `vinv run` shows, in each of its modes."""

import time
from collections.abc import Sequence

from vinv.cli.common import Exit, console, print_error, print_json, until_interrupted
from vinv.cli.live import LiveView
from vinv.cli.render_plan import print_plans
from vinv.cli.render_report import exit_code, leftover_rows, print_report
from vinv.messages.episode import FixOptions
from vinv.messages.errors import VinvError
from vinv.messages.jobs import JobView
from vinv.messages.orders import Explore, Plan
from vinv.messages.remote import Write
from vinv.messages.report import Report
from vinv.operations import exercise
from vinv.workspace.layout import Workspace


class RunSession:
    def __init__(self, workspace: Workspace, as_json: bool) -> None:
        self._workspace = workspace
        self._as_json = as_json
        self._live = LiveView()
        self._latest: Report | VinvError | None = None
        self._shown: set[str] = set()

    def once(self, order: Explore) -> Exit:
        with self._live:
            report = until_interrupted(lambda: exercise.run_once(self._workspace, order, self.show))
        return self._conclude(report)

    def campaign(self, order: Explore) -> Exit:
        with self._live:
            report = until_interrupted(lambda: exercise.campaign(self._workspace, order, self.show))
        return self._conclude(report)

    def against(self, order: Explore, base_url: str) -> Exit:
        def list_leftovers(writes: Sequence[Write]) -> None:
            for row in leftover_rows(writes):
                console(stderr=True).print(row)

        with self._live:
            report = until_interrupted(
                lambda: exercise.run_against(
                    self._workspace, order, base_url, self.show, list_leftovers
                )
            )
        return self._conclude(report)

    def pilot(self, order: Explore, options: FixOptions, budget: int, once: bool) -> Exit:
        from vinv.cli.crew import TerminalCrew
        from vinv.cli.render_episode import pilot_summary
        from vinv.operations.pilot import run_pilot

        with TerminalCrew() as crew:
            report, status = until_interrupted(
                lambda: run_pilot(self._workspace, order, options, budget, once, crew)
            )
        code = self._conclude(report)
        console(stderr=True).print(pilot_summary(status))
        return code

    def plan(self, order: Plan, base_url: str) -> Exit:
        with self._live:
            plans = until_interrupted(
                lambda: exercise.plan(self._workspace, order, base_url, self.show)
            )
        (print_json if self._as_json else print_plans)(plans)
        complete = plans.plans and all(service.state == "served" for service in plans.services)
        return Exit.FINE if complete else Exit.COULD_NOT_CHECK

    def watch(self, order: Explore) -> Exit:
        """Ctrl-C is how it normally ends, with the verdict of the last pass."""
        try:
            with self._live:
                unserved = until_interrupted(
                    lambda: exercise.run_and_watch(self._workspace, order, self)
                )
        except KeyboardInterrupt:
            if self._latest is None:
                raise
            if isinstance(self._latest, VinvError):
                raise self._latest from None
            if self._as_json:
                print_json(self._latest)
            return exit_code(self._latest)
        return self._conclude(unserved)

    def show(self, view: JobView) -> None:
        self._live.show(view)

    def pass_began(self) -> None:
        if self._latest:
            self._live.say(f"\n{time.strftime('%H:%M:%S')} A file changed. Checking again.")
        self._live.start()

    def pass_ended(self, outcome: Report | VinvError) -> None:
        self._live.stop()
        self._latest = outcome
        if isinstance(outcome, VinvError):
            print_error(outcome)
        elif not self._as_json:
            print_report(outcome, already_shown=self._shown)
            self._shown = {finding.id for finding in outcome.findings if finding.state == "open"}
        self._live.say("Watching for saves. Ctrl-C stops.")

    def _conclude(self, report: Report) -> Exit:
        (print_json if self._as_json else print_report)(report)
        return exit_code(report)
