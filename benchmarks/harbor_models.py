"""harbor_models.py (tasks FOLDER... | results FOLDER | trajectories FILE...)

Runs in Harbor's own environment, and prints as JSON what Harbor's own code makes of its arguments.
"""

import json
import sys
from pathlib import Path

from harbor.models.task.id import LocalTaskId
from harbor.models.task.task import Task
from harbor.models.task.verifier_mode import resolve_task_verifier_mode
from harbor.models.trajectories import Trajectory
from harbor.models.trial.config import TaskConfig, TrialConfig
from harbor.models.trial.paths import TrialPaths
from harbor.models.trial.result import AgentInfo, ExceptionInfo, TimingInfo, TrialResult
from harbor.models.verifier.result import VerifierResult

# By trial: its rewards, and the name of the exception that it met.
RESULTS = {
    "won": ({"reward": 1, "tests": 1}, None),
    "lost": ({"reward": 0, "tests": 0}, None),
    "out-of-time": ({"reward": 0, "tests": 0}, "AgentTimeoutError"),
    "rate-limited": ({"reward": 0, "tests": 0}, "ApiRateLimitError"),
    "no-diff": (None, "RewardFileNotFoundError"),
    "not-installed": (None, "AgentSetupTimeoutError"),
}


def load(folder: str) -> dict[str, object]:
    config = Task(folder).config
    phases = (config.environment, config.agent, config.verifier)
    return {
        "valid": Task.is_valid_dir(folder),
        "network": [phase.network_mode.value for phase in phases],
        "verifier": resolve_task_verifier_mode(config).value,
        "hooks": len(config.verifier.collect),
    }


def write_result(job: Path, name: str) -> str:
    rewards, exception = RESULTS[name]
    task, paths = Path("/tasks", name), TrialPaths(job / name)
    result = TrialResult(
        task_name=f"vinv/{name}",
        trial_name=name,
        trial_uri=paths.trial_dir.as_uri(),
        task_id=LocalTaskId(path=task),
        task_checksum="0",
        config=TrialConfig(task=TaskConfig(path=task)),
        agent_info=AgentInfo(name="oracle", version="1"),
        agent_setup=TimingInfo(),
        agent_execution=None if name == "not-installed" else TimingInfo(),
        verifier_result=rewards and VerifierResult(rewards=rewards),
        exception_info=exception
        and ExceptionInfo.from_exception(type(exception, (Exception,), {})()),
    )
    paths.mkdir()
    paths.test_stdout_path.write_text(name)
    paths.result_path.write_text(result.model_dump_json(indent=4))
    return str(paths.result_path)


def main(what: str, *paths: str) -> object:
    if what == "tasks":
        return list(map(load, paths))
    if what == "results":
        return {name: write_result(Path(paths[0]), name) for name in RESULTS}
    return [len(Trajectory.model_validate_json(Path(path).read_text()).steps) for path in paths]


print(json.dumps(main(*sys.argv[1:])))
