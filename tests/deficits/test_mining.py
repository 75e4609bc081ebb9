import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.deficits.support import History, quiet, vinv_json, write
from vinv.deficits.diagnosis.design import Design, bare_blueprint
from vinv.deficits.mining import Commit
from vinv.deficits.running.local import LocalRunner
from vinv.deficits.running.trial import Script
from vinv.deficits.tasks import dockerfile, grade
from vinv.deficits.tasks.config import load_task
from vinv.deficits.tasks.making import make_task
from vinv.messages.deficits import MineOptions, RunnerOptions
from vinv.messages.errors import VinvError
from vinv.operations import deficits
from vinv.workspace.layout import Workspace


def suite(**bodies):
    methods = (f"    def test_{name}(self):\n        {body}\n\n" for name, body in bodies.items())
    return "import unittest\nimport calc\n\n\nclass T(unittest.TestCase):\n" + "".join(methods)


def calc(half):
    return f"from calc._version import NUMBER\n\n\ndef half(n):\n    return {half}\n"


OLD = {"even": "assert calc.half(4) == 2"}
NEW = {**OLD, "odd": "assert calc.half(3) == 1.5"}


def install_editable(repo):
    """As setuptools does, into an environment in the repo. The package is not at the top."""
    venv.create(repo / ".venv", symlinks=True)
    [site] = (repo / ".venv").glob("lib/*/site-packages")
    origin = {"url": repo.as_uri(), "dir_info": {"editable": True}}
    files = {
        "__editable__.calc.pth": f"{repo}/lib\n",
        "calc-1.dist-info/METADATA": "Name: calc\nVersion: 1\n",
        "calc-1.dist-info/direct_url.json": json.dumps(origin),
        "other-2.dist-info/METADATA": "Name: other\nVersion: 2\n",
    }
    write(site, files)


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mining").resolve()
    repo, source, tests = History(folder / "repo"), "lib/calc/__init__.py", "tests/test_calc.py"
    ignored = {".gitignore": ".venv\n_version.py\n", "lib/calc/_version.py": "NUMBER = 1\n"}
    repo.commit("Start", {source: calc("n // 2"), tests: suite(**OLD), **ignored})
    repo.git("checkout", "--quiet", "-b", "halves")
    repo.commit("Keep the remainder (#12)\n\nSigned-off-by: A", {source: calc("n / 2")})
    repo.commit("Cover odd numbers", {tests: suite(**NEW)})
    repo.git("checkout", "--quiet", "main")
    repo.git("merge", "--quiet", "--no-ff", "halves", "--message", "Merge branch 'halves'")
    repo.commit("Tidy", {source: calc("(n / 2)")})
    repo.commit("Fix style", {source: calc("n / 2"), tests: suite(**NEW) + "# .\n"})
    repo.commit("feat: zero", {source: calc("0.5 * n"), tests: suite(**NEW, zero="pass")})
    repo.commit("Fix nothing", {source: calc("n * 0.5"), tests: suite(**NEW, one="pass")})
    install_editable(repo.root)
    code, report = vinv_json("-C", repo.root, "deficits", "mine", "--out", folder / "out")
    assert (code, repo.git("status", "--porcelain")) == (0, "")
    return repo, report


@pytest.fixture(scope="module")
def task(mined):
    [folder] = [each["task"] for each in mined[1]["candidates"] if each["task"]]
    return load_task(Path(folder))


def test_each_first_parent_commit_is_accounted_for(mined):
    report = mined[1]
    assert [(each["title"], each["outcome"]) for each in report["candidates"]] == [
        ("Fix nothing", "no_fail_to_pass"),
        ("feat: zero", "non_bug_pr"),
        ("Fix style", "no_new_test_funcs"),
        ("Tidy", "no_test_patch"),
        ("Keep the remainder (#12)", "emitted"),
        ("Start", "non_bug_pr"),
    ]
    assert (report["outcomes"]["non_bug_pr"], sum(report["outcomes"].values())) == (2, 6)


@pytest.mark.parametrize(
    ("message", "may_be_a_fix"),
    [
        ("Keep the remainder", True),
        ("Add a check for zero\n\nFixes a crash.", True),
        ("Add thirds", False),
        ("Test halves\n\nThe last fix had no test.", False),
        ("feat(calc): thirds\n\nFixes #3", False),
        ("Refactor half, and fix its rounding", True),
    ],
)
def test_the_title_outweighs_a_fix_that_the_body_mentions(message, may_be_a_fix):
    assert Commit("", (), message).may_be_a_fix is may_be_a_fix


