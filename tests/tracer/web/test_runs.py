"""Real traffic under `vinv trace`: no header, no feedback socket."""

import time

import pytest

from tests.tracer.support import read_capture, trace, write_files
from tests.tracer.web.support import PATIENCE_S, SERVERS, Server
from vinv.messages.tracing import RunEnded, RunStarted

ITEMS = [("GET /items/{item_id}", 200, False), ("GET /items/{item_id}", 500, True)]


def capture_after(name, paths):
    with Server(SERVERS[name], feedback=False) as server:
        for path in paths:
            server.fetch("GET", path)
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:  # a run ends a moment after its last byte is read
            capture = read_capture(server.spool_dir)
            if len(capture.all(RunEnded)) >= len(paths):
                break
            time.sleep(0.05)
    return capture


def outcomes(capture):
    ended = sorted(capture.all(RunEnded), key=lambda run: run.run)
    assert len(capture.all(RunStarted)) == len(ended)
    return [(run.name, run.status, run.failed) for run in ended]


@pytest.mark.parametrize(
    "name",
    ["flask-gunicorn", "django", "django-asgi", "aiohttp", "tornado", "pyramid", "bare-asgi"],
)
def test_each_request_is_one_run_named_by_its_route(name):
    capture = capture_after(name, ["/items/1", "/items/7", "/refuse"])

    assert outcomes(capture) == [*ITEMS, ("GET /refuse", 404, False)]
    assert [call.run for call in capture.of("price_of")] == ["GET /items/{item_id}"] * 2


def test_names_include_prefixes_and_never_a_raw_value():
    paths = ["/items/1", "/items/7", "/api/v1/users/5", "/teams/red/reports/a/b", "/reset/s3cr3t"]

    capture = capture_after("fastapi", paths)

    assert outcomes(capture) == [
        *ITEMS,
        ("GET /api/v1/users/{user_id}", 200, False),
        ("GET /teams/{team}/reports/{name}", 405, False),
        ("GET /reset/{}", 404, False),
    ]
    (failure,) = [run.error for run in capture.all(RunEnded) if run.failed]
    assert (failure.exception, failure.frames[-1].symbol) == ("KeyError", "stock.price_of")


SHOP = """
    from flask import Flask

    app = Flask(__name__)

    @app.get("/items/<int:item_id>")
    def read_item(item_id):
        return [{1: 30}[item_id]]
"""


def test_a_test_clients_requests_are_runs_in_a_script(tmp_path):
    script = """
        from shop import app

        client = app.test_client()
        client.get("/items/1")
        client.get("/items/7").close()
    """
    write_files(tmp_path, {"shop.py": SHOP, "main.py": script})

    assert outcomes(trace(tmp_path, "main.py")) == ITEMS


def test_an_asgi_app_called_with_no_server_is_a_run(tmp_path):
    script = """
        import asyncio
        from fastapi import FastAPI

        app = FastAPI()

        @app.get("/items/{item_id}")
        async def read_item(item_id: int):
            return item_id

        async def ignore(*_):
            pass

        scope = dict(type="http", method="GET", path="/items/1", headers=[], query_string=b"")
        asyncio.run(app(scope, ignore, ignore))
    """
    write_files(tmp_path, {"main.py": script})

    assert outcomes(trace(tmp_path, "main.py")) == ITEMS[:1]


def test_under_pytest_the_test_stays_the_run(tmp_path):
    test = """
        from shop import app

        def test_item():
            assert app.test_client().get("/items/1").json == [30]
    """
    write_files(tmp_path, {"shop.py": SHOP, "test_shop.py": test})

    capture = trace(tmp_path, "-m", "pytest", "-q", env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})

    assert outcomes(capture) == [("test_shop.py::test_item", None, False)]
    assert [call.run for call in capture.of("read_item")] == ["test_shop.py::test_item"]
