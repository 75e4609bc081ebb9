"""The disposable copy of a repo, and of what the repo's links and settings lead to."""

import contextlib
import os
import shutil
import sqlite3
import stat
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vinv.messages.errors import VinvError
from vinv.sandbox.view import is_system, mirrored

MB = 1 << 20
LEFT_OUT = frozenset(
    {".git", ".hg", ".svn", ".vinv", "__pycache__", ".tox", ".nox", ".hypothesis"}
    | {".mypy_cache", ".pytest_cache", ".ruff_cache", ".cache", ".terraform"}
)
DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3", ".db3")
JOURNALS = ("-wal", "-journal")
LARGEST_FILE = 256 * MB  # a larger one is lent read-only, unless it is a database


class Size(NamedTuple):
    files: int
    bytes: int


LARGEST_REPO = Size(100_000, 4096 * MB)
LARGEST_LINKED_FOLDER = Size(5_000, 256 * MB)


@dataclass
class Survey:
    """What lies under one folder. Paths are text, since there may be very many."""

    folders: list[str] = field(default_factory=list)
    files: dict[str, int] = field(default_factory=dict)  # with their sizes
    links: list[str] = field(default_factory=list)
    lent: list[str] = field(default_factory=list)
    complete: bool = True

    def originals(self) -> Iterator[tuple[str, bool]]:
        """Each file, and whether it is a database. Journals go with their database."""
        for file in self.files:
            stem, _, ending = file.rpartition("-")
            if not (ending in ("wal", "journal", "shm") and stem in self.files):
                journalled = any(file + journal in self.files for journal in JOURNALS)
                yield file, journalled or file.endswith(DATABASE_SUFFIXES)

    def seen_at(self, top: Path, other: Path, lent: list[str]) -> "Survey":
        def moved(path: str) -> str:
            return f"{other}{path.removeprefix(str(top))}"

        files = {moved(file): size for file, size in self.files.items()}
        return Survey([*map(moved, self.folders)], files, [*map(moved, self.links)], lent)


def survey(top: Path, limit: Size) -> Survey:
    """Stops early, incomplete, once past the limit."""
    found, pending, total = Survey(), [str(top)], 0
    while pending and found.complete:
        folder = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError:  # such as a data folder that belongs to a container's user
            continue
        names = {entry.name for entry in entries}
        if folder != str(top) and (_is_environment(folder, names) or "CACHEDIR.TAG" in names):
            found.lent.append(folder)
            continue
        found.folders.append(folder)
        for entry in entries:
            with contextlib.suppress(FileNotFoundError):
                total += _sort_entry(entry, found, pending)
        found.complete = len(found.files) <= limit.files and total <= limit.bytes
    return found


def _sort_entry(entry: os.DirEntry[str], found: Survey, pending: list[str]) -> int:
    """Returns the bytes that it adds to the copy. Sockets, pipes and devices add nothing."""
    if entry.name in LEFT_OUT:
        return 0
    if entry.is_symlink():
        found.links.append(entry.path)
    elif entry.is_dir():
        pending.append(entry.path)
    elif entry.is_file():
        size = entry.stat().st_size
        if size <= LARGEST_FILE or entry.name.endswith(DATABASE_SUFFIXES + JOURNALS):
            found.files[entry.path] = size
            return size
        found.lent.append(entry.path)
    return 0


def _is_environment(folder: str, names: set[str]) -> bool:
    marked = not names.isdisjoint({"pyvenv.cfg", "conda-meta"})
    return marked or os.path.basename(folder) in ("node_modules", "__pypackages__")


