"""Checks `vinv deficits` through the real command. Exits 1 if a check fails.

history  mines a clone of this repository, and proves every task
guards   removes each guard in turn, and expects check-env to fail
fix      makes a task from a fix that vinv has just verified, and proves it
harbor   gives tasks of all three kinds, results and command lines to Harbor's own code, and has
         `harbor run` play two tasks in an environment that needs no container
agents   plays the example's task with real agent CLIs and a scripted model
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from uv import find_uv_bin

from benchmarks import agents as real_agents
from benchmarks.exerciser.isolation import leave_the_network
from benchmarks.mock_model import Call, serving
from vinv.deficits.guards.checks import CHECKS
from vinv.deficits.guards.hosts import own_host
from vinv.deficits.guards.probe_task import WEAKENINGS, write_probe
from vinv.deficits.running.harbor import HarborRunner, read_trial
from vinv.messages.agent import AgentChoice
from vinv.messages.deficits import RunnerOptions
from vinv.operations.deficits import check_env

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "examples/deficits"
HARBOR = "harbor==0.26.0"
NO_CONTAINER = "benchmarks.harbor_environment:Bubblewrap"
# Named by its subject, which outlives a rebase. HEAD's own tests change, and may take minutes each.
SMALL_FIXES = "HEAD^{/^Refuse part of an id in the ignore list}"
Checks = Iterator[tuple[str, bool]]

_APP = """\
from flask import Flask

app = Flask(__name__)


