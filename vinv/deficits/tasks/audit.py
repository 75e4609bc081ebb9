"""Checks a task's files against each other. Nothing of the task's is run."""

import tempfile
from pathlib import Path

import msgspec

from vinv.deficits.tasks import scripts
from vinv.deficits.tasks.change import is_defined_in
from vinv.deficits.tasks.config import Grading, Task
from vinv.deficits.tasks.git import git, git_text
from vinv.messages.deficits import Check
from vinv.messages.errors import VinvError


def audit(task: Task) -> Check | None:
    """None for a task that vinv did not write."""
    if task.config.metadata.vinv is None:
        return None
    base = task.config.metadata.vinv.base_commit
    try:
        problem = _repo_problem(task.folder, base) or _tests_problem(task.folder)
    except (OSError, VinvError, msgspec.DecodeError) as error:
        problem = str(error)
    sound = f"its repo is {base[:10]} alone, and the hidden patch holds every fail-to-pass test"
    return Check("audit", not problem, problem or sound)


def _repo_problem(folder: Path, base: str) -> str | None:
    if (folder / "environment/checkout.sh").read_bytes() != scripts.checkout(base).encode():
        return f"checkout.sh is not the script that checks out {base[:10]} alone"
    with tempfile.TemporaryDirectory() as scratch:
        repo = Path(scratch)
        git(repo, "init", "--quiet", "--template=")
        git(repo, "index-pack", "--stdin", stdin=(folder / "environment/base.pack").read_bytes())
        held = git_text(repo, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
        if base not in held.split():
            return f"base.pack lacks the base commit, {base[:10]}"
        (repo / ".git/shallow").write_text(f"{base}\n")
        own = git_text(repo, "rev-list", "--objects", "--no-object-names", base)
        if others := set(held.split()) - set(own.split()):
            return f"base.pack holds {len(others)} objects that are not the base commit's"
        git(repo, "read-tree", base)
        for patch in ("solution/fix.patch", "tests/hidden.patch"):
            git(repo, "apply", "--cached", "--whitespace=nowarn", str(folder / patch))
    return None


def _tests_problem(folder: Path) -> str | None:
    grading = msgspec.json.decode((folder / "tests/grading.json").read_bytes(), type=Grading)
    hidden = (folder / "tests/hidden.patch").read_bytes()
    if not grading.fail_to_pass:
        return "it has no fail-to-pass test"
    absent = [test for test in grading.fail_to_pass if not is_defined_in(hidden, test)]
    return f"the hidden patch does not define {absent[0]}" if absent else None
