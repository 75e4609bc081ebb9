import json
import os
import signal
import subprocess
import sys

import pytest

from tests.cli.project import VINV
from tests.tracer.support import write_files
from vinv.operations import runtime
from vinv.workspace.layout import Workspace

TRACE = [*VINV, "trace"]


@pytest.fixture
def repo(tmp_path):
    write_files(tmp_path, {"pyproject.toml": ""})
    return tmp_path


def run(repo, *arguments, **options):
    return subprocess.run([*TRACE, *arguments], cwd=repo, capture_output=True, text=True, **options)


def test_streams_and_the_exit_code_pass_through(repo):
    source = "import sys; print(input(), sys.argv[1:]); print('e', file=sys.stderr); sys.exit(7)"
    write_files(repo, {"job.py": source})
    done = run(repo, "--", sys.executable, "job.py", "--json", "--", "$HOME", input="in\n")
    assert (done.returncode, done.stdout) == (7, "in ['--json', '--', '$HOME']\n")
    assert done.stderr.startswith("e\nvinv: traced as capture")


def test_a_crash_becomes_a_finding_without_its_secret(repo):
    source = "def connect():\n    raise OSError(open('.env').read()[-12:])\nconnect()"
    write_files(repo, {"job.py": source, ".env": "DB_PASSWORD=canary-12345"})
    done = run(repo, "--json", sys.executable, "job.py")
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["kind"], finding["line"]) == (1, "crash", 2)
    stored = [path.read_bytes() for path in (repo / ".vinv").rglob("*") if path.is_file()]
    assert not any(b"canary" in content for content in stored)


def test_a_command_that_is_missing_or_not_python_is_explained(repo):
    missing, shell = run(repo, "--", "no-such-program"), run(repo, "--", "true")
    assert (missing.returncode, shell.returncode) == (2, 0)
    assert "Cannot run no-such-program: No such file" in missing.stderr
    assert "nothing was recorded" in shell.stderr
    assert [kept.command for kept in runtime.captures(Workspace(repo)).captures] == ["true"]


def test_a_program_in_an_environment_that_is_not_active_is_pointed_out(repo):
    script = "#!/bin/sh\nexit 1\n"
    write_files(repo, {".venv/pyvenv.cfg": "", ".venv/bin/check": script, "other/check": script})
    for folder in (".venv/bin", "other"):
        (repo / folder / "check").chmod(0o755)

    def said_with(folder):
        env = {**os.environ, "PATH": f"{repo / folder}:{os.environ['PATH']}"}
        return " ".join(run(repo, "check", env=env).stderr.split())

    assert "give .venv/bin/check as the command" in said_with("nowhere")
    assert "give .venv/bin/check as the command" in said_with("other")
    assert "not active" not in said_with(".venv/bin")


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once_and_ends_vinv_as_it_ends_the_command(repo, send):
    source = """
        import signal, time
        signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
        print("ready", flush=True)
        time.sleep(60)
    """
    write_files(repo, {"job.py": source})
    options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([*TRACE, sys.executable, "job.py"], cwd=repo, **options) as vinv:
        assert vinv.stdout.readline() == "ready\n"
        send(vinv.pid, signal.SIGINT)
        assert vinv.stdout.readline() == "interrupted\n"
        vinv.terminate()
        assert vinv.stdout.read() == ""
    assert vinv.returncode == -signal.SIGTERM
