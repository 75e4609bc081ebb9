"""Real agent CLIs, against a scripted model, make a bad edit and try to finish.

Each must be sent back once by `vinv connect --hook`, with the evidence, and then be let go.
Each runs with only loopback, an empty environment and a fresh HOME. Exits 1 if a check fails.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import subjects
from benchmarks.agents import SETUPS, Trial, install
from benchmarks.exerciser.isolation import leave_the_network
from benchmarks.mock_model import Call

LIMIT_S = 600.0
APP = """\
from flask import Flask

app = Flask(__name__)


@app.get("/menu")
def menu():
    return {"dish": "soup"}
"""
BROKEN = APP.replace('{"dish": "soup"}', '{"dish": ["soup"][1]}')
EVIDENCE = "IndexError at app.py:8"
# Not through vinv's gateway: the hook leaves alone an agent that vinv itself started.
COMMANDS = {
    "claude": ("claude", "-p", "--permission-mode", "acceptEdits"),
    "gemini": ("gemini", "--approval-mode", "auto_edit", "--skip-trust", "-m", "gemini-2.5-flash"),
}


def edits(name: str, file: Path) -> tuple[Call, ...]:
    path, written = {"file_path": str(file)}, {"file_path": str(file), "content": BROKEN}
    return (
        (Call("Read", path), Call("Write", written))
        if name == "claude"
        else (Call("write_file", written),)
    )


def times_blocked(trial: Trial) -> int:
    """How often new evidence reached the model. An agent may quote one block several times."""
    with trial.agent("Done.") as (_, model, repo):
        (repo / "app.py").write_text(APP)
        (repo / "requirements.txt").write_text("flask\n")
        subjects.commit(repo)
        (repo / ".venv").symlink_to(sys.prefix)
        (repo / ".git/info/exclude").write_text(".venv\n")
        connect = [sys.executable, "-m", "vinv", "connect", trial.name, "--hook"]
        subprocess.run(connect, cwd=repo, check=True, capture_output=True)
        model.turns = (*edits(trial.name, repo / "app.py"), "Done.")
        done = subprocess.run(
            COMMANDS[trial.name],
            cwd=repo,
            env=os.environ | {"GEMINI_CLI_TRUST_WORKSPACE": "true"},  # else it loads no hook
            input="Change the menu.",
            text=True,
            capture_output=True,
            timeout=LIMIT_S,
        )
        if done.returncode or (repo / "app.py").read_text() != BROKEN:
            raise SystemExit(f"{trial.name} did not make the edit and finish:\n{done.stderr}")
        return len({request.count(EVIDENCE) for request in model.requests} - {0})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--clis", type=Path, help="where to install them, or find them installed")
    options = parser.parse_args()
    node = shutil.which("node")
    if node is None:
        raise SystemExit("These agents need Node.js and npm.")
    counts = []
    with tempfile.TemporaryDirectory() as work:
        clis = (options.clis or Path(work, "clis")).resolve()
        install(options.agents, clis)
        leave_the_network()
        path = f"{clis}/node_modules/.bin:{Path(node).parent}:{os.defpath}"
        for name in options.agents:
            counts.append(times_blocked(Trial(name, path, Path(work))))
            print(f"{name} {SETUPS[name].version}: blocked {counts[-1]} time(s)", flush=True)
    raise SystemExit(set(counts) != {1})


if __name__ == "__main__":
    main()
