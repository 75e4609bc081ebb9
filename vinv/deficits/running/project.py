"""The project's own Python environment, which stands in for a task's image.

It is read and never run, since a task's metadata may name it.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import Distribution, distributions
from pathlib import Path
from urllib.parse import unquote

from packaging.utils import canonicalize_name

from vinv.deficits.tasks.git import git_paths
from vinv.services.discovery.interpreters import Interpreter

OWN_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
_BUILT = re.compile(r"/_*version_*\.py$|\.(cpython-[^/]*|abi3)\.so$")


@dataclass(frozen=True)
class ProjectEnvironment:
    python: Path
    repo: Path | None = None
    project: str = ""

    @cached_property
    def interpreter(self) -> Interpreter:
        return Interpreter(self.python, "")

    @property
    def version(self) -> str:
        return ".".join(map(str, self.interpreter.version or ())) or OWN_VERSION

    @cached_property
    def checkouts(self) -> list[Path]:
        """Where the project's present code lies, and with it every fix."""
        installed = filter(None, map(_editable_root, self._own))
        return list(dict.fromkeys(p.resolve() for p in (self.repo, *installed) if p))

    @property
    def is_installed(self) -> bool:
        return bool(self._own)

    def requirements(self) -> list[str]:
        """Everything that an index can provide, at the version that the tests were run with."""
        others = (d for d in self._all if d not in self._own and not _editable_root(d))
        return sorted({f"{each.name}=={each.version}" for each in others if each.name})

    def readable(self) -> list[Path]:
        prefix = self.interpreter.prefix.resolve()
        folders = (site.resolve() for site in self.interpreter.sites)
        linked = [
            folder
            for folder in folders
            if not any(folder.is_relative_to(c) or c.is_relative_to(folder) for c in self.checkouts)
        ]
        return [self.python, prefix, self.python.resolve().parent.parent, *linked]

    def repointed(self, workdir: str) -> Iterator[tuple[Path, bytes]]:
        """The hooks of editable installs, rewritten to lead to the task's copy."""
        if not self.checkouts:
            return
        places = b"|".join(re.escape(os.fsencode(path)) for path in self.checkouts)
        prefix = re.escape(os.fsencode(self.interpreter.prefix.resolve()))
        mention = re.compile(rb"""(?!%b/)(?:%b)(?=[/'"\s]|$)""" % (prefix, places))
        for site in self._sites:
            for pattern in ("*.pth", "*.egg-link", "__editable__*.py", "_editable_impl_*.py"):
                for hook in filter(Path.is_file, site.glob(pattern)):
                    text, changes = mention.subn(os.fsencode(workdir), hook.read_bytes())
                    if changes:
                        yield hook, text

    @cached_property
    def built_files(self) -> dict[str, Path]:
        """What installing it left in the repo, which git ignores and imports need."""
        if self.repo is None or not (self.repo / ".git").exists():
            return {}
        options = ("--others", "--ignored", "--exclude-standard", "--directory")
        ignored = git_paths(self.repo, "ls-files", *options)
        return {path: self.repo / path for path in ignored if _BUILT.search(path)}

    def installed_copies(self) -> set[Path]:
        """The modules of a plain install of the project, which may be later than the base."""
        tops = (
            Path(str(each.locate_file(file.parts[0])))
            for each in self._own
            if not _editable_root(each)
            for file in each.files or ()
            if file.suffix == ".py" and file.parts[0] != ".."
        )
        return {top for top in tops if top.exists()}

    @cached_property
    def _sites(self) -> list[Path]:
        found = (site.resolve() for site in self.interpreter.sites)
        return [site for site in dict.fromkeys(found) if site.name.endswith("-packages")]

    @cached_property
    def _all(self) -> list[Distribution]:
        return list(distributions(path=list(map(str, self._sites))))

    @cached_property
    def _own(self) -> list[Distribution]:
        name, repo = canonicalize_name(self.project), self.repo and self.repo.resolve()
        return [
            each
            for each in self._all
            if (name and canonicalize_name(each.name or "") == name)
            or (repo and _built_from(each)[0] == repo)
        ]


def _built_from(distribution: Distribution) -> tuple[Path | None, bool]:
    """The folder that it was installed from, and whether it is editable."""
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    if "dir_info" not in origin:
        return None, False
    folder = Path(unquote(origin["url"].partition("://")[2])).resolve()
    return folder, bool(origin["dir_info"].get("editable"))


def _editable_root(distribution: Distribution) -> Path | None:
    folder, editable = _built_from(distribution)
    return folder if editable else None