class Copy:
    """Fills a mirror. No link in it leads out, except to what is `lent` read-only."""

    def __init__(self, root: Path, mirror: Path, checkpoint: Callable[[], None]) -> None:
        self.root = root
        self.mirror = mirror
        self.files: list[Path] = []  # by their real paths
        self.lent: list[Path] = []
        self._folders: list[Path] = []
        self._checkpoint = checkpoint  # raises to abandon the copy

    def take_repo(self, source: Path | None = None) -> None:
        """With a `source`, that folder's files stand in for the repo's. What is lent stays."""
        found = _survey_repo(self.root)
        if source is not None:
            found = _survey_repo(source).seen_at(source, self.root, lent=found.lent)
        self._take_folder(self.root, found, source)

    def take(self, path: Path) -> None:
        """Mirror a file or folder outside the repo, or the place where it would be made."""
        if self.holds(path) or is_system(path) or _is_shared(path, self.root):
            return
        mirrored(self.mirror, path).parent.mkdir(parents=True, exist_ok=True)
        if os.path.isfile(path):
            if path.stat().st_size > LARGEST_FILE and not path.name.endswith(DATABASE_SUFFIXES):
                self.lent.append(path)
            else:
                self._take_file(str(path), database=True)
        elif os.path.isdir(path) and os.access(path, os.R_OK | os.X_OK):
            if _is_environment(str(path), set(os.listdir(path))):
                self.lent.append(path)
            elif (found := survey(path, LARGEST_LINKED_FOLDER)).complete:
                self._take_folder(path, found)
            else:
                self.lent.append(path)

    def holds(self, path: Path) -> bool:
        taken = any(path.is_relative_to(folder) for folder in (*self._folders, *self.lent))
        return taken or os.path.isfile(mirrored(self.mirror, path))

    def link_lent(self) -> None:
        """For a tier without mounts, which cannot show a folder in a second place."""
        for path in self.lent:
            mirrored(self.mirror, path).parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                mirrored(self.mirror, path).symlink_to(path)

    def _take_folder(self, top: Path, found: Survey, source: Path | None = None) -> None:
        def stored(path: str) -> str:
            return f"{source or top}{path.removeprefix(str(top))}"

        self._folders.append(top)
        self.lent += map(Path, found.lent)
        for folder in found.folders:
            os.makedirs(f"{self.mirror}{folder}", exist_ok=True)
        for file, is_database in found.originals():
            self._checkpoint()
            self._take_file(file, database=is_database, source=stored(file))
        for link in map(Path, found.links):
            with contextlib.suppress(FileNotFoundError):
                self._take_link(link, os.readlink(stored(str(link))))

    def _take_link(self, link: Path, text: str) -> None:
        target = Path(os.path.realpath(link.parent / text))
        # A relative link stays in the mirror whether or not that is mounted as the root.
        with contextlib.suppress(FileExistsError):
            mirrored(self.mirror, link).symlink_to(os.path.relpath(target, link.parent))
        if is_system(target) and not self.holds(target) and os.path.exists(target):
            self.lent.append(target)
        self.take(target)

    def _take_file(self, file: str, *, database: bool, source: str = "") -> None:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            (copy_database if database else copy_file)(source or file, f"{self.mirror}{file}")
            self.files.append(Path(file))


def _survey_repo(root: Path) -> Survey:
    found = survey(root, LARGEST_REPO)
    if not found.complete:
        raise _too_large(root, found)
    return found


def snapshot(root: Path, folder: Path) -> None:
    """Fill `folder` with what a world would copy of the repo. Links keep their text."""
    found = _survey_repo(root)
    for each in found.seen_at(root, folder, lent=[]).folders:
        os.makedirs(each, exist_ok=True)
    for file, is_database in found.originals():
        with contextlib.suppress(FileNotFoundError, PermissionError):
            twin = f"{folder}{file.removeprefix(str(root))}"
            (copy_database if is_database else copy_file)(file, twin)
    for link in found.links:
        with contextlib.suppress(FileNotFoundError):
            os.symlink(os.readlink(link), f"{folder}{link.removeprefix(str(root))}")


def _is_shared(path: Path, root: Path) -> bool:
    """Whether it holds far more than the project: the repo's parents, a home, live sockets."""
    private = (root, Path.home(), Path(tempfile.gettempdir()), Path("/tmp"), Path("/var/tmp"))
    live = any(path.is_relative_to(folder) for folder in ("/run", "/proc", "/dev"))
    return live or any(folder.resolve().is_relative_to(path) for folder in private)


def copy_file(source: str, target: str) -> None:
    """Keeps the times, which bytecode caches go by, and the mode."""
    status = os.stat(source)
    shutil.copyfile(source, target)
    os.chmod(target, stat.S_IMODE(status.st_mode))
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def copy_database(source: str, target: str) -> None:
    """Copy a SQLite file and its journals as they were at one moment.

    Even a read-only connection makes files beside the original, so SQLite itself is asked only
    when a writer keeps them changing, and has made those files already.
    """
    for _ in range(3):
        before = _states(source)
        with contextlib.suppress(FileNotFoundError):
            for ending in before:
                copy_file(source + ending, target + ending)
            if _states(source) == before:
                return
        for ending in ("", *JOURNALS):
            Path(target + ending).unlink(missing_ok=True)
    try:
        with (
            contextlib.closing(sqlite3.connect(f"{Path(source).as_uri()}?mode=ro", uri=True)) as db,
            contextlib.closing(sqlite3.connect(target)) as twin,
        ):
            db.execute("SELECT 1 FROM sqlite_master")  # `backup` would wait on a lock for ever.
            db.backup(twin)
    except sqlite3.Error as error:
        raise VinvError(
            f"{source} kept changing while it was copied ({error}).",
            "Stop the program that writes it, and run again.",
        ) from error


def _states(database: str) -> dict[str, tuple[int, int]]:
    states = {}
    for ending in ("", *JOURNALS):
        with contextlib.suppress(FileNotFoundError):
            status = os.stat(database + ending)
            states[ending] = (status.st_size, status.st_mtime_ns)
    return states


def _too_large(root: Path, found: Survey) -> VinvError:
    shares: Counter[str] = Counter()
    weight = LARGEST_REPO.bytes // LARGEST_REPO.files
    for file, size in found.files.items():
        shares[file.removeprefix(f"{root}/").partition("/")[0]] += size + weight
    largest = shares.most_common(1)[0][0]
    return VinvError(
        f"The repo is too large to copy: the limit is {LARGEST_REPO.files:,} files and "
        f"{LARGEST_REPO.bytes // MB:,} MB, and most of it is in {largest}.",
        "Put an empty file named CACHEDIR.TAG in each folder that the app only reads, "
        "and vinv will use that folder in place.",
    )
