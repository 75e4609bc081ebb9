"""An agent that says what it was told to, and keeps the prompts that it was given."""

import json
import shlex
import sys

from vinv.messages.agent import AgentChoice

_PROGRAM = """
import json, pathlib, sys
folder = pathlib.Path(sys.argv[1])
replies = json.loads((folder / "replies.json").read_text())
number = len(list(folder.glob("prompt-*")))
(folder / f"prompt-{number}").write_text(sys.stdin.read())
print(json.dumps(replies[min(number, len(replies) - 1)]))
"""


class ScriptedAgent:
    def __init__(self, folder, *replies):
        folder.mkdir()
        self._folder = folder
        (folder / "replies.json").write_text(json.dumps(replies))
        self.command = shlex.join([sys.executable, "-c", _PROGRAM, str(folder)])
        self.choice = AgentChoice(command=self.command)

    @property
    def prompts(self):
        return [path.read_text() for path in sorted(self._folder.glob("prompt-*"))]
