"""The probe beside test runners, other tools that hook the interpreter, and forking servers."""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest

from tests.tracer.support import environment, read_capture, trace, write_files
from vinv.messages.tracing import Crashed, RunEnded

SUITE = {
    "prices.py": """
        def share(total, people):
            if people == 1:
                return total
            for _ in range(2):
                if total > 100:
                    total -= 1
            return total / people
        def note(text):
            if text:
                print(text)
    """,
    "test_prices.py": """
        import pytest, prices
        def test_passes():
            prices.note("")
            assert prices.share(4, 2) == 2
        def test_asserts():
            assert prices.share(4, 1) == 5
        def test_raises():
            prices.share(4, 0)
        @pytest.mark.xfail
        def test_expected():
            prices.share(4, 0)
    """,
}
PYTEST = ("-m", "pytest", "-p", "no:cacheprovider")
NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


@pytest.mark.parametrize("workers", [(), ("-p", "xdist.plugin", "-n", "1")])
def test_each_test_is_a_run(tmp_path, workers):
    write_files(tmp_path, SUITE)
    traced = trace(tmp_path, *PYTEST, *workers, env=NO_PLUGINS, check=False)
    assert "assert 4 == 5" in traced.process.stdout
    ended = {run.name.partition("::test_")[2]: run for run in traced.all(RunEnded)}
    assert {name for name, run in ended.items() if run.failed} == {"asserts", "raises"}
    assert ended["raises"].error.frames[-1].symbol == "prices.share"
    assert traced.lines["test_prices.py::test_asserts"] == {("prices.py", 2), ("prices.py", 3)}
    assert len(ended) == 4
    assert not traced.all(Crashed)


def test_coverage_py_measures_the_same(tmp_path, recorder):
    write_files(tmp_path, SUITE)
    command = ("-m", "coverage", "run", "--branch", *PYTEST)

    def measured():
        report = [sys.executable, "-m", "coverage", "json", "-o", "-"]
        return json.loads(subprocess.check_output(report, cwd=tmp_path))["files"]

    subprocess.run([sys.executable, *command], cwd=tmp_path, env={**os.environ, **NO_PLUGINS})
    expected = measured()
    traced = trace(tmp_path, *command, env={**NO_PLUGINS, "VINV_RECORDER": recorder}, check=False)
    assert measured() == expected
    assert len(traced.of("prices.share")) == 4


def test_an_existing_sitecustomize_still_runs(tmp_path, interpreter):
    write_files(
        tmp_path,
        {
            "site/sitecustomize.py": "MARK = 'theirs'",
            "main.py": "import sitecustomize\ndef f(): print(sitecustomize.MARK)\nf()",
        },
    )
    traced = trace(tmp_path, "main.py", python=interpreter, env={"PYTHONPATH": "site"})
    assert traced.process.stdout == "theirs\n"
    assert traced.of("main.f")


SERVED = """
    import sys
    def greeting():
        return b"one"
    def wsgi(environ, start_response):
        start_response("200 OK", [])
        return [greeting()]
    async def asgi(scope, receive, send):
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": greeting()})
    if __name__ == "__main__":
        from werkzeug.serving import run_simple
        run_simple("127.0.0.1", int(sys.argv[1]), wsgi, use_reloader=True, reloader_interval=0.2)
"""


def wait_for_answer(port, expected, meanwhile=lambda: None):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        with (
            contextlib.suppress(OSError, http.client.HTTPException),
            contextlib.closing(connection),
        ):
            connection.request("GET", "/")
            if connection.getresponse().read() == expected:
                return
            meanwhile()
        time.sleep(0.2)
    raise AssertionError(f"the server never said {expected}")


@pytest.mark.parametrize(
    "command",
    [
        "-m uvicorn served:asgi --lifespan off --workers 2 --port {port}",
        "-m gunicorn served:wsgi --preload --workers 2 --bind 127.0.0.1:{port}",
        "served.py {port}",
    ],
)
def test_workers_and_reloaders_are_traced(tmp_path, command):
    write_files(tmp_path, {"served.py": SERVED})
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    env = environment(tmp_path, tmp_path / ".vinv/spool", {"HOME": str(tmp_path)})
    words = [sys.executable, *command.format(port=port).split()]
    server = subprocess.Popen(words, cwd=tmp_path, env=env, start_new_session=True)
    try:
        wait_for_answer(port, b"one")
        if command.startswith("served.py"):
            edited = {"served.py": SERVED.replace("one", "three")}
            wait_for_answer(port, b"three", lambda: write_files(tmp_path, edited))
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    calls = read_capture(tmp_path / ".vinv/spool").of("served.greeting")
    lengths = {call.result for call in calls if call.record["run"]}
    assert "<bytes, 3 long>" in lengths
    assert ("<bytes, 5 long>" in lengths) == command.startswith("served.py")
