"""Each kind of service gets a verified start, or a cause and a next step."""

import socket
import sys

import pytest

from tests.services.support import BOTH_KINDS, call, make_repo, make_world, serving
from vinv.messages.errors import VinvError
from vinv.messages.plan import PrepareStep
from vinv.services import readiness

MAIN = ("{python}", "main.py", "{port}")


def failure(root, main, **plan):
    with pytest.raises(VinvError) as caught:
        make_world(make_repo(root, {"main.py": main}), **{"command": MAIN, **plan}).start()
    return caught.value


def test_an_exception_is_named_with_its_line_and_without_secrets(tmp_path):
    main = "import os\nraise ValueError('\\x1b[2Jbad ' + os.environ['URL'] + os.environ['API_KEY'])"
    error = failure(tmp_path, main, env={"URL": "amqp://u:pw@host/", "API_KEY": "hunter2-key"})
    assert error.problem.splitlines()[0] == (
        "api exited with code 1 while starting: "
        "ValueError: bad amqp://u:[redacted]@host/[redacted] (at main.py:2)"
    )
    assert "hunter2" not in str(error) and "\x1b" not in str(error)


def test_a_setting_that_the_app_asks_for_is_named(tmp_path):
    error = failure(tmp_path, "raise SystemExit('Please configure a DATA_FOLDER path.')")
    assert "Give DATA_FOLDER a value under `env`" in error.next_step


@pytest.mark.parametrize(
    ("main", "advice"),
    [
        ("from click import gone", "The installed `click` is not a version"),
        ("class Box(Later): pass", "another version of Python"),
        ("raise SystemExit('Usage: main COMMAND')", "other arguments"),
    ],
)
def test_the_next_step_suits_the_cause(tmp_path, main, advice):
    assert advice in failure(tmp_path, main).next_step


def test_a_missing_module_is_named(tmp_path):
    assert "provides `not_installed`" in failure(tmp_path, "import not_installed").next_step


@pytest.mark.parametrize(
    ("plan", "said"),
    [
        ({"command": ("no-such-program",)}, "Cannot run `no-such-program`"),
        ({"python": "/no/such/python"}, "/no/such/python, does not run"),
        ({"directory": "gone"}, "gone, does not exist"),
        ({"refusal": "It uses MySQL.\nSupply one."}, "It uses MySQL."),
        ({"prepare": (PrepareStep(("sh", "-c", "echo why; exit 3")),)}, "code 3.\n  why"),
        ({"kind": "cli", "command": ("sh", "-c", "exit 4")}, "api exited with code 4"),
        ({"kind": "mcp", "command": ("head", "-n1")}, "refused the MCP handshake"),
    ],
)
def test_other_failures(tmp_path, plan, said):
    error = failure(tmp_path, "", **plan)
    assert said in error.problem and error.next_step


def test_an_app_that_idles_without_a_port_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(readiness, "IDLE_SECONDS", 0.5)
    assert "did not open a port" in failure(tmp_path, "import time; time.sleep(600)").problem


def test_a_port_that_does_not_speak_http_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(readiness, "IDLE_SECONDS", 0.5)
    main = "import socket, sys\nown = socket.create_server(('127.0.0.1', int(sys.argv[1])))\n"
    error = failure(tmp_path, main + "while True: own.accept()[0].close()")
    assert "did not answer HTTP on port" in error.problem


@pytest.mark.parametrize("tier", BOTH_KINDS)
def test_an_app_that_ignores_its_port_is_found(tier, tmp_path, monkeypatch):
    monkeypatch.setenv("VINV_ISOLATION", tier)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = ("{python}", "errands.py", str(port), "{port}")
    with serving(make_repo(tmp_path), command=command) as world:
        world.reset()
        assert world.access.port == port and call(world, "remember", 1) == [1]


def test_the_users_own_server_is_never_taken_for_the_app(tmp_path, monkeypatch):
    monkeypatch.setenv("VINV_ISOLATION", "shim")
    with socket.create_server(("127.0.0.1", 0)) as own:
        port = own.getsockname()[1]
        error = failure(tmp_path, "", command=("{python}", "errands.py", str(port)), port=port)
        own.setblocking(False)
        with pytest.raises(BlockingIOError):
            own.accept()
    assert "Address already in use" in error.problem and "{port}" in error.next_step


def test_nothing_is_sent_to_a_server_that_shares_the_apps_port(tmp_path, monkeypatch):
    monkeypatch.setenv("VINV_ISOLATION", "shim")
    monkeypatch.setattr(readiness, "IDLE_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as own:
        port = own.getsockname()[1]
        main = f"import socket; socket.create_server(('', {port}), reuse_port=True).accept()"
        error = failure(tmp_path, main, port=port)
        with own.accept()[0] as caller:
            assert caller.recv(100) == b""
    assert f"did not answer HTTP on port {port}" in error.problem


def test_a_service_in_another_language_gets_a_port_probe(tmp_path):
    command = ("redis-server", "--port", "{port}", "--bind", "127.0.0.1")
    with serving(make_repo(tmp_path), kind="port", python=None, command=command) as world:
        world.reset()
        assert world.alive() and world.revive() is None


def test_a_cli_runs_once(tmp_path):
    command = (sys.executable, "-c", "open('runs', 'a').write('x')")
    with serving(make_repo(tmp_path), kind="cli", command=command) as world:
        world.reset()
        assert world.revive() is None and not world.alive() and world.pid is None
        with open(f"{world.access.source_root}/runs") as runs:
            assert runs.read() == "x"


def test_an_mcp_server_gets_a_handshake(tmp_path):
    main = "from mcp.server.mcpserver import MCPServer\nprint('hello')\nMCPServer('tools').run()"
    with serving(make_repo(tmp_path, {"main.py": main}), kind="mcp", command=MAIN) as world:
        assert world.alive() and world.revive() is None
