"""One callee, and calls to it that are cut short when they spin or wait."""

import ast
import contextlib
import importlib
import inspect
import json
import os
import signal
import sys
import time
from dataclasses import dataclass, field
from typing import Any

from . import calling, feedback, inventory, samples, server, sources
from .sources import RECEIVER, SUBJECT, Arguments

SEARCH_CPU_S = 0.5
_TICK_S = 0.1
_LONGEST_WAIT_S = 0.5
_IDLE_SHARE = 0.02
_LONGEST_TEXT = 1000


class Stalled(BaseException):
    """Not an `Exception`, so that the project's handlers let it pass."""


class Spins(Stalled):
    pass


class Waits(Stalled):
    pass


class Stopwatch:
    """Counts CPU time, so that a busy machine does not make a call seem to hang."""

    def __init__(self, cpu_s: float) -> None:
        self._cpu_s = cpu_s
        self._began: tuple[float, float] | None = None
        signal.signal(signal.SIGALRM, self._tick)
        signal.setitimer(signal.ITIMER_REAL, _TICK_S, _TICK_S)

    def __enter__(self) -> None:
        self._began = time.monotonic(), time.process_time()

    def __exit__(self, *exception: object) -> None:
        self._began = None

    def _tick(self, number: int, frame: object) -> None:
        if self._began is not None:
            wall, cpu = time.monotonic() - self._began[0], time.process_time() - self._began[1]
            if cpu > self._cpu_s:
                raise Spins
            if wall > max(_LONGEST_WAIT_S, self._cpu_s) and cpu < wall * _IDLE_SHARE:
                raise Waits


@dataclass
class Trial:
    arguments: Arguments
    made: bool = False  # the arguments could be built
    error: BaseException | None = None
    value: object = None
    features: set[int] = field(default_factory=set)

    @property
    def returned(self) -> bool:
        return self.made and self.error is None


class Subject:
    def __init__(self, callee: dict[str, Any], modules: list[str]) -> None:
        self.callee = callee
        self.calls = self.stalls = 0
        self._namespace: dict[str, Any] = {"_pack": lambda *args, **kwargs: (args, kwargs)}
        self.modules: list[str] = []
        for module in (callee["module"], *samples.MODULES, *modules):
            self.load(module)
        self.value = inventory.resolve(callee["id"])
        self.doc = inspect.getdoc(self.value) or ""
        if inspect.isclass(self.value):
            self.doc += "\n\n" + (inspect.getdoc(inventory.definition(self.value)) or "")
        method = f"{SUBJECT}.{callee['id'].rpartition('.')[2]}"
        self._name = method if callee["kind"] == "method" else callee["id"]
        self._stopwatch = Stopwatch(SEARCH_CPU_S)
        os._exit = sys.exit  # type: ignore[assignment]  # or one call would end the whole turn

    def load(self, module: str) -> None:
        importlib.import_module(module)
        top = module.partition(".")[0]
        self._namespace[top] = sys.modules[top]
        self.modules += [module] * (module not in self.modules)

    def load_for(self, source: str) -> None:
        for node in ast.walk(sources.parse(source)):
            name = sources.dotted(node) if isinstance(node, ast.Attribute) else ""
            top = name.partition(".")[0]
            if top in sys.modules or top in sys.stdlib_module_names:
                with contextlib.suppress(Exception):
                    inventory.resolve(name)
        for module in sources.modules_in(source):
            self.load(module)

    def plain(self, source: str) -> str:
        """Text that an example computes is written out, so that it can be varied and shrunk."""
        if "(" in source and source[0] not in "[{(" and not self.stalls:
            try:
                with self._stopwatch:
                    value = eval(source, self._namespace)
                is_text = type(value) in (str, bytes) and len(value) <= _LONGEST_TEXT
                if is_text and not calling.may_be_secret(value):
                    return repr(value)
            except BaseException as error:
                self.stalls += isinstance(error, Stalled)
        return source

    def run(self, arguments: Arguments) -> Trial:
        trial = Trial(arguments)
        server.note(json.dumps(arguments))
        self.calls += 1
        written = sources.argument_list(self.callee["parameters"], arguments)
        try:
            with self._stopwatch:
                if RECEIVER in arguments:
                    self._namespace[SUBJECT] = eval(arguments[RECEIVER], self._namespace)
                function, (args, kwargs) = eval(f"{self._name}, _pack({written})", self._namespace)
                trial.made = True
                feedback.hits.clear()
                trial.value = calling.finish(function(*args, **kwargs))
        except BaseException as error:
            trial.error = error
            self.stalls += isinstance(error, Stalled | MemoryError)
        trial.features = feedback.features() if trial.made else set()
        return trial

    def as_call(self, arguments: Arguments) -> dict[str, str]:
        """A `Call`."""
        expression = f"{self._name}({sources.argument_list(self.callee['parameters'], arguments)})"
        making = [f"{SUBJECT} = {arguments[RECEIVER]}"] if RECEIVER in arguments else []
        modules = sources.modules_in("\n".join([*making, expression]))
        imports = [f"import {module}" for module in sorted(modules)]
        return {"setup": "\n".join([*imports, *making]), "expression": expression}
