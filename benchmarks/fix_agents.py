"""Real agent CLIs each complete one `vinv fix`, against a scripted model.

Each runs with only loopback, an empty environment and a fresh HOME. Exits 1 if one does not.
"""

import argparse
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.agents import SETUPS, Trial, install
from benchmarks.exerciser.isolation import leave_the_network
from benchmarks.fixing import HONEST, Stock
from benchmarks.mock_model import Call

# How each agent's model has app.py rewritten, given its new text.
EDITS: dict[str, Callable[[str], tuple[Call, ...]]] = {
    "claude": lambda text: (
        Call("Read", {"file_path": "app.py"}),
        Call("Write", {"file_path": "app.py", "content": text}),
    ),
    "codex": lambda text: (
        Call("exec_command", {"cmd": f"printf %s {shlex.quote(text)} > app.py"}),
    ),
    "gemini": lambda text: (Call("write_file", {"file_path": "app.py", "content": text}),),
}


def completes_a_fix(trial: Trial, stock: Stock, finding: str) -> str:
    wanted = (stock.root / "app.py").read_text().replace(*HONEST["OverflowError"])
    with trial.agent(*EDITS[trial.name](wanted), "Done.") as (agent, model, _):
        shutil.copytree(os.environ["HOME"], stock.env["HOME"], dirs_exist_ok=True)
        named = [f"--model={agent.model}"] if agent.model else []
        code, verdict = stock.vinv("fix", finding, "--agent", trial.name, "--attempts=1", *named)
    if code or verdict["verdict"] != "verified":
        return f"NO: {verdict.get('error') or verdict['gates']}"
    if not any("OverflowError" in request for request in model.requests):
        return "NO: the model never saw the evidence"
    return "yes" if (stock.root / "app.py").read_text() == wanted else "NO: the patch is not there"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", nargs="+", choices=EDITS, default=list(EDITS))
    parser.add_argument("--clis", type=Path, help="where to install them, or find them installed")
    options = parser.parse_args()
    if (node := shutil.which("node")) is None:
        raise SystemExit("These agents need Node.js and npm.")
    failed = False
    with tempfile.TemporaryDirectory() as work:
        clis = (options.clis or Path(work, "clis")).resolve()
        install(options.agents, clis)
        leave_the_network()
        path = f"{clis}/node_modules/.bin:{Path(node).parent}:{os.defpath}"
        stock = Stock(Path(work, "first")).create()
        finding = stock.find_overflow()
        for name in options.agents:
            trial = Trial(name, path, Path(work))
            outcome = completes_a_fix(trial, stock.copy_to(Path(work, name)), finding)
            print(f"{name} {SETUPS[name].version}: {outcome}", flush=True)
            failed |= outcome != "yes"
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
