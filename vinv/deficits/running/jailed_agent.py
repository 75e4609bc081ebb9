"""Starts a coding agent inside a task's sandbox, with only what it needs to reach its model."""

import dataclasses
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from vinv.agents import process
from vinv.agents.gateway import Agent
from vinv.deficits.running.box import BARE_PYTHON, Box
from vinv.deficits.transcripts.streams import turns_of_stream
from vinv.deficits.transcripts.turns import Turn
from vinv.messages.deficits import RunnerOptions
from vinv.messages.errors import VinvError
from vinv.services.interpreter import inspect_interpreter
from vinv.services.stores.server import installation
from vinv.tracer.probe._vinv_probe import redact

# The variables that configure each agent, and the hosts of its models.
_PROVIDERS = {
    "claude": (r"ANTHROPIC_.*|CLAUDE_CODE_(OAUTH_TOKEN|DISABLE_.*)", ("api.anthropic.com",)),
    "codex": (r"OPENAI_.*|CODEX_API_KEY", ("api.openai.com",)),
    "cursor": (r"CURSOR_API_KEY", ("*.cursor.sh",)),
    "gemini": (r"(GOOGLE_)?GEMINI_.*|GOOGLE_API_KEY", ("generativelanguage.googleapis.com",)),
    "copilot": (r"COPILOT_(?!HOME).*", ("*.githubcopilot.com", "api.github.com")),
}
_LOOPBACK = ("127.0.0.1", "localhost")


class OutOfTime(Exception):
    """The agent's work so far is judged."""


class JailedAgent:
    def __init__(self, agent: Agent, options: RunnerOptions) -> None:
        self._agent = _without_shim(agent)
        pattern, hosts = _PROVIDERS[agent.name] if agent.adapter else ("", ())
        if unset := [name for name in options.agent_variables if name not in os.environ]:
            raise VinvError(f"--agent-env names {unset[0]}, which is not set.", "Export it.")
        names = [*filter(re.compile(pattern).fullmatch, os.environ), *options.agent_variables]
        self._env = {name: os.environ[name] for name in names}
        urls = [urlsplit(value) for name, value in self._env.items() if name.endswith("_URL")]
        local = [url.port for url in urls if url.hostname in _LOOPBACK and url.port]
        self.ports = list(dict.fromkeys(local))
        self.hosts = [
            *hosts,
            *(url.hostname for url in urls if url.hostname and url.hostname not in _LOOPBACK),
            *(f"127.0.0.1:{port}" for port in self.ports),
        ]
        self._programs = list(_programs(self._agent.command))
        self._output = process.Output()

    def readable(self) -> Iterator[Path]:
        yield from (Path(word) for word in self._agent.command if _is_file(word))
        for program in self._programs:
            real = program.resolve()
            yield program
            if packages := [folder for folder in real.parents if folder.name == "node_modules"]:
                yield packages[-1]
            elif (program.parent.parent / "pyvenv.cfg").exists():
                yield from (program.parent.parent, real.parent.parent)
            elif real.parent.name == "bin":
                yield from installation(real)
            elif self._agent.adapter:
                yield real.parent

    def work(self, box: Box, instruction: str, timeout_s: float) -> str | None:
        """Returns why it did not get to work, if it did not."""
        own, bare, system = box.env["PATH"].partition(f"{BARE_PYTHON}/bin{os.pathsep}")
        folders = os.pathsep.join([*(str(program.parent) for program in self._programs), system])
        env = {**self._env, process.DISPATCHED: "1", "PATH": own + bare + folders}

        def run(command: Sequence[str], prompt: str, *_: object) -> process.Output:
            ran = box.run(command, stdin=prompt.encode(), env=env, timeout_s=timeout_s)
            streams = (self.masked(s.decode(errors="replace")) for s in (ran.stdout, ran.stderr))
            lines = (re.findall(r"[^\n]+\n?", stream) for stream in streams)
            self._output = process.Output(ran.code or 0, *lines)
            if ran.code is None:
                raise OutOfTime
            return self._output

        try:
            dataclasses.replace(self._agent, run=run).ask(instruction, Path(box.workdir), "edit")
        except OutOfTime:
            pass
        except VinvError as error:
            refused = ", ".join(sorted(box.gate.refused))
            advice = [
                "It has an empty HOME, so a key must be in its environment (see --agent-env).",
                *([f"It was refused {refused} (see --allow-host)."] if refused else []),
            ]
            return " ".join([f"{error.problem.rstrip('.')}.", *advice])
        return None

    def turns(self) -> list[Turn]:
        return turns_of_stream(self._output.stdout)

    def masked(self, text: str) -> str:
        return redact.known(text, [v for n, v in self._env.items() if v and redact.is_sensitive(n)])


def _without_shim(agent: Agent) -> Agent:
    """A version manager's `python` needs the user's HOME. The interpreter behind it does not."""
    program, *arguments = agent.command
    if not re.fullmatch(r"python[\d.]*", os.path.basename(program)):
        return agent
    real = inspect_interpreter(program, Path.cwd()).executable
    return dataclasses.replace(agent, command=(real, *arguments))


def _programs(command: Sequence[str]) -> Iterator[Path]:
    """The agent's program, and the interpreter that its first line names."""
    yield Path(command[0])
    with open(command[0], "rb") as program:
        line = re.match(rb"#!\s*(?:\S*/env\s+(?:-S\s+)?)?(\S+)", program.readline(300))
    if line and (found := shutil.which(os.fsdecode(line[1]))):
        yield Path(found)


def _is_file(word: str) -> bool:
    return os.path.isabs(word) and os.path.isfile(word)
