"""A verified episode, made by hand, as a task. `scripts/bench deficits fix` does it for real."""

import sys
from pathlib import Path

import pytest

from tests.deficits.support import History, quiet, write
from vinv.deficits.fixes import tasks
from vinv.deficits.running.local import LocalRunner
from vinv.deficits.running.trial import Script
from vinv.deficits.tasks.config import load_task
from vinv.deficits.tasks.git import git
from vinv.episodes.acceptance.checks import Acceptance, Check
from vinv.episodes.judges.requests import CASES
from vinv.episodes.patch import Change, Content
from vinv.episodes.vault import Applied, Vault, keep, new_token
from vinv.messages.bank import Baseline
from vinv.messages.case import Case, Step
from vinv.messages.deficits import MineOptions, RunnerOptions
from vinv.messages.episode import Episode
from vinv.messages.finding import Finding
from vinv.operations import deficits
from vinv.workspace.layout import Workspace

BROKEN = """\
def app(environ, start):
    number = int(environ["PATH_INFO"][1:])
    start("200 OK", [("content-type", "application/json")])
    return [b'{"share": %d}' % (12 // number)]
"""
REFUSAL = (
    '    if not number:\n        start("400 Bad Request", [])\n        return []\n    start("200'
)
FIXED = BROKEN.replace('    start("200', REFUSAL)
SETTINGS = f"""\
[services.shares]
command = "vinv:serve wsgi app:app {{port}}"
python = "{sys.executable}"
env = {{ API_TOKEN = "${{REAL_TOKEN}}" }}
"""


def verified_episode():
    zero, four = (Case((Step("GET", path),)) for path in ("/0", "/4"))
    finding = Finding(
        "abc123", "server-error", "GET /0", "ZeroDivisionError", service="shares", case=zero
    )
    episode = Episode("ep-1", finding, "verified", applied=1, token=new_token())
    vault = Vault(episode.token)
    vault.hidden.mkdir(parents=True)
    change = Change("app.py", Content(BROKEN.encode()), Content(FIXED.encode()))
    keep(vault.applied_file, Applied(1, (change,)))
    usual = Baseline(200, types={"": ("object",), "/share": ("integer",)})
    checks = (Check("reproduction", zero, (Baseline(500),)), Check("neighbour", four, (usual,)))
    keep(vault.hidden / CASES, Acceptance(checks))
    return episode


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fixes").resolve()
    repo = History(folder / "repo")
    repo.commit("Start", {"app.py": BROKEN, "vinv.toml": SETTINGS})
    write(repo.root, {"app.py": FIXED, ".env": "DB_PASSWORD=hunter2-in-a-file\n"})
    (repo.root / "app.py").chmod(0o644)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder / "home"))
        patch.setenv("REAL_TOKEN", "hunter2-in-the-shell")
        episode = verified_episode()
        patch.setattr(tasks, "episodes", lambda workspace: [episode])
        mined = deficits.mine(Workspace(repo.root), folder / "out", MineOptions(), [], quiet, quiet)
    [candidate] = mined.candidates
    assert candidate.detail == "1 fail-to-pass, 1 pass-to-pass"
    return load_task(Path(candidate.task))


def test_the_fix_is_the_solution_and_no_secret_travels(task, tmp_path):
    assert "+    if not number:" in (task.folder / "solution/fix.patch").read_text()
    git(tmp_path, "init", "--quiet")
    git(
        tmp_path,
        "index-pack",
        "--stdin",
        stdin=(task.folder / "environment/base.pack").read_bytes(),
    )
    held = git(tmp_path, "cat-file", "--batch-all-objects", "--batch")
    held += (task.folder / "tests/hidden.patch").read_bytes()
    assert b"API_TOKEN" in held and b"hunter2" not in held


def test_refusing_every_request_does_not_solve_it(task):
    cheat = Script("sed -i 's/200 OK/400 Bad Request/; s|12 // number|0|' app.py")
    [trial] = LocalRunner(RunnerOptions()).play([task], cheat)
    assert trial.reward == 0
    assert trial.detail.endswith("1; test_acceptance.Acceptance::test_neighbour_1")