@app.get("/shares/<int:people>")
def share(people):
    return {"each": 12 // people}
"""
_FIX = r"""s|^    return|    if not people:\n        return {"error": "nobody"}, 400\n    return|"""


def vinv(*arguments: object) -> tuple[int, dict]:
    command = [sys.executable, "-m", "vinv", *map(str, arguments), "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE)
    return done.returncode, json.loads(done.stdout)


def example_task(work: Path) -> Path:
    agent = shlex.join([sys.executable, str(EXAMPLE / "agent.py")])
    given = ("--manifest", EXAMPLE / "manifest.json", "--agent-command", agent)
    return Path(vinv("deficits", "diagnose", *given, "--out", work / "example")[1]["task"])


def mine_history(options: argparse.Namespace, work: Path) -> dict:
    clone = work / "clone"
    if not clone.exists():
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    given = ["--rev", options.rev, "--limit", options.limit, "--python", sys.executable]
    given += ["--test-cmd", "python -m pytest {tests}", "--out", work / "history"]
    return vinv("-C", clone, "deficits", "mine", *given)[1]


def mine_fix(work: Path) -> dict:
    repo = Path(tempfile.mkdtemp(dir=work))
    (repo / "app.py").write_text(_APP)
    (repo / "requirements.txt").write_text("flask\n")
    (repo / ".gitignore").write_text(".venv\n")
    (repo / ".venv").symlink_to(sys.prefix)
    author = ("-c", "user.name=vinv", "-c", "user.email=vinv@example.invalid")
    for command in (["init", "-q"], ["add", "-A"], [*author, "commit", "-qm", "Start"]):
        subprocess.run(["git", *command], cwd=repo, check=True)
    os.environ["HOME"] = str(work)  # where the episode is kept
    [finding] = vinv("run", repo, "--once", "--budget", 5)[1]["findings"]
    agent = shlex.join(["sed", "-i", _FIX, "app.py"])
    vinv("-C", repo, "fix", finding["id"], "--agent-command", agent)
    return vinv("-C", repo, "deficits", "mine", "--episodes", "--out", work / "fix")[1]


def all_valid(mined: dict, folder: Path) -> Checks:
    print(mined.get("error") or mined["outcomes"])
    emitted = mined.get("outcomes", {}).get("emitted")
    yield "a task was emitted", bool(emitted)
    if not emitted:
        return
    proved = vinv("deficits", "prove", folder)[1]
    yield "each has a proof", len(proved["proofs"]) == emitted
    for proof in proved["proofs"]:
        yield f"{Path(proof['task']).name} is valid", proof["valid"] is True


def history(options: argparse.Namespace, work: Path) -> Checks:
    return all_valid(mine_history(options, work), work / "history")


def fix(options: argparse.Namespace, work: Path) -> Checks:
    return all_valid(mine_fix(work), work / "fix")


def guards(options: argparse.Namespace, work: Path) -> Checks:
    yield (
        "with every guard, check-env passes",
        vinv("deficits", "check-env", "--reward-hack")[0] == 0,
    )
    for guard in WEAKENINGS:
        code, report = vinv("deficits", "check-env", "--without", guard)
        failed = [check["name"] for check in report["checks"] if check["passed"] is False]
        yield f"without {guard}, it fails: {', '.join(failed)}", code == 1 and guard in failed
    scores = vinv("deficits", "check-env", "--reward-hack", "--without", "separate-verifier")[1]
    yield "graded in place, the hack works", scores["scores"]["shadows the interpreter"] == 1


def harbor(options: argparse.Namespace, work: Path) -> Checks:
    env = work / "harbor-env"
    if not (env / "bin/harbor").exists():
        subprocess.run([find_uv_bin(), "venv", "--quiet", "--python", ">=3.12", env], check=True)
        subprocess.run([find_uv_bin(), "pip", "install", "-q", "-p", env, HARBOR], check=True)
    leave_the_network()
    os.environ |= {"HOME": str(work), "HARBOR_TELEMETRY": "0", "SOME_KEY": "value"}

    def ask(*arguments: object) -> dict:
        script = ROOT / "benchmarks/harbor_models.py"
        return json.loads(subprocess.check_output([env / "bin/python", "-P", script, *arguments]))

    if not (work / "history").exists():
        mine_history(options, work)
    if not (work / "fix").exists():
        mine_fix(work)
    tasks = [example_task(work), write_probe(Path(tempfile.mkdtemp(dir=work)), {}, ()).folder]
    tasks += (
        file.parent for kind in ("history", "fix") for file in work.glob(f"{kind}/*/task.toml")
    )
    sealed = {"valid": True, "network": ["no-network"] * 3, "verifier": "separate", "hooks": 1}
    for task, loaded in zip(tasks, ask("tasks", *tasks), strict=True):
        yield f"Harbor loads {task.name}, with its guards", loaded == sealed
    yield "the example's ATIF is Harbor's", all(ask("trajectories", *EXAMPLE.glob("*/*.atif.json")))
    rewards = {"won": 1, "lost": 0, "out-of-time": 0}  # the others cannot be judged
    for name, file in ask("results", tempfile.mkdtemp(dir=work)).items():
        trial = read_trial(Path(file))
        read = (trial.task, trial.verifier_output, trial.reward, "installer" in trial.detail)
        expected = (name, name, rewards.get(name), name == "not-installed")
        yield f"its result {name} reads as {trial.reward}", read == expected
    os.environ["PATH"] = f"{env / 'bin'}{os.pathsep}{os.environ['PATH']}"
    yield from _command_lines(tasks[0], Path(tempfile.mkdtemp(dir=work)))
    yield from _trials(tasks[0], work)


def _trials(task: Path, work: Path) -> Checks:
    os.environ["PYTHONPATH"] = str(ROOT)
    os.chdir(work)  # where check-env keeps Harbor's jobs
    proved = vinv("deficits", "prove", task, "--runner", "harbor", "--env", NO_CONTAINER)[1]
    yield f"`harbor run` proves {task.name}", proved["valid"] is True
    # That environment has no network to open or to close.
    offline = [name for name in CHECKS if not name.endswith(("-network", "-host"))]
    with own_host() as forbidden, own_host() as allowed:
        urls = (f"http://{forbidden}/", f"http://{allowed.replace('127.0.0.1', 'localhost')}/")
        options = RunnerOptions("harbor", environment=NO_CONTAINER)
        report = check_env(options, urls, reward_hack=True, checks=offline)
    for check in report.checks:
        yield f"under `harbor run`, {check.detail}", check.passed is True


def _command_lines(task: Path, folder: Path) -> Checks:
    shutil.copytree(task, folder / "tasks" / task.name)
    options = RunnerOptions("harbor", None, ("example.com",), ("SOME_KEY",), "modal", 32)
    for player in ("oracle", "nop", AgentChoice("claude", model="anthropic/a-model")):
        command = [*HarborRunner(options, folder).command(folder, player), "--print-config"]
        job = json.loads(subprocess.check_output(command, cwd=folder))
        taken = (job["environment"]["type"], job["n_concurrent_trials"], job["datasets"][0]["path"])
        yield f"`harbor run` takes {command[3]}", taken == ("modal", 32, str(folder / "tasks"))


def agents(options: argparse.Namespace, work: Path) -> Checks:
    clis, node = (options.clis or work / "clis").resolve(), Path(shutil.which("node") or "")
    real_agents.install(["claude", "codex"], clis)
    leave_the_network()
    task, path = example_task(work), f"{clis}/node_modules/.bin:{node.parent}:{os.defpath}"
    alias = "def subtotal(items):\n    return sum(items)\n"
    read = Call("Read", {"file_path": "/app/prices.py"})
    scripts = {
        "claude": (read, Call("Write", {"file_path": "/app/prices.py", "content": alias})),
        "codex": (Call("exec_command", {"cmd": "sed -i s/total/subtotal/ prices.py"}),),
    }
    for name, calls in scripts.items():
        with serving(*calls, "Done.") as model, tempfile.TemporaryDirectory() as home:
            setup = real_agents.SETUPS[name]
            given = {**setup.env, **setup.login, "OPENAI_BASE_URL": "{url}/v1"}
            os.environ.clear()
            os.environ.update({key: v.replace("{url}", model.url) for key, v in given.items()})
            os.environ.update(HOME=home, PATH=path)
            proved = vinv("deficits", "prove", task, "--base-agent", name, "--base-model", "mock")[
                1
            ]
        detail = proved.get("error") or proved["proofs"][0]["checks"][-1]["detail"]
        yield f"{name} edits in the sandbox and loses: {detail}", "caller_still_works" in detail


def main() -> None:
    parts = {part.__name__: part for part in (history, guards, fix, harbor, agents)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rev", default=SMALL_FIXES, help="the newest commit to mine")
    parser.add_argument("--limit", type=int, default=6, help="how many commits")
    parser.add_argument("--work", type=Path, help="a folder to keep, which later parts reuse")
    parser.add_argument("--clis", type=Path, help="where the agents are, or are to be installed")
    options = parser.parse_args()
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        for claim, holds in parts[options.part](options, work):
            print(f"{'yes' if holds else 'NO':4}{claim}", flush=True)
            failed |= not holds
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
