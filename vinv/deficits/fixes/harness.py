"""Starts the service afresh for a hidden test, as service.json says. It is copied into tasks."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
START_SECONDS = 120


@contextlib.contextmanager
def serving() -> Iterator[str]:
    """Its URL. It runs from a copy of the repo, so that no test sees another's data."""
    plan = json.loads((HERE / "service.json").read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        root, port = Path(folder, "repo"), plan["port"] or _free_port()
        shutil.copytree(".", root, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        values = {"python": sys.executable, "port": port, "root": root, "here": HERE}

        def fill(text: str) -> str:
            for name, value in values.items():
                text = text.replace(f"{{{name}}}", str(value))
            return text

        for name, text in plan["files"].items():
            (root / name).write_text(fill(text))
        env = {**os.environ, **{name: fill(value) for name, value in plan["env"].items()}}
        env["PYTHONPATH"] = os.pathsep.join(str(root / path) for path in plan["import_paths"])
        cwd = root / plan["directory"]
        for command, required in plan["prepare"]:
            subprocess.run(list(map(fill, command)), cwd=cwd, env=env, check=required)
        command = list(map(fill, plan["command"]))
        service = subprocess.Popen(command, cwd=cwd, env=env, start_new_session=True)
        try:
            _wait_for(service, port)
            yield f"http://127.0.0.1:{port}"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(service.pid, signal.SIGKILL)
            service.wait()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def _wait_for(service: "subprocess.Popen[bytes]", port: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while service.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.05)
    raise RuntimeError("the service did not start")
