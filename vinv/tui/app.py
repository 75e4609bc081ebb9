"""The application: its look, its life, and the loop that keeps it current."""

import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from anyio.abc import TaskGroup
from rich.terminal_theme import TerminalTheme
from textual.app import App
from textual.binding import Binding
from textual.theme import Theme

from vinv.messages.agent import AgentChoice
from vinv.messages.monitor import Snapshot
from vinv.operations.monitor import Monitor
from vinv.tui.actions import Actions
from vinv.tui.dashboard import Dashboard
from vinv.workspace.layout import Workspace

LOOK_EVERY_S = 1.0
THEME = Theme(
    "vinv",
    primary="#6cb0ff",
    accent="#62d2dc",
    success="#7fd18b",
    warning="#e8c268",
    error="#ff7f86",
    foreground="#dde2ea",
    background="#14171d",
    surface="#14171d",
    panel="#232834",
    variables={"footer-background": "#232834", "border-blurred": "#3b4354"},
)
# What "red", "green" and the rest come out as.
PALETTE = TerminalTheme(
    background=(20, 23, 29),
    foreground=(221, 226, 234),
    normal=[
        (120, 130, 150),
        (255, 127, 134),
        (127, 209, 139),
        (232, 194, 104),
        (108, 176, 255),
        (205, 156, 245),
        (98, 210, 220),
        (221, 226, 234),
    ],
)


class Top(App[None]):
    TITLE = "vinv top"
    CSS_PATH = "top.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [Binding("ctrl+c", "quit", show=False, priority=True)]

    def __init__(
        self, workspace: Workspace, agent: AgentChoice, tasks: TaskGroup, first: Snapshot
    ) -> None:
        # Without colour the terminal's own background must show, whatever it is.
        is_plain = "NO_COLOR" in os.environ
        super().__init__(ansi_color=is_plain)
        self.register_theme(THEME)
        self.theme = "ansi-dark" if is_plain else THEME.name
        self.ansi_theme_dark = PALETTE
        self.animation_level = "none"
        self.actions = Actions(self, workspace, agent, tasks)
        self._opening = (workspace, self.actions, first)

    def get_default_screen(self) -> Dashboard:
        self.dashboard = Dashboard(*self._opening)
        return self.dashboard

    async def action_quit(self) -> None:
        self.actions.start(self.actions.leave)


@asynccontextmanager
async def opened(
    workspace: Workspace, agent: AgentChoice, look_every_s: float = LOOK_EVERY_S
) -> AsyncIterator[Top]:
    """An app that is ready to run. Leaving the block stops whatever was started from it."""
    monitor = Monitor(workspace)

    async def follow(app: Top) -> None:
        while True:
            await anyio.sleep(look_every_s)
            snapshot = await monitor.look()
            if app.is_running:
                app.call_later(lambda seen=snapshot: app.dashboard.show(seen))

    async with anyio.create_task_group() as tasks:
        app = Top(workspace, agent, tasks, await monitor.look())
        tasks.start_soon(follow, app)
        yield app
        tasks.cancel_scope.cancel()


async def watch(workspace: Workspace, agent: AgentChoice) -> int:
    """Returns the exit code. A signal ends the app in order, which restores the terminal."""

    async def leave_on(signals: AsyncIterator[signal.Signals], app: Top) -> None:
        await anext(signals)
        app.exit()

    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        async with opened(workspace, agent) as app, anyio.create_task_group() as tasks:
            tasks.start_soon(leave_on, signals, app)
            await app.run_async()
            tasks.cancel_scope.cancel()
    return app.return_code or 0
