"""Real agent CLIs from npm, driven through the gateway against a scripted model.

Each runs with only loopback, an empty environment and a fresh HOME. Exits 1 if a check fails.
"""

import argparse
import json
import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from benchmarks.exerciser.isolation import leave_the_network
from benchmarks.mock_model import Call, MockModel, Turn, serving
from vinv.agents.gateway import Agent, choose_agent
from vinv.agents.headless.adapter import Access
from vinv.messages.agent import AgentChoice
from vinv.messages.errors import VinvError

LIMIT_S = 180.0
KEY = "mock-key"


@dataclass(frozen=True)
class Setup:
    """`{url}` stands for the mock's address."""

    package: str
    version: str
    write: Callable[[Path], Call]  # how its model asks for a file to be made
    env: dict[str, str]
    login: dict[str, str]
    files: dict[str, str]  # under HOME
    model: str | None = None


SETUPS = {
    "claude": Setup(
        "@anthropic-ai/claude-code",
        "2.1.358",
        lambda file: Call("Write", {"file_path": str(file), "content": "made"}),
        env={"ANTHROPIC_BASE_URL": "{url}", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
        login={"ANTHROPIC_API_KEY": KEY},
        files={},
    ),
    "codex": Setup(
        "@openai/codex",
        "0.177.3",
        lambda file: Call("exec_command", {"cmd": f"echo made > {file.name}"}),
        env={},
        login={"CODEX_API_KEY": KEY},
        files={".codex/config.toml": 'openai_base_url = "{url}/v1"'},
        model="mock",
    ),
    "gemini": Setup(
        "@google/gemini-cli",
        "0.72.0",
        lambda file: Call("write_file", {"file_path": str(file), "content": "made"}),
        env={},
        login={"GOOGLE_GEMINI_BASE_URL": "{url}", "GEMINI_API_KEY": KEY},
        files={
            ".gemini/settings.json": json.dumps(
                {
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "privacy": {"usageStatisticsEnabled": False},
                }
            )
        },
        model="gemini-2.5-flash",
    ),
    "copilot": Setup(
        "@github/copilot",
        "1.0.102",
        lambda file: Call("create", {"path": str(file), "file_text": "made"}),
        env={"COPILOT_AUTO_UPDATE": "false"},
        login={"COPILOT_PROVIDER_BASE_URL": "{url}/v1", "COPILOT_OFFLINE": "true"},
        files={},
        model="mock",
    ),
}


class Echo(msgspec.Struct):
    word: str


@dataclass(frozen=True)
class Trial:
    name: str
    path: str
    work: Path

    @contextmanager
    def agent(self, *turns: Turn) -> Iterator[tuple[Agent, MockModel, Path]]:
        """With no turns, it is not logged in."""
        setup = SETUPS[self.name]
        with tempfile.TemporaryDirectory(dir=self.work) as scratch, serving(*turns) as model:
            home, repo = Path(scratch, "home"), Path(scratch, "repo")
            home.mkdir()
            repo.mkdir()
            for name, text in setup.files.items():
                (home / name).parent.mkdir(exist_ok=True)
                (home / name).write_text(text.replace("{url}", model.url))
            given = setup.env | (setup.login if turns else {})
            os.environ.clear()
            os.environ.update({name: v.replace("{url}", model.url) for name, v in given.items()})
            os.environ.update(HOME=str(home), PATH=self.path)
            yield choose_agent(AgentChoice(self.name, model=setup.model)), model, repo

    def answers(self) -> bool:
        asked, answered = secrets.token_hex(8), secrets.token_hex(8)
        with self.agent(json.dumps({"word": answered})) as (agent, model, repo):
            answer = agent.ask_for(Echo, f"Answer {asked}.", repo)
            return answer.word == answered and any(asked in each for each in model.requests)

    def edits_when_allowed(self) -> bool:
        return self._writes("edit")

    def cannot_edit_otherwise(self) -> bool:
        return not self._writes("read")

    def is_said_to_be_logged_out(self) -> bool:
        with self.agent() as (agent, _, repo):
            try:
                agent.ask("Hello.", repo, limit_s=LIMIT_S)
            except VinvError as error:
                if "is not logged in" not in error.problem:
                    raise
                return True
        return False

    def _writes(self, access: Access) -> bool:
        with self.agent("Done.") as (agent, model, repo):
            model.turns = (SETUPS[self.name].write(repo / "made.txt"), "Done.")
            if agent.ask("Make a file.", repo, access, limit_s=LIMIT_S) != "Done.":
                raise VinvError("The script was not played to its end.")
            return (repo / "made.txt").exists()


CHECKS = (
    Trial.answers,
    Trial.edits_when_allowed,
    Trial.cannot_edit_otherwise,
    Trial.is_said_to_be_logged_out,
)


def install(names: list[str], folder: Path) -> None:
    packages = [SETUPS[name] for name in names]
    wanted = [f"{p.package}@{p.version}" for p in packages if not _manifest(folder, p).exists()]
    if wanted:
        subprocess.run(["npm", "install", "--prefix", folder, *wanted], check=True)


def _manifest(folder: Path, setup: Setup) -> Path:
    return folder / "node_modules" / setup.package / "package.json"


def _outcome(check: Callable[[Trial], bool], trial: Trial) -> str:
    try:
        return "yes" if check(trial) else "NO"
    except VinvError as error:
        return f"NO: {error.problem}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", nargs="+", choices=SETUPS, default=list(SETUPS))
    parser.add_argument("--clis", type=Path, help="where to install them, or find them installed")
    options = parser.parse_args()
    node = shutil.which("node")
    if node is None:
        raise SystemExit("These agents need Node.js and npm.")
    failed = False
    with tempfile.TemporaryDirectory() as work:
        clis = (options.clis or Path(work, "clis")).resolve()
        install(options.agents, clis)
        leave_the_network()
        path = f"{clis}/node_modules/.bin:{Path(node).parent}:{os.defpath}"
        for name in options.agents:
            print(name, json.loads(_manifest(clis, SETUPS[name]).read_text())["version"])
            for check in CHECKS:
                outcome = _outcome(check, Trial(name, path, Path(work)))
                print(f"  {check.__name__.replace('_', ' '):26}{outcome}", flush=True)
                failed |= outcome != "yes"
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
