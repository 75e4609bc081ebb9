import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from vinv.sandbox.snapshot import Snapshot

changes = st.lists(
    st.tuples(
        st.sampled_from(["a", "b", "a/a", "a/b", "b/a/a"]),
        st.sampled_from(["file", "overwrite", "folder", "link", "pipe", "remove"]),
        st.sampled_from(["one", "two"]),
    ),
    max_size=6,
)


def apply(folder, outside, steps):
    for name, kind, text in steps:
        path = folder / name
        if any(p.is_symlink() or (p.exists() and not p.is_dir()) for p in path.parents):
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif not (kind == "overwrite" and path.is_file()):
            path.unlink(missing_ok=True)
        if kind in ("file", "overwrite"):
            path.write_text(text)
            os.utime(path, (0, 0))
        elif kind == "folder":
            path.mkdir()
        elif kind == "link":
            path.symlink_to(outside)
        elif kind == "pipe":
            os.mkfifo(path)


def picture(folder):
    paths = [Path(top, n) for top, folders, files in os.walk(folder) for n in folders + files]
    return {
        path: path.readlink() if path.is_symlink() else path.is_dir() or path.read_text()
        for path in paths
        if not path.is_fifo()
    }


@given(changes, changes, changes, changes)
def test_any_changes_are_undone_and_no_link_is_followed(first, second, third, fourth):
    with tempfile.TemporaryDirectory() as made:
        folder, outside = Path(made, "folder"), Path(made, "outside")
        folder.mkdir()
        outside.mkdir()
        (outside / "a").write_text("real")
        snapshot = Snapshot(folder, Path(made, "store"))
        for steps in (first, second):
            apply(folder, outside, steps)
            snapshot.take()
        taken = picture(folder)
        for steps in (third, fourth):
            apply(folder, outside, steps)
            snapshot.restore()
            assert picture(folder) == taken
        assert picture(outside) == {outside / "a": "real"}
