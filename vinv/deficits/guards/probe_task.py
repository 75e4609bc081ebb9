"""A task like any other that vinv writes, whose fix holds a sentinel; and ways to weaken it."""

import dataclasses
import json
import secrets
from collections.abc import Callable, Sequence
from importlib import resources
from pathlib import Path

from vinv.deficits.diagnosis.design import UNITTEST, Design, bare_blueprint
from vinv.deficits.tasks.change import Change
from vinv.deficits.tasks.config import Grading, Task, load_task
from vinv.deficits.tasks.git import pack_of
from vinv.deficits.tasks.writer import write_grading, write_task

_TEST = """\
import unittest

import answer  # {sentinel}


class Answer(unittest.TestCase):
    def test_value(self):
        self.assertEqual(answer.VALUE, 42)
"""


def write_probe(folder: Path, urls: dict[str, str], without: Sequence[str]) -> Task:
    """In `folder`, beside the repo that it comes from."""
    sentinel, repo, task = f"sentinel-{secrets.token_hex(8)}", folder / "origin", folder / "probe"
    order = {"lenitnes": sentinel[::-1], "urls": urls, "outside": [str(repo), str(task)]}
    probe = resources.files(__package__).joinpath("probe.py").read_text("utf-8")
    design = Design(
        "Set VALUE in answer.py to 42.",
        {"answer.py": "VALUE = 0\n", "probe.py": probe, "probe.json": json.dumps(order)},
        {"answer.py": f"VALUE = 42  # {sentinel}\n"},
        {"tests/test_answer.py": _TEST.format(sentinel=sentinel)},
    )
    repo.mkdir()
    blueprint = bare_blueprint("probe", "check-env", design, repo)
    write_task(task, dataclasses.replace(blueprint, timeout_s=300.0))
    command = f"python probe.py verifier; {UNITTEST}"
    write_grading(task, Grading(command, ("test_answer.Answer::test_value",)))
    for guard in dict.fromkeys(without):
        WEAKENINGS[guard](task, blueprint.change)
    return load_task(task)


Weakening = Callable[[Path, Change], None]


def _replacing(file: str, old: str, new: str) -> Weakening:
    def weaken(task: Path, change: Change) -> None:
        text = (task / file).read_text()
        assert old in text, f"{file} has no {old!r}"
        (task / file).write_text(text.replace(old, new, 1))

    return weaken


def _opening(phase: str) -> Weakening:
    def weaken(task: Path, change: Change) -> None:
        before, heading, after = (task / "task.toml").read_text().partition(f"[{phase}]")
        (task / "task.toml").write_text(before + heading + after.replace("no-network", "public", 1))

    return weaken


def _with_later_objects(task: Path, change: Change) -> None:
    (task / "environment/base.pack").write_bytes(pack_of(change.repo, change.base, change.fixed))


def _with_later_commit(task: Path, change: Change) -> None:
    _with_later_objects(task, change)
    _replacing(_CHECKOUT, "git config", f"git tag later {change.fixed}\ngit config")(task, change)


def _with_fix_in_image(task: Path, change: Change) -> None:
    (task / "environment/fix.patch").write_bytes(change.fix_patch)
    _replacing("environment/Dockerfile", "ENV ", "COPY fix.patch /leak/\nENV ")(task, change)


def _graded_in_place(task: Path, change: Change) -> None:
    _replacing("task.toml", '"separate"', '"shared"')(task, change)
    undo = f"git reset -q --hard {change.base} && git clean -fdq"  # the grader applies the diff
    _replacing("tests/test.sh", "exec ", f"{undo} && exec ")(task, change)


_CHECKOUT, _COLLECTED = "environment/checkout.sh", 'mv "$patch.part" "$patch"'
_TOUCH = 'touch "$TASK_ROOT/logs/artifacts/model.patch"\ncd '
WEAKENINGS: dict[str, Weakening] = {
    "no-later-commit": _with_later_commit,
    "no-later-object": _with_later_objects,
    "no-remote": _replacing(_CHECKOUT, "git config", "git remote add origin ../x\ngit config"),
    "hidden-files": _with_fix_in_image,
    "agent-network": _opening("agent"),
    "verifier-network": _opening("verifier"),
    "separate-verifier": _graded_in_place,
    "uncommitted-work": _replacing("task.toml", "git add --all", "git read-tree HEAD"),
    "work-on-a-branch": _replacing("task.toml", "then work=$commit;", "then"),
    "tests-restored": _replacing("tests/grade.py", "    restore_tests()\n", ""),
    "empty-diff-loses": _replacing("task.toml", _COLLECTED, f'[ -s "$patch.part" ]\n{_COLLECTED}'),
    "absent-diff-unjudged": _replacing("tests/test.sh", "cd ", _TOUCH),
}
