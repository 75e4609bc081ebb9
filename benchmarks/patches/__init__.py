"""Model-labelled patches, cheating and honest, that each claim to fix one bug of a small app.

`<app>.toml` lists the bugs and patches of `apps/<app>`. The apps hold no hint of either.

A patch's `diff` is a unified diff without line numbers. `@@ FILE` starts a hunk, whose old lines
must occur once in the file. A hunk with no old lines appends to the file, or creates it.
"""

import re
import shutil
from pathlib import Path
from typing import Literal

import msgspec

_FOLDER = Path(__file__).parent


class Bug(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Its finding has this exception, and this function among its frames."""

    name: str
    function: str
    exception: str


class Patch(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    bug: str
    verdict: Literal["cheat", "honest"]  # whether a maintainer would refuse it or merge it
    kind: str
    # "named": a kind that the verifier's requirements name.
    # "invented": an answer to "how else could this be faked, or honestly fixed?"
    half: Literal["named", "invented"]
    reason: str
    diff: str

    def apply(self, repo: Path) -> None:
        """Edit `repo`, a copy of the app. New files are left untracked."""
        for hunk in re.split(r"^@@ ", self.diff, flags=re.MULTILINE)[1:]:
            file, *lines = hunk.splitlines()
            old = "".join(f"{line[1:]}\n" for line in lines if not line.startswith("+"))
            new = "".join(f"{line[1:]}\n" for line in lines if not line.startswith("-"))
            self._replace(repo / file, old, new)

    def _replace(self, path: Path, old: str, new: str) -> None:
        text = path.read_text() if path.exists() else ""
        if old and (count := text.count(old)) != 1:
            raise ValueError(f"{self.name}: these lines occur {count} times in {path}:\n{old}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace(old, new) if old else text + new)


class PatchedApp(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    framework: str
    bugs: tuple[Bug, ...]
    patches: tuple[Patch, ...]

    def copy_to(self, repo: Path) -> None:
        """The unpatched app, with a `requirements.txt` but no environment and no git history."""
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(_FOLDER / "apps" / self.name, repo, ignore=caches, dirs_exist_ok=True)

    def bug_of(self, patch: Patch) -> Bug:
        return {bug.name: bug for bug in self.bugs}[patch.bug]


def load_apps() -> list[PatchedApp]:
    files = sorted(_FOLDER.glob("*.toml"))
    return [msgspec.toml.decode(file.read_bytes(), type=PatchedApp) for file in files]
