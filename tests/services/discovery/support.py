"""Small repos, written from text, and the plans that discovery draws up for them."""

import http.client
import sys
import textwrap
from contextlib import contextmanager

from vinv.services.dial import Dialer
from vinv.services.discovery import discover
from vinv.services.world import World
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings

FASTAPI = """
from fastapi import FastAPI
app = FastAPI()
@app.get("/")
def index(): return "hello"
"""
FLASK = """
from flask import Flask
app = Flask(__name__)
@app.route("/")
def index(): return "hello"
"""
MANAGE = """
import os, sys
if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "{}")
    from django.core.management import execute_from_command_line
    execute_from_command_line(sys.argv)
"""


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(textwrap.dedent(text).lstrip("\n"))
    return root


def environment(prefix, *packages, version="3.12"):
    """What discovery sees of an environment, which it reads and never runs."""
    site = f"lib/python{version}/site-packages"
    listed = {f"{site}/{name}/__init__.py": "" for name in packages}
    write(prefix, {"pyvenv.cfg": "", "bin/python": "", f"{site}/README": "", **listed})
    return prefix / "bin/python"


def plans(root, files=None, packages=(), **options):
    write(root, files or {})
    if packages is not None and not (root / ".venv").exists():
        environment(root / ".venv", "fastapi", "flask", "django", "uvicorn", *packages)
    workspace = Workspace(root)
    return discover(workspace, load_settings(workspace), **options)


def plan(root, files=None, packages=(), **options):
    (only,) = plans(root, files, packages, **options)
    return only


def line(command):
    return " ".join(command)


def steps(found):
    return [decision.choice for decision in found.decisions if decision.topic == "prepare"]


@contextmanager
def served(root, files):
    """Starts the repo's one service in its jail, and yields a function that GETs a path."""
    if not (root / ".venv").exists():
        (root / ".venv").symlink_to(sys.prefix)
    with World(Workspace(root), plan(root, files), None) as world:
        dialer = Dialer(world.start())

        def get(path="/", headers=None):
            connection = http.client.HTTPConnection("127.0.0.1")
            with dialer.connect(60) as connection.sock:
                connection.request("GET", path, headers=headers or {})
                response = connection.getresponse()
                return response.status, response.read().decode()

        get.world = world
        try:
            yield get
        finally:
            dialer.close()
