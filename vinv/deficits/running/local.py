"""Runs a Python task in vinv's own sandbox, as its task.toml says."""

import contextlib
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from vinv.deficits.agent import agent_for
from vinv.deficits.running import image
from vinv.deficits.running.box import Box, Furnishing, Ran, open_box
from vinv.deficits.running.gate import Policy
from vinv.deficits.running.jailed_agent import JailedAgent
from vinv.deficits.running.project import OWN_VERSION, ProjectEnvironment
from vinv.deficits.running.trial import Player, Script, Trial, last_line, read_rewards
from vinv.deficits.tasks.config import Phase, Task
from vinv.deficits.transcripts.turns import Turn
from vinv.messages.agent import AgentChoice
from vinv.messages.deficits import RunnerOptions
from vinv.messages.errors import VinvError
from vinv.sandbox.inside import PACKAGE_DIR
from vinv.sandbox.ladder import choose_containment

ARTIFACTS = "/logs/artifacts"
DIFF = f"{ARTIFACTS}/model.patch"
AGENT_TIMEOUT_S, VERIFIER_TIMEOUT_S = 1800.0, 600.0


class LocalRunner:
    name = "local"

    def __init__(self, options: RunnerOptions) -> None:
        containment = choose_containment()
        if not containment.tier.kernel:
            raise VinvError(
                "This machine has no sandbox that holds a task's shell scripts.",
                "Install bubblewrap. `prove`, `replay` and `check-env` also take --runner harbor.",
            )
        self._options, self._tier = options, containment.tier
        self._projects: dict[ProjectEnvironment, ProjectEnvironment] = {}
        self.not_reproduced = [f"Under {self._tier.name}: {each}" for each in containment.limits]

    def check(self, choice: AgentChoice) -> None:
        JailedAgent(agent_for(choice), self._options)

    def play(self, tasks: Sequence[Task], player: Player) -> list[Trial]:
        return [self._play(task, player) for task in tasks]

    def test_results(self, task: Task, diff: bytes) -> tuple[dict[str, bool], str]:
        """Whether each test passes with this diff, and what the run printed."""
        with self._box(task) as box:
            box.shell('cat > "$1"', box.root + DIFF, stdin=diff)
            output = self._verify(box, task).verifier_output
            results = box.read("/logs/verifier/results.json") or b"{}"
        return msgspec.json.decode(results, type=dict[str, bool]), output

    def _play(self, task: Task, player: Player) -> Trial:
        agent = None
        if isinstance(player, AgentChoice):
            agent = JailedAgent(agent_for(player), self._options)
        with contextlib.ExitStack() as stack:
            box = stack.enter_context(self._box(task, agent))
            hosts = [*self._options.allowed_hosts, *(agent.hosts if agent else ())]
            box.gate.policy = self._policy(task.config.agent, task.config.environment, hosts)
            timeout_s, output = task.config.agent.timeout_sec or AGENT_TIMEOUT_S, ""
            if agent is None:
                output = _run_script(box, task, player, timeout_s)
            elif failure := agent.work(box, task.instruction, timeout_s):
                return Trial(task.name, None, failure)
            box.gate.policy = Policy()
            if task.config.verifier.is_separate:
                box.end_processes()
            for hook in task.config.verifier.collect:
                box.run(["/bin/sh", "-c", hook.command], timeout_s=hook.timeout_sec)
            turns = _transcript(box, task, agent) if agent else ()
            if task.config.verifier.is_separate:
                artifacts = box.pack(ARTIFACTS)
                stack.close()
                box = stack.enter_context(self._box(task))
                with contextlib.suppress(VinvError):  # The verifier reports what is missing.
                    box.unpack(artifacts, ARTIFACTS)
            trial = self._verify(box, task)
        return Trial(**{**vars(trial), "agent_output": output, "turns": turns})

    def _verify(self, box: Box, task: Task) -> Trial:
        verifier = task.config.verifier
        box.gate.policy = self._policy(verifier, verifier.environment or task.config.environment)
        timeout_s = verifier.timeout_sec or VERIFIER_TIMEOUT_S
        ran = _run_folder(box, task, "tests/test.sh", timeout_s, verifier.env)
        if ran.code is None:
            late = f"the tests did not end within {timeout_s:g} seconds"
            return Trial(task.name, None, late, verifier_output=late)
        reward, passed = read_rewards(_rewards(box))
        detail = last_line(ran.text) or ("the verifier wrote no reward" if reward is None else "")
        return Trial(task.name, reward, detail, passed, verifier_output=ran.text)

    def _policy(self, phase: Phase, baseline: Phase, extra: Sequence[str] = ()) -> Policy:
        chosen = phase if phase.network_mode else baseline
        listed = chosen.allowed_hosts if chosen.network_mode == "allowlist" else ()
        is_public = chosen.network_mode in (None, "public")
        if is_public:
            self._note("A public network: only clients that obey HTTP_PROXY could reach it.")
        return Policy([*listed, *extra], is_public)

    @contextlib.contextmanager
    def _box(self, task: Task, agent: JailedAgent | None = None) -> Iterator[Box]:
        _refuse_if_unsupported(task)
        project, config = self._project(task), task.config.environment
        readable, ports = (list(agent.readable()), agent.ports) if agent else ([], [])
        with open_box(self._tier, Furnishing(project, [task.folder], readable, ports)) as box:
            python = f"{project.python} ({project.version})" if project else None
            python = python or f"an empty Python {OWN_VERSION}"
            self._note(*image.build(box, task.folder / "environment", python))
            if config.docker_image:
                self._note(f"The image {config.docker_image}: this machine and {python} stood in")
            if config.workdir and config.workdir != box.workdir:
                image.enter(box, config.workdir)
            if project and project.built_files:
                image.lend(box, project.built_files)
                self._note(f"Taken from your checkout, not built: {', '.join(project.built_files)}")
            box.env |= config.env
            yield box

    def _project(self, task: Task) -> ProjectEnvironment | None:
        origin = task.config.metadata.vinv
        python = self._options.python or (origin and origin.python)
        if not python:
            return None
        repo = Path(origin.repo) if origin and origin.repo else None
        project = ProjectEnvironment(Path(python), repo, origin.project if origin else "")
        project = self._projects.setdefault(project, project)  # which has read the packages
        if not (os.access(python, os.X_OK) and project.interpreter.version):
            raise VinvError(
                f"{task.name} was made with {python}, which is not an interpreter here.",
                "Give --python an environment that has the project's packages.",
            )
        if any(Path(PACKAGE_DIR).is_relative_to(folder) for folder in project.checkouts):
            self._note(f"{PACKAGE_DIR} runs the sandbox, so an agent could read the fix there.")
        return project

    def _note(self, *notes: str) -> None:
        self.not_reproduced += [note for note in notes if note not in self.not_reproduced]


