"""Whole passes over the small apps in `apps/`, each served by a real world."""

import contextlib
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

from vinv.exercise.passes import run_pass
from vinv.messages.exploration import Found, PassOrder, PassResult
from vinv.messages.plan import ServicePlan
from vinv.services.world import World
from vinv.workspace.layout import Workspace

APPS = Path(__file__).parent / "apps"
FLASK = ("{python}", "-m", "flask", "--app", "app", "run", "--port", "{port}")
UVICORN = ("{python}", "-m", "uvicorn", "app:app", "--port", "{port}", "--log-level", "critical")
SCRIPT = ("{python}", "app.py", "{port}")
# Far more than these apps need: a pass ends when nothing new comes, however busy the machine.
BUDGET_S = 200


def copy_app(name, root):
    root.mkdir(exist_ok=True)
    shutil.copy(APPS / f"{name}.py", root / "app.py")
    return root


@contextlib.contextmanager
def serving(root, command=FLASK, *, traced=True, **plan):
    workspace = Workspace(root)
    spool = workspace.spools / "capture" if traced else None
    service = ServicePlan("api", command, python=sys.executable, **plan)
    with World(workspace, service, spool) as world:
        world.start()
        yield world


@dataclass
class Outcome:
    events: list = field(default_factory=list)
    result: PassResult = field(default_factory=PassResult)

    @property
    def findings(self):
        """The last word on each."""
        found = (event.finding for event in self.events if isinstance(event, Found))
        return list({finding.id: finding for finding in found}.values())

    def by_function(self):
        return {finding.symbol.rpartition(".")[2]: finding for finding in self.findings}

    def unit(self, name):
        return next(unit for unit in self.result.units if unit.id == name)


def explore(world, budget_s=BUDGET_S, **order):
    outcome = Outcome()
    outcome.result = run_pass(world, PassOrder(budget_s, 1, **order), outcome.events.append)
    return outcome