def test_a_merge_becomes_one_task_that_points_to_no_pull_request(task):
    grading = json.loads((task.folder / "tests/grading.json").read_text())
    assert grading["fail_to_pass"] == ["test_calc.T::test_odd"]
    assert grading["pass_to_pass"] == ["test_calc.T::test_even"]
    assert "Keep the remainder\n\nCover odd numbers" in task.instruction
    image = (task.folder / "environment/Dockerfile").read_text()
    assert "other==2" in image and "calc==" not in image


def test_the_projects_environment_runs_the_tasks_copy_and_the_checkout_is_out_of_sight(mined, task):
    root = mined[0].root
    look = f"""command -v python; python -I -c 'import calc; print(calc.__file__)'; ls -A '{root}'
    sed -i 's|//|/|' lib/calc/__init__.py; git stash -q"""
    [trial] = LocalRunner(RunnerOptions()).play([task], Script(look))
    seen = [f"{root}/.venv/bin/python", "/app/lib/calc/__init__.py", ".venv"]
    assert trial.agent_output.splitlines() == seen
    assert trial.reward == 1


def test_a_suite_that_cannot_run_is_not_taken_for_one_with_nothing_to_find(mined, tmp_path):
    options = MineOptions("python -m absent {tests}", limit=1)
    report = deficits.mine(Workspace(mined[0].root), tmp_path, options, None, quiet, quiet)
    [candidate] = report.candidates
    assert candidate.outcome == "could_not_run" and "No module named absent" in candidate.detail


def test_a_folder_without_git_is_refused(tmp_path):
    options = MineOptions(python=sys.executable)
    with pytest.raises(VinvError, match="git repository"):
        deficits.mine(Workspace(tmp_path), tmp_path / "out", options, None, quiet, quiet)


class Recorded:
    """Results in the order of the runs: without the fix, with it, and both again."""

    def __init__(self, **results):
        columns = zip(*results.values(), strict=True)
        self._runs = (
            {f"T::test_{n}": r == "+" for n, r in zip(results, c, strict=True)} for c in columns
        )

    def test_results(self, task, diff):
        return next(self._runs), ""


def test_flaky_tests_are_dropped_from_both_sets(tmp_path):
    results = {"turns": "-+-+", "stays": "++++", "late": "-+++", "lapses": "-+--", "blinks": "+++-"}
    tests = {"tests/test_calc.py": suite(**dict.fromkeys(results, "pass"))}
    design = Design("Do.", {"calc.py": ""}, {"calc.py": "1"}, tests)
    (tmp_path / "repo").mkdir()
    blueprint = bare_blueprint("task", "test", design, tmp_path / "repo")
    made = make_task(blueprint, tmp_path, Recorded(**results, unnamed="-+-+"))
    grading = json.loads((made.folder / "tests/grading.json").read_text())
    assert (grading["fail_to_pass"], grading["pass_to_pass"]) == (
        ["T::test_turns"],
        ["T::test_stays"],
    )
    assert "3 flaky" in made.detail


_AWKWARD = '''
import sys, unittest
class T(unittest.TestCase):
    def test_prints(self): print("FAIL ... ok", file=sys.stderr)
    def test_documented(self):
        """It has a line of its own."""
    def test_fails(self): assert False
    def test_fails_in_part(self):
        for n in (0, 1):
            with self.subTest(n=n): assert n
    def test_skipped(self): self.skipTest("no")
'''


@pytest.mark.parametrize("runner", ["unittest discover --verbose", "pytest"])
def test_results_are_read_from_both_runners(tmp_path, monkeypatch, runner):
    write(tmp_path, {"test_a.py": _AWKWARD, "test_broken.py": "import absent"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    results = grade.run_tests(subprocess.list2cmdline([sys.executable]) + f" -m {runner}")
    passed = {name for name, result in results.items() if result}
    assert passed == {"test_a.T::test_prints", "test_a.T::test_documented"}


def test_a_users_dockerfile_copies_from_the_base_commit():
    text = (
        "# A note\nfrom python:3\nCOPY --chown=1 a.txt \\\n  b.txt /x/\nCOPY --from=uv /uv /bin\n"
    )
    assert dockerfile.users_image(text + "RUN <<END\nCOPY a b\nEND\n").splitlines() == [
        "FROM python:3",
        'COPY --chown=1 ["repo/a.txt", "repo/b.txt", "/x/"]',
        "COPY --from=uv /uv /bin",
        *("RUN <<END", "COPY a b", "END"),
    ]
