"""A disk that is full or read-only, and another command at the same time."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cli.project import VINV, Project, open_sites

RUN = ("run", "--once", "--budget=3", "--seed=1")


@pytest.fixture
def notes(tmp_path):
    return Project("notes", tmp_path)


def with_mounts(project, mounts, *arguments):
    command = ["bwrap", "--dev-bind", "/", "/", *mounts, *VINV, *arguments, "--json"]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True)
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    assert project.git("status", "--porcelain") == ""
    assert list(project.temporary.iterdir()) == []
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("room", [20_000, 200_000, 460_000])
def test_a_full_disk_is_named_and_is_no_pass(notes, room):
    mounts = ("--size", str(room), "--tmpfs", notes.root / ".vinv")
    code, answer = with_mounts(notes, mounts, *RUN)
    assert code == 2
    assert "space" in f"{answer['error']} {answer['next_step']}"


def test_a_read_only_repo_is_named_and_its_results_can_still_be_read(notes):
    mounts = ("--ro-bind", notes.root, notes.root)
    code, answer = with_mounts(notes, mounts, *RUN)
    assert code == 2
    assert "Read-only file system" in answer["error"]

    found = open_sites(notes.json(*RUN)[1])
    code, report = with_mounts(notes, mounts, "findings")
    assert (code, open_sites(report)) == (1, found)


def test_commands_at_once_all_get_their_answers(notes):
    notes.json(*RUN)
    finding = notes.json("findings")[1]["findings"][0]["id"]
    commands = [("replay", finding), ("search", "share"), ("replay", finding)]
    with ThreadPoolExecutor() as pool:
        first, found, second = pool.map(lambda command: notes.json(*command)[1], commands)
    assert (first.get("outcome", first), second.get("outcome", second)) == ("fails", "fails")
    assert found["results"][0]["symbol"] == "notes.share"
