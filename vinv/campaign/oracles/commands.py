"""Runs the declared command lines. The verdict is the exit code, and a traceback is a crash."""

import os
import re
import shlex
import signal
import tempfile
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from time import monotonic

from msgspec.structs import replace

from vinv.campaign.commands.invocations import Choice, choices, declared, spell
from vinv.campaign.commands.tracebacks import Traceback, last_traceback
from vinv.campaign.oracles.seam import Armed, Ground, Haul, Oracle, Suspect, Turn
from vinv.messages import codec
from vinv.messages.campaign import Arm
from vinv.messages.errors import VinvError
from vinv.messages.exploration import ReplayResult
from vinv.messages.finding import Finding
from vinv.messages.probe import Probe
from vinv.messages.settings import CommandSettings
from vinv.services.discovery.entry import console_scripts
from vinv.services.discovery.repo import TOP
from vinv.services.discovery.shell import PYTHON
from vinv.tracer.probe._vinv_probe import redact

TECHNIQUE = "declared-invocations"
UNIT_PREFIX = "cli:"
_KEPT_OUTPUT = 2**18
_CONTAINED = re.compile(
    r"vinv blocked|Read-only file system|Network is unreachable|Connection refused"
    r"|name resolution|Name or service not known"
)
_ENTRY_POINT = (
    "import pkgutil, sys; del sys.argv[0]; entry = pkgutil.resolve_name(sys.argv.pop(0));"
    " sys.exit(entry())"
)


@dataclass(frozen=True)
class _Ending:
    code: int | None  # None if it had to be stopped
    errors: str
    traceback: Traceback | None


class Commands(Oracle):
    name = "cli"

    def __init__(self, ground: Ground) -> None:
        super().__init__(ground)
        self._declared = declared(ground.settings)
        self._waiting: dict[str, deque[Choice]] = {}

    def arm(self) -> Armed:
        for name, command in self._declared.items():
            self._waiting[UNIT_PREFIX + name] = deque(choices(name, command))
        arms = [Arm(self.name, TECHNIQUE, unit) for unit in self._waiting]
        return Armed(arms, "" if arms else "vinv.toml declares no [commands.NAME]")

    def pull(self, arm: Arm, turn: Turn) -> Haul:
        waiting, deadline = self._waiting[arm.target], monotonic() + turn.seconds
        runs, suspects, unchecked = 0, [], []
        while waiting and (not runs or monotonic() < deadline):
            runs += 1
            probe = _probe(arm.target, waiting.popleft())
            result = self.check(probe)
            if result.finding:
                suspects.append(Suspect(probe, result.finding.id))
            elif result.outcome == "could-not-check":
                unchecked.append(result.detail)
        return Haul(
            runs,
            suspects,
            progressed=1.0,
            exhausted=not waiting,
            subprocesses=runs,
            unchecked=unchecked,
        )

    def check(self, probe: Probe) -> ReplayResult:
        name = probe.target.removeprefix(UNIT_PREFIX)
        if (command := self._declared.get(name)) is None:
            return ReplayResult("could-not-check", f"The settings no longer declare `{name}`.")
        words = spell(name, command, codec.from_json(probe.options["choice"], Choice))
        shown = self._redact(shlex.join(words).replace(shlex.quote(PYTHON), "python"), command)
        try:
            ending = self._run(words, command)
        except VinvError as error:
            return ReplayResult("could-not-check", f"{probe.target}: {error.problem}")
        if ending.code == command.exit_code and ending.traceback is None:
            return ReplayResult("gone", f"`{shown}` exits with {ending.code}, as it should.")
        if self._is_about_the_sandbox(ending):
            why = self._redact(_last_line(ending.errors), command)
            return ReplayResult("could-not-check", f"`{shown}` needs what is out of reach: {why}")
        piped = f"printf %s {shlex.quote(command.stdin)} | " if command.stdin else ""
        script = self._redact(piped, command) + shown
        found = replace(self._finding(probe, shown, command, ending), reproduce=script)
        return ReplayResult("fails", found.summary, found)

    def smaller(self, probe: Probe) -> Iterable[Probe]:
        plain = _probe(probe.target, Choice())
        return [] if probe == plain else [plain]

    def as_command(self, probe: Probe) -> Sequence[str]:
        name = probe.target.removeprefix(UNIT_PREFIX)
        command = self._declared.get(name)
        if command is None or command.stdin or command.env:
            return ()
        return self._runnable(
            spell(name, command, codec.from_json(probe.options["choice"], Choice))
        )

    def _run(self, words: Sequence[str], command: CommandSettings) -> _Ending:
        """Each invocation has a copy of its own, so that none depends on what another left."""
        workspace = self.ground.workspace
        with (
            self.ground.lab.new_world() as world,
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as errors,
        ):
            self.ground.lab.start(world)
            roots = (str(workspace.root.resolve()), world.access.source_root or "")
            given.write(command.stdin.encode())
            given.seek(0)
            # Rich would wrap a long path in a traceback.
            env = {"COLUMNS": "500", "TERMINAL_WIDTH": "500", **command.env}
            process = world.spawn(self._runnable(words), env=env, stdin=given, stderr=errors)
            code = process.wait(command.timeout)
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _KEPT_OUTPUT))
            text = errors.read(_KEPT_OUTPUT).decode(errors="replace")
        return _Ending(code, text, last_traceback(text, roots))

    def _runnable(self, words: Sequence[str]) -> Sequence[str]:
        """The project's own script may not be installed, or be installed from older code."""
        target = console_scripts(self.ground.lab.repo, TOP).get(words[0])
        return [PYTHON, "-c", _ENTRY_POINT, target.split()[0], *words] if target else words

    def _is_about_the_sandbox(self, ending: _Ending) -> bool:
        last = _last_line(ending.errors)
        missing = re.search(r"No module named '?(\w+)", last)
        own = {module.partition(".")[0] for module in self.ground.lab.project.modules}
        return bool(_CONTAINED.search(last) or (missing and missing[1] not in own))

    def _finding(
        self, probe: Probe, shown: str, command: CommandSettings, ending: _Ending
    ) -> Finding:
        crash, code = ending.traceback, ending.code
        if crash:
            kind, cause, what = "crash", "a traceback", f"raises {crash.exception}: {crash.message}"
        elif code is None:
            kind, cause, what = "hang", "no exit", f"is still running after {command.timeout:g} s"
        elif code < 0:
            kind, cause, what = (
                "crash",
                "a signal",
                f"is ended by a signal: {signal.strsignal(-code)}",
            )
        else:
            kind, cause = "contract-violation", f"exit code {code}"
            what = f"exits with {code}, not {command.exit_code}. {_last_line(ending.errors)}"
        summary = self._redact(f"`{shown}` {what}", command)
        frames, exception = (crash.frames, crash.exception) if crash else ((), None)
        return self.ground.lab.finding(
            probe, kind, summary, frames, exception=exception, cause=cause
        )

    def _redact(self, text: str, command: CommandSettings) -> str:
        secrets = [value for name, value in command.env.items() if redact.is_sensitive(name)]
        return self.ground.lab.redact(redact.text(text, secrets))


def _probe(unit: str, choice: Choice) -> Probe:
    return Probe(Commands.name, TECHNIQUE, unit, options={"choice": codec.to_json(choice).decode()})


def _last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2][:200]
