"""Many comparisons between real processes, by the code that `vinv optimize` measures with."""

import os
import sys
import time
from collections import Counter

from vinv.messages.case import Case, Step
from vinv.messages.plan import ServicePlan
from vinv.messages.profile import Recipe, Workload
from vinv.services.world import World
from vinv.stats.paired import compare
from vinv.waste.meters import ROUNDS
from vinv.waste.trial import MEASURING_S, Trial, Version
from vinv.workspace.layout import Workspace

# Pure Python, so that all of a request's time is at the mercy of the scheduler.
APP = """\
import os, sys
from wsgiref.simple_server import WSGIRequestHandler, make_server

def app(environ, start_response):
    total = 0
    for number in range(int(os.environ["WORK"])):
        total += number * number
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]

WSGIRequestHandler.log_message = lambda *arguments: None
make_server("127.0.0.1", int(sys.argv[1]), app).serve_forever()
"""
WORK = 60_000
_CALIBRATING_PAIRS = 300


def comparisons(folder, times):
    """Yields a label, the true gain and the results, for identical code and for a 25% gain."""
    (folder / "app.py").write_text(APP)
    workspace, recipe = Workspace(folder), Recipe(Case((Step("GET", "/"),)))
    trial = Trial(workspace, Workload("app", recipes=(recipe,)), recipe, 0, lambda: None)

    def meter(work):
        command = ("{python}", "app.py", "{port}")
        plan = ServicePlan("app", command, python=sys.executable, env={"WORK": str(work)})
        return trial.meter(Version(plan, lambda each: World(workspace, each, None)), "time", 1)

    with meter(WORK) as old:
        with meter(0) as empty:
            overhead = _quickest_ratio(old, empty)
        # Serving costs something too, so a quarter of the request is more than one of the loop.
        for label, work in (("identical", WORK), ("25% gain", WORK * (1 - 0.25 / (1 - overhead)))):
            with meter(round(work)) as new:
                true_gain = 1 - _quickest_ratio(old, new)
                results = [
                    compare(old, new, ROUNDS["time"], seed, time.monotonic() + MEASURING_S)
                    for seed in range(times)
                ]
            yield label, true_gain, results


def _quickest_ratio(old, new):
    """The quickest tenth of many requests is what the code costs when left alone."""
    old.restart()
    new.restart()
    pairs = [(old.read(), new.read()) for _ in range(_CALIBRATING_PAIRS)]
    before, after = (sorted(side)[_CALIBRATING_PAIRS // 10] for side in zip(*pairs, strict=True))
    return after / before


def report(folder, times):
    is_met = True
    for label, true_gain, results in comparisons(folder, times):
        rulings = Counter(result.ruling for result in results)
        share = rulings["proven"] / times
        is_met &= share <= 0.01 if label == "identical" else share >= 0.9
        gains = sorted(result.gain.estimate for result in results)
        pairs = sorted(result.pairs for result in results)
        print(
            f"{label}: {dict(rulings)}; by the quickest requests {true_gain:.1%}; measured "
            f"{gains[0]:.1%} to {gains[-1]:.1%}; {pairs[times // 2]} pairs in the median, "
            f"{pairs[-1]} at most; load {os.getloadavg()[0]:.1f}",
            flush=True,
        )
    return is_met
