import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.cli.project import Project, open_sites

ONCE = ("run", "--once", "--budget", "30", "--seed", "1")
DIVISION = "100 // people}  # breaks: ZeroDivisionError"


@pytest.fixture
def notes(tmp_path):
    return Project("notes", tmp_path)


def test_from_first_run_to_a_fix_that_replays_clean(notes):
    assert notes.vinv("findings").returncode == 2
    code, report = notes.json(*ONCE)
    assert (code, open_sites(report)) == (1, notes.planted())
    assert report == notes.saved_report() == notes.json("findings")[1]
    assert {unit["id"]: unit["succeeded"] for unit in report["units"]} == {
        "POST /notes": True,
        "GET /notes/{note_id}": True,
        "GET /share": True,
        "GET /export": False,
    }
    assert report["coverage"]["symbols_run"] == report["coverage"]["symbols_total"] == 5
    assert notes.git("status", "--porcelain", "--ignored") == "!! .vinv/\n"
    assert list(notes.temporary.iterdir()) == []

    (finding,) = (each for each in report["findings"] if each["unit"] == "GET /share")
    shown = notes.vinv("findings", finding["id"]).stdout
    assert "100 // people" in shown and "notes.share(people=0)" in shown and "curl" in shown
    assert "\x1b" not in shown
    assert notes.vinv("replay", finding["id"]).returncode == 1
    assert notes.vinv("regress").returncode == 0

    notes.edit("notes.py", DIVISION, "100 // max(people, 1)}")
    assert notes.vinv("replay", finding["id"]).returncode == 0
    assert open_sites(notes.saved_report()) == notes.planted()

    notes.edit("notes.py", '{"each":', '{"share":')
    code, regressions = notes.json("regress")
    assert code == 1
    assert {(diff["kind"], diff["unit"]) for diff in regressions["diffs"]} == {
        ("contract", "GET /share")
    }
    assert notes.vinv("regress", "--accept").returncode == 0
    assert notes.json("regress")[1]["diffs"] == []

    (notes.root / "vinv.toml").write_text('[ignore]\nroutes = ["/notes*"]\n')
    assert notes.vinv("findings").returncode == 0


def test_django_is_migrated_and_its_bug_named(tmp_path):
    polls = Project("polls", tmp_path)
    code, report = polls.json(*ONCE)
    assert (code, open_sites(report)) == (1, polls.planted())
    assert all(unit["succeeded"] for unit in report["units"])
    assert polls.git("status", "--porcelain", "--ignored") == "!! .vinv/\n"


def test_a_save_is_checked_again_and_ids_survive_moved_lines(notes):
    with notes.running("--budget", "20") as run:
        notes.wait_for_output("Watching for saves")
        before = {finding["id"] for finding in notes.saved_report()["findings"]}

        second = notes.vinv("run", "--once")
        assert second.returncode == 2 and f"pid {run.pid}" in second.stderr
        assert notes.vinv("replay", min(before)).returncode == 1  # on the live host
        actors = notes.actors()
        pids = {actors[name]["pid"] for name in ("tracer", "exerciser", "watchdog")}
        assert len(pids - {run.pid, None}) == 3

        (notes.root / "vinv.toml").write_text("budgt = 1\n")
        notes.wait_for_output("Watching for saves", times=2)
        assert "budgt" in notes.output.read_text()

        notes.edit("notes.py", "import sqlite3", "\n\nimport sqlite3")
        notes.edit("notes.py", DIVISION, "100 // max(people, 1)}")
        (notes.root / "vinv.toml").unlink()
        notes.wait_for_output("1 fixed")
        assert open_sites(notes.saved_report()) == notes.planted()
        assert {finding["id"] for finding in notes.saved_report()["findings"]} == before

        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 1
    assert notes.json("status")[1]["running"] is False


@pytest.mark.parametrize("mode", [("--once",), ()])
def test_a_failed_start_names_its_cause_and_exits_2(notes, mode):
    notes.edit("notes.py", "import sqlite3", "import sqlite3, no_such_package")
    code, report = notes.json("run", *mode)
    (service,) = report["services"]
    assert (code, service["state"]) == (2, "failed")
    assert "no_such_package" in service["reason"]


def test_the_plan_lists_inputs_and_finds_nothing(notes):
    done = notes.vinv("run", "--plan")
    assert done.returncode == 0
    assert "GET /share" in done.stdout and "people" in done.stdout
    assert notes.json("findings")[1]["findings"] == []


@pytest.mark.parametrize("store", ["ledger.db", "traces.db"])
def test_a_damaged_store_is_named_and_kept(notes, store):
    path = notes.root / ".vinv" / store
    path.parent.mkdir()
    path.write_bytes(b"rubbish " * 200)
    code, document = notes.json(*ONCE)
    assert code == 2 and f"{store} is damaged" in document["error"]
    assert path.read_bytes() == b"rubbish " * 200


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", "--budget", "nan"),
        ("run", "--no-such-flag"),
        ("run", "missing-folder"),
        ("run", "--allow-writes"),
        ("-C", "missing-folder", "status"),
        ("replay", "abcdef"),
    ],
)
def test_bad_usage_exits_2_with_one_json_document(notes, arguments):
    code, document = notes.json(*arguments)
    assert code == 2 and document["error"]


def test_a_running_service_is_only_read_and_its_password_is_not_stored(notes):
    with socket.create_server(("127.0.0.1", 0)) as listening:
        descriptor, port = listening.fileno(), listening.getsockname()[1]
        command = [sys.executable, "-m", "uvicorn", "notes:service", "--fd", str(descriptor)]
        server = subprocess.Popen(command, cwd=notes.root, pass_fds=[descriptor])
    try:
        url = f"http://me:canary-password@127.0.0.1:{port}"
        code, report = notes.json("run", "--base-url", url, "--budget", "10")
    finally:
        server.kill()
        server.wait()
    assert code == 1
    assert {finding["unit"] for finding in report["findings"]} == {
        "GET /share",
        "GET /notes/{note_id}",
    }
    with closing(sqlite3.connect(notes.root / "notes.db")) as db:
        assert db.execute("SELECT count(*) FROM notes").fetchone() == (0,)
    stored = [path for path in (notes.root / ".vinv").rglob("*") if path.is_file()]
    assert not [path for path in stored if b"canary-password" in path.read_bytes()]