def _refuse_if_unsupported(task: Task) -> None:
    features = {
        "has several steps": task.config.steps,
        "lists artifacts": task.config.artifacts and task.config.verifier.is_separate,
        "has an image for its verifier": (task.folder / "tests/Dockerfile").exists(),
        "uses Docker Compose": (task.folder / "environment/docker-compose.yaml").exists(),
    }
    for feature in filter(features.get, features):
        raise VinvError(
            f"{task.name} {feature}, which the local runner cannot follow.", "Use --runner harbor."
        )


def _run_script(box: Box, task: Task, player: Player, timeout_s: float) -> str:
    if isinstance(player, Script):
        return box.run(["/bin/sh", "-c", player.text], timeout_s=timeout_s).text
    if player == "oracle":
        return _run_folder(box, task, "solution/solve.sh", timeout_s, {}).text
    return ""


def _run_folder(box: Box, task: Task, script: str, timeout_s: float, env: dict[str, str]) -> Ran:
    """Upload the script's folder, and run it."""
    folder = script.partition("/")[0]
    box.upload({folder: task.folder / folder}, "/")
    command = ["/bin/sh", "-c", 'chmod +x "$0" && "$0"', f"{box.root}/{script}"]
    return box.run(command, env=env, timeout_s=timeout_s)


def _rewards(box: Box) -> dict[str, float]:
    with contextlib.suppress(ValueError):
        if (named := box.read("/logs/verifier/reward.json")) is not None:
            return msgspec.json.decode(named, type=dict[str, float])
        if math.isfinite(reward := float(box.read("/logs/verifier/reward.txt") or "")):
            return {"reward": reward}
    return {}


def _transcript(box: Box, task: Task, agent: JailedAgent) -> tuple[Turn, ...]:
    diff = agent.masked((box.read(DIFF) or b"").decode(errors="replace"))
    changes = Turn("tool", f"The changes that the agent left:\n{diff or '(none)'}")
    return (Turn("user", task.instruction), *agent.turns(), changes)
