"""One turn of the function oracle on one callee, and the check of what it finds."""

import itertools
import json
import random
import re
import time
from collections.abc import Iterator
from typing import Any

from . import calling, excuses, feedback, inventory, mutation, samples, shrinking
from .sources import Arguments
from .subject import SEARCH_CPU_S, Spins, Stalled, Stopwatch, Subject, Trial

_MOST_REPEATS = 150  # proposals in a row that were tried before: there are no more
_MOST_SHRINKS = 400
_MOST_SOLUTIONS = 40
_DOUBTS_PER_ORIGIN = 3
_LARGE_NUMBER = re.compile(r"\d{4}|e\+")


def search(
    callee: dict[str, Any],
    study: dict[str, Any],
    memory: dict[str, Any],
    technique: str,
    seed: int,
    calls: int,
    seconds: float,
) -> dict[str, Any]:
    """`memory` holds what earlier turns learned: `corpus`, `features`, `settled` origins, `words`,
    the errors that tests `expected`, whether the project `used` it, and whether it `stalled`."""
    turn = _Turn(Subject(callee, study["modules"]), json.loads(study["knowledge"]), memory, seed)
    deadline = time.process_time() + seconds
    repeats, tried = 0, set()
    for arguments in getattr(turn, technique)():
        key = str(sorted(arguments.items()))
        skipped = key in tried or (memory["stalled"] and _LARGE_NUMBER.search(key))
        repeats = repeats + 1 if skipped else 0
        if not skipped:
            tried.add(key)
            turn.attempt(arguments)
        spent = len(tried) >= calls or time.process_time() > deadline or turn.subject.stalls
        if spent or repeats > _MOST_REPEATS:
            break
    return {**turn.results(), "exhausted": repeats > _MOST_REPEATS}


