"""An agent that runs one Python snippet for each attempt, and keeps its prompts."""

import json
import shlex
import sys

_PROGRAM = """
import json, os, sys
from pathlib import Path
def edit(old, new, file="app.py"):
    text = Path(file).read_text()
    assert old in text, old
    Path(file).write_text(text.replace(old, new))
folder = Path(sys.argv[1])
turns = json.loads((folder / "turns.json").read_text())
number = len(list(folder.glob("prompt-*")))
(folder / f"prompt-{number}").write_text(prompt := sys.stdin.read())
exec(turns[min(number, len(turns) - 1)])
"""


class EditingAgent:
    def __init__(self, folder, *turns):
        folder.mkdir()
        self.folder = folder
        (folder / "turns.json").write_text(json.dumps(turns))
        self.command = shlex.join([sys.executable, "-S", "-c", _PROGRAM, str(folder)])

    @property
    def prompts(self):
        return [path.read_text() for path in sorted(self.folder.glob("prompt-*"))]
