"""What both runners take and give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from vinv.deficits.tasks.config import Task
from vinv.deficits.transcripts.turns import Turn
from vinv.messages.agent import AgentChoice


@dataclass(frozen=True)
class Script:
    """A shell script that stands in for an agent."""

    text: str


Player = Literal["oracle", "nop"] | Script | AgentChoice


@dataclass(frozen=True)
class Trial:
    task: str
    reward: float | None  # None if the work could not be judged
    detail: str
    tests_passed: bool | None = None  # whatever the diff was; only vinv's own tasks say
    agent_output: str = ""
    verifier_output: str = ""
    turns: tuple[Turn, ...] = ()

    @property
    def won(self) -> bool | None:
        return None if self.reward is None else self.reward >= 1


class Runner(Protocol):
    name: str
    not_reproduced: list[str]

    def check(self, choice: AgentChoice) -> None:
        """Raises if it could not start this agent."""

    def play(self, tasks: Sequence[Task], player: Player) -> list[Trial]:
        """One trial for each task, in their order."""


def read_rewards(rewards: dict[str, float]) -> tuple[float | None, bool | None]:
    """The reward, and whether the tests passed. A lone number is the reward, under any name."""
    lone = next(iter(rewards.values())) if len(rewards) == 1 else None
    return rewards.get("reward", lone), rewards["tests"] >= 1 if "tests" in rewards else None


def last_line(output: str) -> str:
    return ["", *output.strip().splitlines()][-1][:300]
