"""What the keys do. Those that cost money or change files ask first."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import anyio
from anyio.abc import TaskGroup
from textual.app import App
from textual.notifications import SeverityLevel
from textual.screen import ModalScreen

from vinv.agents.gateway import choose_agent
from vinv.messages.agent import AgentChoice
from vinv.messages.control import ActorStatus
from vinv.messages.episode import DEFAULT_ATTEMPTS, Episode, FixOptions
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding
from vinv.messages.jobs import JobView
from vinv.messages.monitor import Snapshot
from vinv.messages.text import count, printable
from vinv.operations import actors, episodes, exercise, fix
from vinv.operations.client import Observer
from vinv.tui.dialogs import Confirm, Field, Form
from vinv.workspace.layout import Workspace

R = TypeVar("R")
NOTICE_S = 10
_REPLAYED: dict[str, tuple[str, SeverityLevel]] = {
    "fails": ("still fails", "error"),
    "gone": ("is gone", "information"),
    "could-not-check": ("could not be checked", "warning"),
}


class Actions:
    def __init__(
        self, app: App[None], workspace: Workspace, agent: AgentChoice, tasks: TaskGroup
    ) -> None:
        self._app, self._workspace, self._agent, self._tasks = app, workspace, agent, tasks
        self.at_work: dict[str, str] = {}  # what was started here, and the latest word on each

    def start(self, action: Callable[..., Awaitable[None]], *about: object) -> None:
        self._tasks.start_soon(self._explained, partial(action, *about))

    async def restart(self, actor: ActorStatus) -> None:
        name = actor.name
        if actor.state == "running":
            effect = "Its process is killed. A job in hand resumes from its last checkpoint."
            if actors.is_service(name):
                effect = "The app starts again in its sandbox, with fresh throwaway data."
            if not await self._ask(Confirm(f"Restart {name}?", effect, "restart")):
                return
        await self._work(f"restarting {name}", lambda _: actors.restart(self._workspace, name))

    async def replay(self, finding: Finding) -> None:
        replay = partial(exercise.replay, self._workspace, finding.id)
        result = await self._work(f"replaying {finding.id}", replay)
        outcome, severity = _REPLAYED[result.outcome]
        self._tell(f"{finding.id} {outcome}", result.detail, severity)

    async def copy(self, finding: Finding) -> None:
        self._app.copy_to_clipboard(printable(finding.reproduce))
        self._tell("Sent to the terminal's clipboard", f"The shell lines that repeat {finding.id}.")

    async def fix(self, finding: Finding) -> None:
        effect = (
            f"{choose_agent(self._agent).name} gets the evidence and edits a copy of the repo. "
            "Its patch reaches your files only if it is verified. "
            "The agent runs for as long as this view is open."
        )
        if await self._ask(Confirm(f"Fix {finding.id}?", effect, "fix")):
            work = partial(fix.fix, self._workspace, finding.id, FixOptions(self._agent))
            self._tell_of(await self._work(f"fixing {finding.id}", work))

    async def carry_on(self, episode: Episode) -> None:
        await self.fix(episode.finding)

    async def revert(self, episode: Episode) -> None:
        files = ", ".join(episode.attempts[episode.applied - 1].files)
        effect = f"This undoes its changes to {files}, and keeps your other edits."
        if await self._ask(Confirm(f"Revert {episode.id}?", effect, "revert")):
            revert = partial(fix.revert, self._workspace, episode.id)
            self._tell_of(await self._work(f"reverting {episode.id}", lambda _: revert()))

    async def dispute(self, episode: Episode) -> None:
        fields = [Field("What is wrong with the fix?"), Field("A file of counterexamples, if any")]
        effect = "This reopens the episode. No agent starts until you press f."
        if answers := await self._ask(Form(f"Dispute {episode.id}", effect, fields)):
            reason, file = answers
            cases = self._workspace.root / Path(file) if file else None
            work = partial(fix.dispute, self._workspace, episode.id, reason, cases)
            self._tell_of(await self._work(f"disputing {episode.id}", work))

    async def answer(self, episode: Episode) -> None:
        assert episode.stall
        evidence = f"{episode.stall.reason}\n\n{episode.stall.evidence}"
        go_on = await self._ask(Confirm(f"{episode.id} has stalled", evidence, "go on", "end it"))
        hints: list[str] | None = [""]
        if go_on:
            effect = "A running Auto-Pilot carries it on. Otherwise, press f."
            hints = await self._ask(Form("Go on", effect, [Field("A hint for the agent, if any")]))
        if go_on is not None and hints:
            self._tell_of(await episodes.answer_stall(self._workspace, episode.id, go_on, hints[0]))

    async def budget(self, snapshot: Snapshot) -> None:
        pilot = snapshot.pilot
        if pilot and pilot.state != "stopped":
            used = f"Auto-Pilot has used {pilot.spent} of {count(pilot.budget, 'attempt')}."
            if more := await self._ask_number(used, "How many more?", DEFAULT_ATTEMPTS):
                await episodes.grant_budget(self._workspace, int(more))
                self._tell("Granted", f"Auto-Pilot has {count(int(more), 'more attempt')}.")
        else:
            scope = "No Auto-Pilot is running, so this is for the episodes to come."
            if each := await self._ask_number(scope, "Attempts each", snapshot.course.attempts):
                await episodes.set_budget(self._workspace, int(each))
                self._tell("Budget set", f"Each episode gets {count(int(each), 'attempt')}.")

    async def leave(self) -> None:
        effect = f"Leaving stops what you started here: {', '.join(self.at_work)}."
        if not self.at_work or await self._ask(Confirm("Leave?", effect, "leave", "stay")):
            self._app.exit()

    async def _explained(self, action: Callable[[], Awaitable[None]]) -> None:
        try:
            await action()
        except VinvError as error:
            self._tell("That could not be done", str(error), "error")

    async def _work(self, label: str, work: Callable[[Observer], Awaitable[R]]) -> R:
        def observe(view: JobView) -> None:
            phase = view.progress.phase if view.progress else self.at_work[label]
            self.at_work[label] = view.notes[-1] if view.notes else phase

        if label in self.at_work:
            raise VinvError(f"vinv is already {label}.")
        self.at_work[label] = ""
        try:
            return await work(observe)
        finally:
            del self.at_work[label]

    async def _ask(self, question: ModalScreen[R | None]) -> R | None:
        answers: list[R | None] = []
        answered = anyio.Event()

        def hear(answer: R | None) -> None:
            answers.append(answer)
            answered.set()

        self._app.push_screen(question, hear)
        await answered.wait()
        return answers[0]

    async def _ask_number(self, explanation: str, label: str, usual: int) -> str:
        answers = await self._ask(Form("Budget", explanation, [Field(label, str(usual), True)]))
        return answers[0] if answers else ""

    def _tell_of(self, episode: Episode) -> None:
        is_as_hoped = episode.state in ("verified", "reverted", "reopened")
        severity: SeverityLevel = "information" if is_as_hoped else "warning"
        self._tell(f"{episode.id}: {episode.state}", episode.detail, severity)

    def _tell(self, title: str, text: str, severity: SeverityLevel = "information") -> None:
        self._app.notify(
            printable(text),
            title=printable(title),
            severity=severity,
            timeout=NOTICE_S,
            markup=False,
        )
