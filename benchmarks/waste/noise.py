"""Many comparisons between real processes, by the code that `vinv optimize` measures with."""

import os
import sys
from collections import Counter
from statistics import median

import numpy as np

from vinv.messages.case import Case, Step
from vinv.messages.plan import ServicePlan
from vinv.messages.profile import Recipe, Workload
from vinv.services.world import World
from vinv.waste.trial import Trial, Version
from vinv.workspace.layout import Workspace

# Pure Python, so that all of a request's time is at the mercy of the scheduler.
APP = """\
import os, sys, time
from wsgiref.simple_server import WSGIRequestHandler, make_server

def app(environ, start_response):
    total = 0
    for number in range(int(os.environ["WORK"])):
        total += number * number
    start_response("200 OK", [])
    return [b"%f" % time.process_time()]

WSGIRequestHandler.log_message = lambda *arguments: None
make_server("127.0.0.1", int(sys.argv[1]), app).serve_forever()
"""
WORK = 50_000
_CALIBRATING_WORLDS, _CALIBRATING_PAIRS = 7, 50


class _Bench:
    def __init__(self, folder):
        (folder / "app.py").write_text(APP)
        self._workspace = Workspace(folder)

    def compare(self, work, seed):
        return self._trial(seed).gain(self._version(WORK), self._version(work), "time", 1)

    def cpu_gain(self, work):
        """The median of several pairs of processes, since one in five is slow for life."""
        return median(self._cpu_gain_once(work) for _ in range(_CALIBRATING_WORLDS))

    def _cpu_gain_once(self, work):
        """By the server's own CPU clock, which a busy machine does not advance."""
        trial = self._trial(0)
        with (
            trial.meter(self._version(WORK), "time", 1) as old,
            trial.meter(self._version(work), "time", 1) as new,
        ):
            clocks = [
                [float(side.driver.send(trial.target).body) for side in (old, new)]
                for _ in range(_CALIBRATING_PAIRS)
            ]
        before, after = np.median(np.diff(clocks, axis=0), axis=0)
        return 1 - after / before

    def _trial(self, seed):
        recipe = Recipe(Case((Step("GET", "/"),)))
        return Trial(self._workspace, Workload("app", recipes=(recipe,)), recipe, seed, list)

    def _version(self, work):
        command = ("{python}", "app.py", "{port}")
        plan = ServicePlan("app", command, python=sys.executable, env={"WORK": str(work)})
        return Version(plan, lambda each: World(self._workspace, each, None))


def report(folder, times):
    bench = _Bench(folder)
    # Serving costs something too, so a quarter of the request is more than a quarter of the loop.
    less = round(WORK * (1 - 0.25 / bench.cpu_gain(0)))
    print(f"{less} of {WORK} turns: {bench.cpu_gain(less):.1%} less CPU", flush=True)
    same, faster, loads = [], [], []
    for seed in range(times):
        same.append(bench.compare(WORK, seed))
        faster.append(bench.compare(less, seed))
        loads.append(os.getloadavg()[0])
        print(f"{seed}: {_brief(same[-1])}; {_brief(faster[-1])}", file=sys.stderr, flush=True)
    print(f"identical: {_summary(same)}\n25% gain: {_summary(faster)}")
    print(f"load average: {min(loads):.0f} to {max(loads):.0f}, median {median(loads):.0f}")
    return _accepted(same) <= 0.01 and _accepted(faster) >= 0.9


def _accepted(results):
    return sum(result.ruling == "proven" for result in results) / len(results)


def _brief(result):
    return f"{result.ruling}, {result.gain.estimate:.1%} in {result.pairs} pairs"


def _summary(results):
    gains, pairs = [r.gain.estimate for r in results], [r.pairs for r in results]
    return (
        f"{dict(Counter(result.ruling for result in results))}; measured {min(gains):.1%} to "
        f"{max(gains):.1%}, median {median(gains):.1%}; {median(pairs):.0f} pairs in the median, "
        f"{max(pairs)} at most"
    )
