"""A fix and its tests, as the difference between two commits."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vinv.deficits.tasks.git import git, git_paths
from vinv.deficits.tasks.grade import TEST_PATH


@dataclass(frozen=True)
class Change:
    repo: Path
    base: str
    fixed: str

    @cached_property
    def paths(self) -> list[str]:
        return self._paths()

    @property
    def sources(self) -> list[str]:
        return [path for path in self.paths if not TEST_PATH.search(path)]

    @property
    def tests(self) -> list[str]:
        return [path for path in self.paths if TEST_PATH.search(path)]

    @property
    def test_modules(self) -> list[str]:
        """Those that it adds or edits."""
        named = re.compile(r"(^|/)(test[^/]*|[^/]*_tests?)\.py$")
        return [p for p in self._paths("--diff-filter=d") if p in self.tests and named.search(p)]

    @cached_property
    def fix_patch(self) -> bytes:
        return self._patch(self.sources)

    @cached_property
    def hidden_patch(self) -> bytes:
        """With whole functions, so that it names an existing test that gained an assertion."""
        return self._patch(self.tests, "--function-context")

    @property
    def adds_a_test(self) -> bool:
        return re.search(rb"^\+\s*(async\s+)?def\s+test", self.hidden_patch, re.M) is not None

    def _paths(self, *options: str) -> list[str]:
        return git_paths(self.repo, "diff-tree", "-r", "--name-only", *options, *self._ends)

    def _patch(self, paths: list[str], *options: str) -> bytes:
        if not paths:
            return b""
        return git(self.repo, "diff-tree", "-p", "--binary", *options, *self._ends, "--", *paths)

    @property
    def _ends(self) -> tuple[str, str]:
        return self.base, self.fixed


def is_defined_in(patch: bytes, test: str) -> bool:
    function = test.partition("[")[0].rpartition("::")[2].encode()
    return re.search(rb"^[+ ].*\bdef\s+%b\(" % re.escape(function), patch, re.M) is not None
