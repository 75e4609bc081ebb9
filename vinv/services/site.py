"""The places of one world."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vinv.sandbox.ladder import Containment
from vinv.sandbox.scratch import Scratch
from vinv.sandbox.view import HOME, TMPDIR, mirrored
from vinv.workspace.layout import Workspace


@dataclass(frozen=True)
class Site:
    workspace: Workspace
    containment: Containment
    scratch: Scratch
    # It shows no sign of vinv. Only with namespaces: elsewhere containment rests on variables.
    discreet: bool = False

    @property
    def isolated(self) -> bool:
        """Whether the jail has its own root and network."""
        return self.containment.tier.namespaces

    @property
    def home(self) -> Path:
        return Path("/home/app") if self.discreet else HOME

    @property
    def tmpdir(self) -> Path:
        return Path("/var/tmp") if self.discreet else TMPDIR

    @cached_property
    def mirror(self) -> Path:
        """Everything in it is put back by a reset."""
        return self.scratch.folder("fs")

    @cached_property
    def run(self) -> Path:
        """Shared with the jail at the same path, and left alone by a reset."""
        return self.scratch.folder("run")

    @cached_property
    def repo(self) -> Path:
        return self.workspace.root.resolve()

    @property
    def copy(self) -> Path:
        """The copy of the repo, as the jail sees it."""
        return self.inside(self.repo)

    def on_host(self, path: Path) -> Path:
        """Where the mirror keeps `path`."""
        return mirrored(self.mirror, path)

    def inside(self, path: Path) -> Path:
        """What the jail calls the mirror's `path`."""
        return path if self.isolated else self.on_host(path)
