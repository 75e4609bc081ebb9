"""Writing to the user's tree: all or nothing, and never over their edits."""

import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vinv.episodes import landing
from vinv.episodes.patch import Change, Conflict, Content, composed, inverse, rebased
from vinv.episodes.vault import Vault, new_token
from vinv.messages.errors import VinvError
from vinv.workspace.layout import Workspace

PATCH = (
    Change("a.py", Content(b"old a\r\n"), Content(b"new a\r\n")),
    Change("gone.py", Content(b"gone"), None),
    Change("pkg/deep/new.py", None, Content(b"new")),
    Change("run.sh", Content(b"go"), Content(b"go", 0o755)),
)
BEFORE = {change.path: change.before for change in PATCH if change.before}
AFTER = {change.path: change.after for change in PATCH if change.after}


def contents(root):
    files = (file for file in root.rglob("*") if file.is_file() and ".vinv" not in file.parts)
    return {
        str(file.relative_to(root)): Content(file.read_bytes(), file.stat().st_mode & 0o777)
        for file in files
    }


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    workspace, vault = Workspace(tmp_path / "repo"), Vault(new_token())
    workspace.root.mkdir()
    workspace.create_state()
    for path, content in BEFORE.items():
        (workspace.root / path).write_bytes(content.data)
        (workspace.root / path).chmod(content.mode)
    with vault.driving():
        yield workspace, vault


def before_move(monkeypatch, number, action, *, exchange=True):
    """Runs the real program, with `action` just before it moves its nth file."""
    code = f"""
import os, pathlib
from vinv.episodes import swap
move, moves = swap._move, []
def moving(slot, file, **options):
    moves.append(file)
    if len(moves) == {number + 1}:
        {action}
    move(slot, file, **options)
swap._move = moving
if not {exchange}:
    swap._exchanged = lambda *files: False
swap.main()
"""
    monkeypatch.setattr(landing, "program", lambda _, folder: [sys.executable, "-c", code, folder])


def test_a_patch_and_its_inverse_leave_no_trace(tree):
    workspace, vault = tree
    landing.land(workspace, PATCH, vault, 1, PATCH)
    assert contents(workspace.root) == AFTER
    assert vault.applied().patch == PATCH
    landing.land(workspace, inverse(PATCH), vault, 0, ())
    assert contents(workspace.root) == BEFORE
    assert not (workspace.root / "pkg").exists()
    assert not (workspace.state / "landing").exists()


@pytest.mark.parametrize("exchange", [True, False])
@pytest.mark.parametrize("number", range(len(PATCH)))
def test_a_save_at_the_last_moment_is_kept_and_nothing_is_applied(
    tree, monkeypatch, number, exchange
):
    workspace, vault = tree
    save = "f = file.with_name('saving'); f.write_text('mine'); f.chmod(0o644); f.replace(file)"
    before_move(monkeypatch, number, save, exchange=exchange)
    with pytest.raises(Conflict, match=PATCH[number].path):
        landing.land(workspace, PATCH, vault, 1, PATCH)
    assert contents(workspace.root) == BEFORE | {PATCH[number].path: Content(b"mine")}
    assert not vault.applied().patch


@pytest.mark.parametrize("number", range(len(PATCH)))
def test_a_landing_that_is_killed_is_rolled_back(tree, monkeypatch, number):
    workspace, vault = tree
    before_move(monkeypatch, number, "os.kill(os.getpid(), 9)")
    with pytest.raises(VinvError, match="as they were"):
        landing.land(workspace, PATCH, vault, 1, PATCH)
    assert contents(workspace.root) == BEFORE
    assert not (workspace.root / "pkg").exists()


@pytest.mark.parametrize(("also_itself", "outcome"), [(False, AFTER), (True, BEFORE)])
def test_vinv_killed_half_way_leaves_all_or_nothing(tree, monkeypatch, also_itself, outcome):
    workspace, vault = tree
    action = f"os.killpg(os.getppid(), 9); {also_itself} and os.kill(os.getpid(), 9)"
    before_move(monkeypatch, 2, action)
    code = f"""
import pathlib
from tests.episodes.test_landing import PATCH, Vault, Workspace, landing
landing.program = lambda _, folder: [*{landing.program("", "")[:-1]!r}, folder]
workspace = Workspace(pathlib.Path({str(workspace.root)!r}))
landing.land(workspace, PATCH, Vault({vault.path.name!r}), 1, PATCH)
"""
    assert subprocess.run([sys.executable, "-c", code], start_new_session=True).returncode == -9
    landing.recover(workspace)
    assert contents(workspace.root) == outcome
    assert bool(vault.applied().patch) != also_itself


def test_nothing_is_written_through_a_link(tree, tmp_path):
    workspace, vault = tree
    (tmp_path / "elsewhere").mkdir()
    (workspace.root / "pkg").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(Conflict):
        landing.land(workspace, PATCH, vault, 1, PATCH)
    assert os.listdir(tmp_path / "elsewhere") == []


def test_rebasing_keeps_edits_elsewhere_and_refuses_those_that_overlap(tmp_path):
    patch = (Change("a.py", Content(b"1\n2\n3\n4\n5\n"), Content(b"one\n2\n3\n4\n5\n")),)
    (tmp_path / "a.py").write_bytes(b"1\n2\n3\n4\nfive\n")
    (tmp_path / "a.py").chmod(0o700)
    assert rebased(patch, tmp_path)[0].after == Content(b"one\n2\n3\n4\nfive\n", 0o700)
    (tmp_path / "a.py").write_bytes(b"uno\n2\n3\n4\n5\n")
    with pytest.raises(Conflict):
        rebased(patch, tmp_path)


_TREES = st.dictionaries(st.sampled_from("abc"), st.builds(Content, st.sampled_from([b"", b"x"])))


@given(_TREES, _TREES, _TREES)
def test_patches_compose(first, second, third):
    def between(old, new):
        paths = sorted(path for path in {*old, *new} if old.get(path) != new.get(path))
        return tuple(Change(path, old.get(path), new.get(path)) for path in paths)

    assert composed(between(first, second), between(second, third)) == between(first, third)