def sample(
    callee: dict[str, Any], study: dict[str, Any], words: list[str], seed: int, calls: int
) -> list[dict[str, str]]:
    """Varied calls that end soon, for comparing with another implementation."""
    memory = {"corpus": [], "features": [], "settled": [], "expected": [], "words": words}
    turn = _Turn(Subject(callee, study["modules"]), json.loads(study["knowledge"]), memory, seed)
    proposals = zip(turn.boundaries(), turn.mutation(), strict=True)
    chosen: dict[str, Arguments] = {}
    for arguments in itertools.chain.from_iterable(itertools.islice(proposals, calls // 2)):
        if not _LARGE_NUMBER.search(key := str(arguments)) and key not in chosen:
            if turn.subject.run(arguments).made and not turn.subject.stalls:
                chosen[key] = arguments
            if turn.subject.stalls:
                break
    return list(map(turn.subject.as_call, chosen.values()))


def outcomes(calls: list[dict[str, str]]) -> list[dict[str, Any]]:
    """The `Outcome` of each call, up to the first that stalls."""
    stopwatch, found = Stopwatch(SEARCH_CPU_S), []
    for call in calls:
        with stopwatch:
            outcome = calling.call(**call)
        if Stalled.__name__ in outcome.get("raised", {}).get("bases", ()):
            break
        found.append(outcome)
    return found


def render(callee: dict[str, Any], modules: list[str], arguments: Arguments) -> dict[str, str]:
    subject = Subject(callee, modules)
    for source in arguments.values():
        subject.load_for(source)
    return subject.as_call(arguments)


def check(target: str, setup: str, expression: str, cpu_s: float) -> dict[str, Any]:
    """An `Outcome`, and whether its error is an accident."""
    stopwatch, state = Stopwatch(cpu_s), "unprepared"
    try:
        with stopwatch:
            namespace = calling.prepare(setup)
            doc, state = inventory.resolve(target).__doc__ or "", "raised"
            value = calling.finish(eval(expression, namespace))
    except BaseException as error:
        return {
            "outcome": {"state": state, "raised": calling.describe(error)},
            "accident": state == "raised" and excuses.is_accident(error, doc),
            "stalled": isinstance(error, Stalled | MemoryError),
        }
    return {"outcome": {"state": "returned", "value": calling.show(value)}}


def _origin(error: BaseException | None) -> str:
    if error is None or not (frames := calling.own_frames(error)):
        return ""
    if isinstance(error, Spins | MemoryError | RecursionError):  # It can be struck on any line.
        return f"{type(error).__name__} in {frames[0][0].f_code.co_name}"
    frame, line = frames[-1]
    return f"{type(error).__name__} at {calling.own_file(frame.f_code.co_filename)}:{line}"


class _Turn:
    def __init__(
        self, subject: Subject, knowledge: dict[str, Any], memory: dict[str, Any], seed: int
    ) -> None:
        self.subject, self._knowledge = subject, knowledge
        self._pools: dict[str, dict[str, Any]] = knowledge["pools"]
        self._rng = random.Random(seed)
        self._mutator = mutation.Mutator(self._rng, memory["words"])
        self._corpus: list[Arguments] = [*knowledge["starts"], *memory["corpus"]]
        self._features, self._settled = set(memory["features"]), set(memory["settled"])
        self._documentation = (subject.doc, " ".join(memory["expected"]))
        self._used: bool = memory.get("used", False)
        filled = {name: pool for name, pool in self._pools.items() if pool["values"]}
        self._data = [name for name, pool in filled.items() if pool["data"]]
        self._options = [name for name, pool in filled.items() if not pool["data"]]
        self._doubts: list[str] = []
        self._kept: list[Arguments] = []
        self._reached: set[int] = set()
        self._suspects: list[dict[str, Any]] = []

    def boundaries(self) -> Iterator[Arguments]:
        """Known values and the edges of their types, in new combinations."""
        rng = self._rng
        while True:
            base = self._base()
            arguments = {name: base[name] for name in base if self._pools[name]["required"]}
            for name in rng.sample(self._data, min(len(self._data), rng.choice((1, 1, 2)))):
                value = rng.choice(self._pools[name]["values"])
                edges = samples.edges(value) if rng.random() < 0.5 else None
                arguments[name] = rng.choice(edges or [value])
            yield self._with_options(arguments, rng.choice((0, 1, 1, 2)))

    def mutation(self) -> Iterator[Arguments]:
        """Changes to the inputs that reached something new."""
        while True:
            arguments = self._with_options(self._base(), self._rng.random() < 0.25)
            present = [name for name in self._data if name in arguments]
            for name in (
                self._rng.choices(present, k=self._rng.choice((1, 2, 3))) if present else ()
            ):
                arguments[name] = self._mutator.mutate(arguments[name], self._pools[name]["values"])
            yield arguments

    def comparisons(self) -> Iterator[Arguments]:
        """The values that the code compared an input with."""
        heard: set[str] = set()
        for base in self.mutation():
            base = self._base() if self._rng.random() < 0.7 else base
            yield base
            if str(base) not in heard:
                heard.add(str(base))
                yield from itertools.islice(self._solutions(base), _MOST_SOLUTIONS)

    def attempt(self, arguments: Arguments) -> None:
        trial = self.subject.run(arguments)
        new = trial.features - self._features
        if trial.error is not None and trial.made and self._is_accident(trial):
            self._investigate(trial)
        elif new and not isinstance(trial.error, Stalled):
            self._features |= new
            self._reached |= new
            self._corpus.append(arguments)
            self._kept.append(arguments)

    def results(self) -> dict[str, Any]:
        return {
            "calls": self.subject.calls,
            "stalls": self.subject.stalls,
            "corpus": self._kept,
            "features": list(self._reached),
            "suspects": self._suspects,
        }

    def _base(self) -> Arguments:
        """The shorter of two, since short inputs are quick and their findings plain."""
        return dict(min(self._rng.choices(self._corpus, k=2), key=lambda each: len(str(each))))

    def _with_options(self, arguments: Arguments, count: int) -> Arguments:
        names = self._rng.sample(self._options, min(count, len(self._options)))
        return {**arguments, **{n: self._rng.choice(self._pools[n]["values"]) for n in names}}

    def _solutions(self, base: Arguments) -> Iterator[Arguments]:
        listener = feedback.Listener()
        self.subject.run(base)
        listener.feedback = False
        self._rng.shuffle(listener.comparisons)
        given = {**self._knowledge["defaults"], **base}
        for _, operation, left, right in listener.comparisons:
            for name, source in given.items():
                whole = name not in self._data
                found = list(mutation.solutions(source, operation, left, right, whole=whole))
                for solution in self._rng.sample(found, min(len(found), 4)):
                    yield {**base, name: solution}

    def _is_accident(self, trial: Trial) -> bool:
        return trial.error is not None and excuses.is_accident(trial.error, *self._documentation)

    def _investigate(self, trial: Trial) -> None:
        origin = _origin(trial.error)
        if origin in self._settled or self._doubts.count(origin) >= _DOUBTS_PER_ORIGIN:
            return
        self._doubts.append(origin)
        stalled = isinstance(trial.error, Spins | MemoryError)
        trial = self._tamed(trial) if stalled else self._shrunk(trial, origin)
        same = _origin(trial.error) == origin
        if same and excuses.is_fair_call(self.subject, self._knowledge, trial, used=self._used):
            self._settled.add(origin)
            self._suspects.append({"origin": origin, "call": self.subject.as_call(trial.arguments)})

    def _tamed(self, trial: Trial) -> Trial:
        """Each call that stalls is dear, so one simpler call is all that is tried."""
        tame = {name: shrinking.tamed(source) for name, source in trial.arguments.items()}
        return trial if tame == trial.arguments else self.subject.run(tame)

    def _shrunk(self, trial: Trial, origin: str) -> Trial:
        allowed, stalls = self.subject.calls + _MOST_SHRINKS, self.subject.stalls
        candidates = self._simpler(trial.arguments)
        while self.subject.calls < allowed and self.subject.stalls == stalls:
            if (arguments := next(candidates, None)) is None:
                break
            if (simpler := self.subject.run(arguments)).made and _origin(simpler.error) == origin:
                trial, candidates = simpler, self._simpler(arguments)
        return trial

    def _simpler(self, arguments: Arguments) -> Iterator[Arguments]:
        for dropped in arguments:
            if not self._pools[dropped]["required"]:
                yield {name: source for name, source in arguments.items() if name != dropped}
        for name, source in arguments.items():
            shorter = (value for value in self._pools[name]["values"] if len(value) < len(source))
            simpler = shrinking.simpler_values(source) if name in self._data else shorter
            yield from ({**arguments, name: value} for value in simpler)
