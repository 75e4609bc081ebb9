"""`vinv top` under Textual's pilot."""

import re
from contextlib import asynccontextmanager

import anyio
from textual.notifications import Notify

from vinv.messages.agent import AgentChoice
from vinv.tui.app import opened
from vinv.workspace.layout import Workspace

NEVER = float("inf")


class Piloted:
    def __init__(self, pilot, notices):
        self.app, self.press, self._pilot, self._notices = pilot.app, pilot.press, pilot, notices

    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, look):
        """`look` is a function, or a text for the screen to show, with runs of spaces as one."""
        is_there = look if callable(look) else lambda: look in re.sub(" +", " ", self.screen())
        with anyio.move_on_after(120):
            while not is_there():
                await anyio.sleep(0.1)
            return
        raise AssertionError(f"no {look!r} in:\n{self.screen()}\n{self._notices}")

    async def notice(self):
        """The next one. They are not read off the screen, which they leave after a while."""
        await self.until(lambda: self._notices)
        notice = self._notices.pop(0)
        return f"{notice.title}. {notice.message}"

    async def select(self, tab, key):
        await self.press(tab)
        panel = self.app.dashboard.panels[self.app.dashboard.current]
        await self.until(lambda: key in [option.id for option in panel.rows.options])
        await self.press("home", *"j" * panel.rows.get_option_index(key))
        await self.until(lambda: panel.selected == key)

    async def answer(self, key, question, *keys):
        """Presses a key once the footer offers it, and answers what it asks."""
        await self.until(lambda: key in self.app.screen.active_bindings)
        await self.press(key)
        await self.until(question)
        await self.press(*keys)

    async def show(self, snapshot):
        self.app.dashboard.show(snapshot)
        await self._pilot.pause()


@asynccontextmanager
async def piloted(root, size=(80, 24), agent_command=None, look_every_s=0.5):
    heard, notices = set(), []

    def hear(message):
        if isinstance(message, Notify) and message.notification.identity not in heard:
            heard.add(message.notification.identity)
            notices.append(message.notification)

    async with (
        opened(Workspace.holding(root), AgentChoice(None, agent_command), look_every_s) as app,
        app.run_test(size=size, message_hook=hear) as pilot,
    ):
        yield Piloted(pilot, notices)
