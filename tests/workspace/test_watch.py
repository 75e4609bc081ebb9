import anyio
import pytest

from vinv.workspace.layout import Workspace
from vinv.workspace.watch import fingerprint, next_save

pytestmark = pytest.mark.anyio


async def test_a_watch_with_no_save_can_be_cancelled(tmp_path):
    workspace = Workspace(tmp_path)
    with anyio.move_on_after(0.3) as scope:
        await next_save(workspace, fingerprint(workspace))
    assert scope.cancelled_caught


async def test_a_save_in_a_folder_that_was_made_earlier_is_seen(tmp_path):
    async def save_later():
        await anyio.sleep(0.3)
        (tmp_path / "new").mkdir()
        await anyio.sleep(1)
        (tmp_path / "new/app.py").write_text("")

    workspace = Workspace(tmp_path)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(save_later)
        await next_save(workspace, fingerprint(workspace))
        assert (tmp_path / "new/app.py").exists()
