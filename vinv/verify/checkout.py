"""The working tree and a commit, as two folders. The user's files, index and objects stay as is."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePosixPath

import tomlkit

from vinv.sandbox.copy import snapshot
from vinv.sandbox.scratch import Scratch
from vinv.verify.audit.shadows import LOADED_UNASKED
from vinv.verify.change import Version, files_in
from vinv.verify.git import git, listed
from vinv.verify.sides import Sides
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import SETTINGS_FILE, read_toml, settings_file


@contextmanager
def checked_out(
    workspace: Workspace, commit: str, progress: Callable[[str], None] = lambda note: None
) -> Iterator[Sides]:
    """Both sides get what git ignores, such as `.env`. Edits made from now on are not seen."""
    root = workspace.root
    with closing(Scratch(outside=root.resolve())) as scratch:
        base, candidate, index = (scratch.path / name for name in ("base", "candidate", "index"))
        snapshot(root, candidate)
        link_tree(candidate, base)
        git(root, "read-tree", commit, index=index)
        committed = listed(root, "ls-files", index=index)
        changed = _changed(root, committed, index)
        changed |= _hidden_code(candidate, committed, changed, root, commit)
        state = sorted(path for path in changed if ".vinv" in PurePosixPath(path).parts)
        submodules = sorted(path for path in changed if (root / path / ".git").exists())
        changed -= {*state, *submodules}
        old = scratch.folder("old")
        names = "\0".join(sorted(changed & committed))
        git(root, "checkout-index", f"--prefix={old}/", "-z", "--stdin", index=index, given=names)
        overlay(base, old / git(root, "rev-parse", "--show-prefix").rstrip("\n"), changed)
        _share_first_settings(base, candidate)
        sides = Sides(workspace, base, candidate, progress)
        sides.state_files += [path for path in state if os.path.lexists(root / path)]
        sides.left_out += submodules
        yield sides


def link_tree(source: Path, target: Path) -> None:
    """The two share their files, so replace a file in either and never write into one."""
    shutil.copytree(source, target, symlinks=True, copy_function=os.link)


def overlay(folder: Path, source: Path, paths: Iterable[str]) -> None:
    """Make `paths` in `folder` what they are in `source`, or absent."""
    inside = [path for path in sorted(paths) if not _is_behind_a_link(folder, path)]
    for path in inside:
        if (folder / path).is_symlink() or (folder / path).is_file():
            (folder / path).unlink()
            _remove_empty_parents(folder, path)
    for path in sorted(paths):
        if os.path.lexists(source / path) and not _is_behind_a_link(folder, path):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            if (folder / path).is_dir():
                shutil.rmtree(folder / path)
            shutil.copy2(source / path, folder / path, follow_symlinks=False)


def _is_behind_a_link(folder: Path, path: str) -> bool:
    return any((folder / parent).is_symlink() for parent in PurePosixPath(path).parents)


def _remove_empty_parents(folder: Path, path: str) -> None:
    for parent in PurePosixPath(path).parents[:-1]:
        if any((folder / parent).iterdir()):
            return
        (folder / parent).rmdir()


def _changed(root: Path, committed: set[str], index: Path) -> set[str]:
    """Goes by content, through an index of its own, so that `assume-unchanged` hides nothing."""
    edited = listed(root, "diff", "--name-only", "--relative", "--no-renames", index=index)
    untracked = listed(root, "ls-files", "--others", "--exclude-standard", index=index)
    tagged = listed(root, "ls-files", "-t")
    staged = {entry[2:] for entry in tagged} - committed
    sparse = {e[2:] for e in tagged if e.startswith("S ") and not os.path.lexists(root / e[2:])}
    return (edited - sparse) | {path for path in untracked if not path.endswith("/")} | staged


def _hidden_code(
    candidate: Path, committed: set[str], changed: set[str], root: Path, commit: str
) -> set[str]:
    """Ignored modules that load unasked, or that the change begins to import, are part of it."""
    ignored = [p for p in files_in(candidate) - committed - changed if p.endswith(".py")]
    imported: set[str] = set()
    for path in (path for path in changed if ignored and path.endswith(".py")):
        old = git(root, "show", f"{commit}:./{path}") if path in committed else ""
        imported |= _imported_words(Version(candidate / path).text) - _imported_words(old)
    known = {part for path in committed | changed for part in path.removesuffix(".py").split("/")}
    wanted = {*LOADED_UNASKED, *(imported - known)}
    return {p for p in ignored if p.count("/") <= 2 and PurePosixPath(p).stem in wanted}


def _imported_words(text: str) -> set[str]:
    lines = re.findall(r"^\s*(?:from|import)\s.*", text, re.M)
    return set(re.findall(r"\w+", " ".join(lines)))


def _share_first_settings(base: Path, candidate: Path) -> None:
    """A vinv.toml that was never committed says how to start both sides, and nothing more."""
    if (candidate / SETTINGS_FILE).is_file() and not settings_file(Workspace(base)):
        services = read_toml(candidate / SETTINGS_FILE).get("services")
        if isinstance(services, dict) and all(isinstance(s, dict) for s in services.values()):
            kept = {name: each for name, each in services.items() if not each.get("skip")}
            (base / SETTINGS_FILE).write_text(tomlkit.dumps({"services": kept}), encoding="utf-8")
