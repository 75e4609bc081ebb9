"""Where a repo is, and where vinv keeps its state in it."""

from dataclasses import dataclass
from pathlib import Path

from vinv.messages.errors import VinvError

PROJECT_MARKERS = ("pyproject.toml", "manage.py", "setup.py", "requirements.txt")


def user_state() -> Path:
    return Path.home() / ".vinv"


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def holding(cls, folder: Path, *, named: bool = False) -> "Workspace":
        """The repo that holds `folder`: the nearest with vinv's files or git, else a project.

        A folder that the user `named` is taken as it is when git does not hold it.
        """
        folder = folder.resolve()
        if not folder.is_dir():
            raise VinvError(f"{folder} is not a folder.", "Name the folder of a Python project.")
        # A home folder holds `~/.vinv/` and often a dotfiles repo; neither makes it the project.
        candidates = [folder, *(p for p in folder.parents if not Path.home().is_relative_to(p))]
        for candidate in candidates:
            if any((candidate / name).exists() for name in ("vinv.toml", ".vinv/logs", ".git")):
                return cls(candidate)
        for candidate in [] if named else candidates:
            if any((candidate / name).exists() for name in PROJECT_MARKERS):
                return cls(candidate)
        return cls(folder)

    @property
    def state(self) -> Path:
        return self.root / ".vinv"

    @property
    def ledger_db(self) -> Path:
        return self.state / "ledger.db"

    @property
    def traces_db(self) -> Path:
        return self.state / "traces.db"

    @property
    def index_db(self) -> Path:
        return self.state / "index.db"

    @property
    def vectors_db(self) -> Path:
        return self.state / "vectors.db"

    @property
    def logs(self) -> Path:
        return self.state / "logs"

    @property
    def spools(self) -> Path:
        """Holds one folder per capture, named by its id."""
        return self.state / "spool"

    @property
    def cache(self) -> Path:
        return self.state / "cache"

    @property
    def report_file(self) -> Path:
        return self.state / "reports" / "findings.json"

    @property
    def handbook(self) -> Path:
        return self.state / "vinv.md"

    def create_state(self) -> None:
        try:
            self.state.mkdir(mode=0o700, exist_ok=True)
            self.logs.mkdir(exist_ok=True)
            # Never emptied, since a full disk might leave it so.
            with (self.state / ".gitignore").open("a") as file:
                file.write("" if file.tell() else "*\n")
        except OSError as error:
            raise VinvError(
                f"Cannot write {self.state}: {error.strerror}.",
                "vinv keeps its results there. Free some space, or make it writable.",
            ) from error
