"""Hands trials over to `harbor run`, and reads its results."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from vinv.deficits.running.trial import Player, Script, Trial, last_line, read_rewards
from vinv.deficits.tasks.config import Task
from vinv.deficits.transcripts.reading import read_transcript
from vinv.deficits.transcripts.turns import Turn
from vinv.messages.agent import AgentChoice
from vinv.messages.base import Record
from vinv.messages.deficits import RunnerOptions
from vinv.messages.errors import VinvError

JOB = "job"
# Any other name is passed on as it is, since Harbor has agents that vinv does not.
_AGENTS = {
    "claude": "claude-code",
    "cursor": "cursor-cli",
    "gemini": "gemini-cli",
    "copilot": "copilot-cli",
}
_NOT_INSTALLED = (
    "Harbor installs an agent while the task denies the network. Put the agent in the image, or "
    "give --harbor-arg=--allow-environment-host=HOST for each host that its installer needs."
)


class _Verdict(Record):
    rewards: dict[str, float] | None = None


class _Failure(Record):
    exception_type: str
    exception_message: str


class _TaskId(Record):
    path: str


class _Result(Record):
    task_id: _TaskId
    verifier_result: _Verdict | None = None
    exception_info: _Failure | None = None
    reward_valid: bool | None = None  # false after a fault that was not the agent's
    agent_setup: object = None  # this and the next are absent for a phase that never began
    agent_execution: object = None


class HarborRunner:
    name = "harbor"

    def __init__(self, options: RunnerOptions, jobs: Path) -> None:
        program = shutil.which("harbor")
        if program is None:
            raise VinvError(
                "harbor is not installed.", "Run `uv tool install harbor`, or use --runner local."
            )
        self._program, self._options, self._jobs = program, options, jobs
        self.not_reproduced: list[str] = []

    def check(self, choice: AgentChoice) -> None:
        if choice.name is None:
            raise VinvError("Harbor runs only agents that it knows by name.", "Name one.")

    def play(self, tasks: Sequence[Task], player: Player) -> list[Trial]:
        self._jobs.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=self._jobs, prefix="run-"))
        for task in tasks:
            copy = shutil.copytree(task.folder, folder / "tasks" / task.name, symlinks=True)
            if isinstance(player, Script):
                shutil.rmtree(copy / "solution")
                (copy / "solution").mkdir()
                (copy / "solution/solve.sh").write_text(f"#!/bin/sh\n{player.text}\n")
        with (folder / "harbor.log").open("wb") as log:
            subprocess.run(
                self.command(folder, player),
                env={"HARBOR_TELEMETRY": "0", **os.environ},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        shutil.rmtree(folder / "tasks")
        trials = {t.task: t for t in map(read_trial, (folder / JOB).glob("*/result.json"))}
        if not trials:
            raise VinvError(
                f"harbor ran no trial: {last_line(_text(folder / 'harbor.log'))}",
                f"Its output is in {folder / 'harbor.log'}.",
            )
        absent = f"harbor left no result in {folder / JOB}"
        return [trials.get(task.name) or Trial(task.name, None, absent) for task in tasks]

    def command(self, folder: Path, player: Player) -> list[str]:
        options, model = self._options, None
        if isinstance(player, AgentChoice):
            name = (player.name or "").lower()
            agent, model = _AGENTS.get(name, name), player.model
        else:
            agent = "oracle" if isinstance(player, Script) else player
        flags = [
            ("path", folder / "tasks"),
            ("agent", agent),
            ("model", model),
            ("env", options.environment),
            ("n-concurrent", options.concurrency),
            ("jobs-dir", folder),
            ("job-name", JOB),
            *(("allow-agent-host", host) for host in options.allowed_hosts),
            # Harbor fills in the value, which so stays off the command line and out of its files.
            *(("agent-env", f"{name}=${{{name}}}") for name in options.agent_variables),
        ]
        given = [f"--{flag}={value}" for flag, value in flags if value is not None]
        return [self._program, "run", *given, "--yes", *options.harbor_arguments]


def read_trial(file: Path) -> Trial:
    try:
        result = msgspec.json.decode(file.read_bytes(), type=_Result)
    except msgspec.DecodeError as error:
        raise VinvError(f"Cannot read {file}: {error}.", "vinv knows harbor 0.26.") from error
    reward, passed = read_rewards((result.verifier_result or _Verdict()).rewards or {})
    output, failure = _text(file.parent / "verifier/test-stdout.txt"), result.exception_info
    is_valid = failure is None if result.reward_valid is None else result.reward_valid
    fault = failure and f"{failure.exception_type}: {last_line(failure.exception_message)}"
    if fault and result.agent_setup and not result.agent_execution:
        fault = f"{fault.rstrip('.')}. {_NOT_INSTALLED}"
    return Trial(
        Path(result.task_id.path).name,
        reward if is_valid else None,
        fault or last_line(output),
        passed,
        _text(file.parent / "agent/oracle.txt"),
        output,
        _turns(file.parent / "agent/trajectory.json"),
    )


def _turns(file: Path) -> tuple[Turn, ...]:
    try:
        return read_transcript(file).turns
    except VinvError:
        return ()


def _text(file: Path) -> str:
    return file.read_text(errors="replace") if file.is_file() else ""
