"""The command that serves an app: one process, on loopback, with no reloader."""

import re
from collections.abc import Callable
from itertools import pairwise

from vinv.services.discovery import shell
from vinv.services.discovery.shell import PYTHON, Command

ASGI_FRAMEWORKS = frozenset(
    {"asgi", "blacksheep", "connexion", "fastapi", "litestar", "quart", "sanic", "starlette"}
)
ADDRESS = "127.0.0.1:{port}"


def django_command(script: str) -> Command:
    return (PYTHON, script, "runserver", "--noreload", ADDRESS)


def serve_command(
    framework: str, reference: str, factory: bool, installed: Callable[[str], bool]
) -> Command:
    """`reference` is `module:name`. With no ASGI server installed, uvicorn is supplied later."""
    if framework == "flask":
        flags = ("--no-reload", "--no-debugger", "--port", "{port}")
        return (PYTHON, "-m", "flask", "--app", reference, "run", *flags)
    factory = factory or reference.endswith("()")
    bare = reference.removesuffix("()")
    called = f"{bare}()" if factory and "(" not in bare else bare
    if framework not in ASGI_FRAMEWORKS:
        if framework != "aiohttp" and installed("waitress") and "(" not in bare:
            call = ["--call"] * factory
            return (PYTHON, "-m", "waitress", f"--listen={ADDRESS}", *call, bare)
        return ("vinv:serve", "aiohttp" if framework == "aiohttp" else "wsgi", called, "{port}")
    if not installed("uvicorn"):
        if installed("hypercorn"):
            return (PYTHON, "-m", "hypercorn", "--bind", ADDRESS, called)
        if installed("daphne") and not factory:
            return (PYTHON, "-m", "daphne", "--port", "{port}", bare)
    return (PYTHON, "-m", "uvicorn", bare, *["--factory"] * factory, "--port", "{port}")


def tame(command: Command, *, keep_port: bool) -> Command:
    """A known server's command line without its reloader, and on the run's port."""
    server = "runserver" if "runserver" in command else shell.module_of(command)
    if server not in ("fastapi", "flask", "gunicorn", "hypercorn", "runserver", "uvicorn"):
        return command
    words = [word for word in command if word not in ("--reload", "--daemon")]
    off = {"fastapi": "--no-reload", "flask": "--no-reload", "runserver": "--noreload"}.get(server)
    if off and off not in words:
        words.append(off)
    if keep_port or any("{port}" in word for word in words):
        return tuple(words)
    if server == "runserver":
        return (*(word for word in words if not re.fullmatch(r"(.*:)?\d+", word)), ADDRESS)
    if server in ("gunicorn", "hypercorn"):
        return (*_without(words, "-b", "--bind"), "--bind", ADDRESS)
    return (*_without(words, "-p", "--port"), "--port", "{port}")


def _without(words: list[str], *options: str) -> list[str]:
    return [
        word
        for before, word in pairwise(["", *words])
        if before not in options and word.partition("=")[0] not in options
    ]
