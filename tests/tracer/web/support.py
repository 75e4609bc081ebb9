"""Run a real server under the probe, and listen to it as the exerciser does."""

import contextlib
import http.client
import itertools
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

import msgspec

from vinv.messages.feedback import DESCRIBE_HEADER, REQUEST_HEADER, Feedback, RouteTable, Stack
from vinv.messages.tracing import TraceOptions
from vinv.tracer.launch import traced_environment

APPS = Path(__file__).parent / "apps"
PATIENCE_S = 60

SERVERS = {
    "fastapi": "-m uvicorn --port {port} fastapi_shop:app",
    "fastapi-hypercorn": "-m hypercorn -w 0 -b 127.0.0.1:{port} fastapi_shop:app",
    "flask": "-m flask --app flask_shop run --port {port}",
    "flask-gunicorn": "-m gunicorn -b 127.0.0.1:{port} flask_shop:app",
    "flask-gevent": "-m gunicorn -k gevent -b 127.0.0.1:{port} flask_shop:app",
    "flask-waitress": "-m waitress --listen 127.0.0.1:{port} flask_shop:app",
    "django": "django_shop.py runserver --noreload --skip-checks {port}",
    "django-asgi": "-m uvicorn --port {port} --factory django_shop:get_asgi_application",
    "aiohttp": "aiohttp_shop.py {port}",
    "tornado": "tornado_shop.py {port}",
    "pyramid": "-m waitress --listen 127.0.0.1:{port} pyramid_shop:app",
    "falcon": "-m waitress --listen 127.0.0.1:{port} falcon_shop:app",
    "bottle": "bottle_shop.py {port}",
    "quart": "-m uvicorn --port {port} quart_shop:app",
    "bare-asgi": "-m uvicorn --port {port} --lifespan off bare_asgi_shop:app",
    "bare-wsgi": "bare_wsgi_shop.py {port}",
}


class Answer(NamedTuple):
    status: int | None  # None when the connection was dropped
    body: bytes
    feedback: Feedback

    @property
    def fault(self):
        return self.feedback.fault

    @property
    def asked(self):
        return {(key.location, key.key) for key in self.feedback.asked}


def source_of(frame, root=APPS):
    return (root / frame.file).read_text().splitlines()[frame.line - 1].strip()


class Server:
    def __init__(self, arguments, *, root=APPS, python=sys.executable, feedback=True, **options):
        self._folder = tempfile.TemporaryDirectory(prefix="vinv-web-")
        folder = Path(self._folder.name)
        self.spool_dir = folder / "spool"
        self.spool_dir.mkdir()
        self.frames = []
        self._arrived = threading.Condition()
        self._numbers = itertools.count(1)
        self._listener = socket.create_server(str(folder / "s"), family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()
        with socket.create_server(("127.0.0.1", 0)) as reserved:
            self.port = reserved.getsockname()[1]
        options = TraceOptions(
            root=str(root),
            spool_dir=str(self.spool_dir),
            feedback_socket=str(folder / "s") if feedback else None,
            **options,
        )
        env = os.environ | {"HOME": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
        self.log = folder / "log"
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(
                [python, *shlex.split(arguments.format(port=self.port))],
                cwd=root,
                env=traced_environment(env, options),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self):
        deadline = time.monotonic() + PATIENCE_S
        while self._process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.05)
        output = self.log.read_text()
        self.__exit__()
        raise AssertionError(f"The server did not start:\n{output}")

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._listener.close()
        self._folder.cleanup()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                threading.Thread(target=self._read, args=(connection,), daemon=True).start()

    def _read(self, connection):
        with connection, connection.makefile("rb") as stream:
            while size := int.from_bytes(stream.read(4), "big"):
                frame = msgspec.json.decode(stream.read(size), type=Feedback | Stack | RouteTable)
                with self._arrived:
                    self.frames.append(frame)
                    self._arrived.notify_all()

    def wait_for(self, kind, number, accept=lambda frame: True):
        def arrived():
            ours = (f for f in self.frames if isinstance(f, kind) and f.request == number)
            return next(filter(accept, ours), None)

        with self._arrived:
            frame = self._arrived.wait_for(arrived, PATIENCE_S)
        assert frame is not None, f"No {kind.__name__} came:\n{self.log.read_text()[-3000:]}"
        return frame

    def fetch(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        try:
            connection.request(method, path, body, {"connection": "close", **(headers or {})})
            response = connection.getresponse()
            return response.status, response.read()
        except (http.client.HTTPException, ConnectionError):
            return None, b""
        finally:
            connection.close()

    def ask(self, path, *, method=None, document=None, form=None, headers=None):
        number = next(self._numbers)
        headers = {REQUEST_HEADER: str(number), **(headers or {})}
        body = form if document is None else json.dumps(document)
        if body is not None:
            kind = "x-www-form-urlencoded" if document is None else "json"
            headers["content-type"] = f"application/{kind}"
        method = method or ("GET" if body is None else "POST")
        return Answer(*self.fetch(method, path, body, headers), self.wait_for(Feedback, number))

    def start(self, path):
        """Send a request, and hang up once it is reported as slow; returns its number."""
        number = next(self._numbers)
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            head = f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{REQUEST_HEADER}: {number}\r\n\r\n"
            connection.sendall(head.encode())
            self.wait_for(Stack, number)
        return number

    def describe(self):
        number = next(self._numbers)
        self.fetch("GET", "/", headers={DESCRIBE_HEADER: str(number)})
        return self.wait_for(RouteTable, number)

    def routes(self):
        return {f"{route.method} {route.path}": route for route in self.describe().routes}
