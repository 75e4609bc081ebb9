"""Flask apps served on real sockets from a thread, as targets that reset at no cost."""

import contextlib
import logging
import re
import shutil
import sys
import threading
from pathlib import Path

from werkzeug.serving import make_server

from tests.exercise.login.apps import notebook
from vinv.exercise.catalog import load_catalog
from vinv.exercise.login.discover import log_in
from vinv.exercise.runner import Runner
from vinv.messages.case import ANONYMOUS, Inputs, Step
from vinv.messages.feedback import Route, RouteTable
from vinv.messages.plan import Credential, ServicePlan
from vinv.messages.service import ServiceAccess
from vinv.services.world import World
from vinv.workspace.layout import Workspace

ADMIN_ACCOUNT = Credential(*notebook.ADMIN, admin=True, source="the test")


class Served:
    def __init__(self, make_app, **access):
        logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
        self.make_app, self.resets = make_app, 0
        self.app = make_app()
        self._server = make_server("127.0.0.1", 0, lambda *call: self.app(*call), threaded=True)
        self.access = ServiceAccess("api", self._server.port, **access)
        self.url = f"http://127.0.0.1:{self._server.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()

    def reset(self):
        self.app, self.resets = self.make_app(), self.resets + 1

    def revive(self):
        return None

    def catalog(self, runner):
        routes = tuple(
            Route(method, re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule))
            for rule in self.app.url_map.iter_rules()
            for method in sorted(rule.methods)
            if rule.endpoint != "static"
        )
        return load_catalog(self.access, RouteTable(0, "flask", routes), runner.fetch)


@contextlib.contextmanager
def entered(style, *credentials):
    """The notebook, a runner that has looked for its login, and what that came to."""
    served = Served(lambda: notebook.create_app(style), credentials=credentials)
    with served, Runner(served) as runner:
        yield served, runner, log_in(runner, served.catalog(runner))


@contextlib.contextmanager
def traced(root, source, command, **plan):
    """An app in a world of its own, under the probe."""
    root.mkdir(exist_ok=True)
    if source:
        shutil.copy(source, root)
    workspace = Workspace(Path(root))
    command = ("{python}", *command.split())
    service = ServicePlan(name="api", command=command, python=sys.executable, **plan)
    with World(workspace, service, workspace.spools / "capture") as world:
        world.start()
        yield world


def step(request, identity=ANONYMOUS, *, json=None, form=None, **inputs):
    method, path = request.split()
    if json is not None or form is not None:
        inputs |= {"body": form or json, "encoding": "form" if form else "json"}
    return Step(method, path, Inputs(**inputs), identity)


def logged_in(outcome):
    return {report.name for report in outcome.identities if report.logged_in}
