"""The person at the terminal, as episodes and Auto-Pilot reach them."""

import sys

import anyio
from rich.text import Text

from vinv.cli.common import console, count, printable
from vinv.cli.live import LiveView
from vinv.cli.render_episode import headline, stall_text
from vinv.messages.episode import MAX_ATTEMPTS, Episode


class TerminalCrew(LiveView):
    def episode_ended(self, episode: Episode) -> None:
        console(stderr=True).print(headline(episode))

    async def more_attempts(self, spent: int) -> int:
        question = f"The budget of {count(spent, 'attempt')} is spent. How many more? [0] "
        while answer := await self._ask(question):
            if answer.isdecimal() and len(answer) < 9 and int(answer) <= MAX_ATTEMPTS:
                return int(answer)
            question = f"Give a number from 0 to {MAX_ATTEMPTS}: "
        return 0

    async def go_on(self, stalled: Episode) -> str | None:
        answer = await self._ask(f"{stall_text(stalled)}\nGo on? Answer y, or give a hint. [N] ")
        if answer.lower() in ("", "n", "no"):
            return None
        return "" if answer.lower() in ("y", "yes") else answer

    async def _ask(self, question: str) -> str:
        """Empty where there is no terminal."""
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            return ""
        self.stop()
        try:
            console(stderr=True).print(Text(printable(question), "bold"), end="")
            await anyio.wait_readable(sys.stdin.fileno())
            return sys.stdin.readline().strip()
        finally:
            self.start()
