"""A real terminal: one command in a tmux server of its own."""

import os
import subprocess
import tempfile
from contextlib import contextmanager

from tests.cli.project import eventually


class Terminal:
    def __init__(self, socket):
        self._socket = socket

    def tmux(self, *arguments, **options):
        command = ["tmux", "-u", "-f", os.devnull, "-S", self._socket, *map(str, arguments)]
        return subprocess.check_output(command, encoding="utf-8", **options)

    def screen(self, styled=False):
        return self.tmux("capture-pane", "-p", *(["-e", "-N"] if styled else []))

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def wait_for(self, look):
        """`look` is a text, or a function of the screen's."""
        is_there = look if callable(look) else lambda screen: look in screen
        try:
            return eventually(lambda: is_there(self.screen()))
        except AssertionError:
            raise AssertionError(f"no {look!r} in:\n{self.screen()}") from None


@contextmanager
def terminal(command, cwd, size=(80, 24), **variables):
    """The shell says how the command ended, and keeps the screen until the block does."""
    # Not under pytest's folder, whose path may be too long for a socket.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        opened = Terminal(f"{folder}/tmux")
        inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        shell = ["sh", "-c", '"$@"; echo "exit code $?"; read line', "sh", *command]
        window = ["-x", size[0], "-y", size[1], "-c", cwd]
        env = {**inherited, "COLORTERM": "truecolor", **variables}
        opened.tmux("new-session", "-d", *window, *shell, env=env)
        try:
            yield opened
        finally:
            opened.tmux("kill-server")
