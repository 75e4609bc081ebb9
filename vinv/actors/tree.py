"""The supervision tree. Children start from top to bottom and stop from bottom to top."""

import math
import sys
from functools import partial

from vinv.actors import names
from vinv.actors.launcher import launcher
from vinv.actors.ledger import ledger
from vinv.supervision.actor import Actor, in_task
from vinv.supervision.policy import Intensity, Policy, Restart, Strategy
from vinv.supervision.process import InProcess
from vinv.supervision.router import Router
from vinv.supervision.supervisor import ChildSpec, Supervisor
from vinv.supervision.watchdog import INSPECTOR, inspector
from vinv.workspace.layout import Workspace
from vinv.workspace.logs import log_file

WORKERS = Policy(intensity=Intensity(restarts=10, period_s=10.0))
WATCHDOG_SILENCE_S = 5.0


def build_tree(workspace: Workspace, router: Router, host: str, command: str) -> Supervisor:
    def task(name: str, actor: Actor) -> ChildSpec:
        return ChildSpec(name, in_task(actor, router, names.DIALECT))

    def worker(name: str, silence_s: float = math.inf, *, on_demand: bool = False) -> ChildSpec:
        # -P: a module in the user's repo must not shadow one of vinv's.
        program = [sys.executable, "-P", "-m", "vinv.actors.worker", name, str(workspace.root)]
        process = InProcess(program, router, log_file(workspace, name), silence_s=silence_s)
        return ChildSpec(name, process, on_demand=on_demand)

    exercises_nothing = command in (names.INDEX_COMMAND, names.VERIFY_COMMAND)
    services = Supervisor("/services", router, Policy())
    runtime = [
        worker(names.TRACER, on_demand=exercises_nothing),
        task(names.LAUNCHER, partial(launcher, workspace, services, router)),
        services.as_child(),
        worker(names.EXERCISER, on_demand=exercises_nothing),
    ]
    index = [
        worker(names.INDEXER, on_demand=command != names.WATCHING_COMMAND),
        worker(names.EMBEDDER, on_demand=True),
    ]
    verify = [worker(names.VERIFIER, on_demand=command != names.VERIFY_COMMAND)]
    work = [
        worker(names.WATCHDOG, WATCHDOG_SILENCE_S),
        Supervisor("/runtime", router, WORKERS, runtime).as_child(Restart.TRANSIENT),
        Supervisor("/index", router, WORKERS, index).as_child(Restart.TRANSIENT),
        Supervisor("/verify", router, WORKERS, verify).as_child(Restart.TRANSIENT),
    ]
    root = [
        task(INSPECTOR, partial(inspector, router)),
        task(names.LEDGER, partial(ledger, workspace, host)),
        Supervisor("/work", router, WORKERS, work).as_child(Restart.TRANSIENT),
    ]
    return Supervisor("/", router, Policy(Strategy.REST_FOR_ONE), root)
