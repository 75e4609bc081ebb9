"""Tasks from the fixes in a git history."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from vinv.deficits.running.local import LocalRunner
from vinv.deficits.running.project import ProjectEnvironment
from vinv.deficits.tasks import dockerfile
from vinv.deficits.tasks.change import Change
from vinv.deficits.tasks.config import Origin
from vinv.deficits.tasks.git import git, git_text
from vinv.deficits.tasks.making import Made, make_task
from vinv.deficits.tasks.writer import Blueprint, slug
from vinv.messages.deficits import Candidate, Fate, Mined, MineOptions
from vinv.messages.errors import VinvError
from vinv.workspace.settings import read_text

TESTS = "{tests}"  # in --test-cmd: the test modules that a commit adds or edits
_NOT_A_FIX = re.compile(
    r"(feat|feature|docs?|chore|refactor|style|ci|build|tests?|perf|deps)(\(.*?\))?!?:"
    r"|(document|refactor|rename|bump|release|test|upgrade)\b",
    re.I,
)
_AN_ADDITION = re.compile(r"(add(s|ed)?|introduce|implement)\b", re.I)  # perhaps of a missing check
_A_FIX = re.compile(r"\b(fix(e[sd])?|bug|bugfix|hotfix|crash|regression)\b", re.I)
_PROSE = re.compile(
    r"\.(md|rst)$|^docs?/|(^|/)(changes|changelog|news|authors)[^/]*(?<!\.py)$", re.I
)
# What would lead an agent to the fix itself, or names people.
_POINTERS = re.compile(
    r"^[\w-]+-by:.*$|^\(cherry picked from .*$|https?://\S+/(?:pull|commit|merge_requests)/\S+"
    r"|\s*\(#\d+\)|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b",
    re.I | re.M,
)


@dataclass(frozen=True)
class Commit:
    id: str
    parents: Sequence[str]
    message: str

    @property
    def title(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def may_be_a_fix(self) -> bool:
        """Most fixes never say so. It is one unless its title says that it is something else."""
        if _NOT_A_FIX.match(self.title):
            return bool(_A_FIX.search(self.title))
        return not _AN_ADDITION.match(self.title) or bool(_A_FIX.search(self.message))


class Mine:
    """What the tasks of one project share."""

    def __init__(
        self, project: ProjectEnvironment, options: MineOptions, out: Path, runner: LocalRunner
    ) -> None:
        assert project.repo
        self.repo, self.project = project.repo, project
        self._options, self._out, self._runner = options, out, runner
        self.test_command = options.test_command or self._detect_test_command()
        if options.dockerfile:
            image = dockerfile.users_image(read_text(Path(options.dockerfile)))
        else:
            image = dockerfile.default_image(project.version)
            image += dockerfile.pinned_packages(project.requirements())
        installable = project.is_installed and not options.dockerfile
        self._dockerfile = dockerfile.with_checkout(image, installable=installable)

    def make(self, name: str, source: str, instruction: str, change: Change, command: str) -> Made:
        project = self.project
        origin = Origin(source, change.base, str(self.repo), str(project.python), project.project)
        blueprint = Blueprint(
            name, instruction, change, origin, self._dockerfile, command, self._options.timeout_s
        )
        return make_task(blueprint, self._out, self._runner)

    def commits(self, say: Callable[[str], None]) -> Iterator[Candidate]:
        for commit in history(self.repo, self._options):
            made = self._from_commit(commit, say)
            folder = str(made.folder) if made.folder else None
            yield Candidate(commit.id, commit.title, made.outcome, made.detail, folder)

    def report(self, candidates: Sequence[Candidate]) -> Mined:
        counts = {fate: sum(c.outcome == fate for c in candidates) for fate in get_args(Fate)}
        missed = tuple(self._runner.not_reproduced) if counts["emitted"] else ()
        return Mined(counts, tuple(candidates), self.test_command, missed)

    def _from_commit(self, commit: Commit, say: Callable[[str], None]) -> Made:
        if not commit.parents:
            return Made("non_bug_pr", "it has no parent here")
        change = Change(self.repo, commit.parents[0], commit.id)
        if not change.tests:
            return Made("no_test_patch", "")
        if all(map(_PROSE.search, change.sources)):
            return Made("non_bug_pr", "it changes only tests and prose")
        if not commit.may_be_a_fix:
            return Made("non_bug_pr", "its message does not describe a fix")
        if not change.adds_a_test:
            return Made("no_new_test_funcs", "")
        say(f"Running the tests of {commit.id[:10]} {commit.title}")
        command = self.test_command.replace(TESTS, shlex.join(change.test_modules))
        described = re.sub(r"\n{3,}", "\n\n", _POINTERS.sub("", commit.message)).strip()
        instruction = f"Make the change that this describes.\n\n{described}"
        name = slug(f"{commit.id[:10]} {described.partition(chr(10))[0]}")
        return self.make(name, f"commit {commit.id}", instruction, change, command)

    def _detect_test_command(self) -> str:
        has, is_django = self.project.interpreter.has, (self.repo / "manage.py").exists()
        if has("pytest") and (has("pytest-django") or not is_django):
            return "python -m pytest"
        if is_django:
            return "python manage.py test --verbosity 2 --noinput"
        is_loose = (self.repo / "tests").is_dir() and not (self.repo / "tests/__init__.py").exists()
        return "python -m unittest discover --verbose" + " -s tests" * is_loose


def history(repo: Path, options: MineOptions) -> Iterator[Commit]:
    """The first-parent commits, newest first."""
    try:
        tip = git_text(repo, "rev-parse", "--verify", "--end-of-options", f"{options.revision}^0")
    except VinvError as error:
        raise VinvError(
            f"{repo} has no commit named {options.revision} ({error.problem}).",
            "Run this in a git repository, with one commit as --rev and a count as --limit.",
        ) from error
    limit = [f"--max-count={options.limit}"] if options.limit else []
    for line in _log(repo, "%H %P%n%B", "--first-parent", *limit, tip):
        ids, _, message = line.partition("\n")
        own, *parents = ids.split()
        if len(parents) > 1 and message.startswith("Merge "):
            merged = _log(repo, "%B", "--reverse", "--no-merges", f"{parents[0]}..{own}")
            title = message.partition("\n")[2].strip()  # of a pull request
            message = "\n\n".join(dict.fromkeys(filter(None, [title, *merged]))) or message
        yield Commit(own, parents, message)


def _log(repo: Path, form: str, *arguments: str) -> list[str]:
    output = git(repo, "log", "-z", "--no-show-signature", f"--format={form}", *arguments, "--")
    return [entry.strip() for entry in output.decode(errors="replace").split("\0")[:-1]]
