import json
import os
import subprocess

import pytest
from mcp.types import ListRootsResult, Root

from tests.mcp.support import MODES, VINV, call, client_for, make_repo, refusal

pytestmark = pytest.mark.anyio


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home/.git").mkdir(parents=True)
    return tmp_path / "home"


async def repo_of(client):
    async with client:
        return (await call(client, "vinv_session", action="status"))["repo"]


async def test_from_a_folder_inside_it(tmp_path):
    repo = make_repo(tmp_path)
    (repo / "docs").mkdir()
    assert await repo_of(client_for(repo / "docs")) == str(repo)


@pytest.mark.parametrize("mode", MODES)
async def test_from_the_clients_roots(tmp_path, home, mode):
    repo = make_repo(tmp_path)

    async def roots(context):
        return ListRootsResult(roots=[Root(uri=each.as_uri()) for each in (home / "gone", repo)])

    client = client_for(home, env={"HOME": str(home)}, mode=mode, list_roots_callback=roots)
    assert await repo_of(client) == str(repo)


@pytest.mark.parametrize("mode", MODES)
async def test_a_home_folder_is_never_taken_for_it(home, mode):
    async with client_for(home, env={"HOME": str(home)}, mode=mode) as client:
        assert "vinv mcp -C" in await refusal(client, "vinv_session", action="run_sweep")


async def test_the_registered_command_works_with_a_bare_environment(tmp_path, home):
    repo, env = make_repo(tmp_path), {"HOME": str(home), "PATH": str(home)}
    subprocess.run([*VINV, "connect", "claude"], cwd=repo, env=env, check=True)
    entry = json.loads((repo / ".mcp.json").read_text())["mcpServers"]["vinv"]
    (home / "mcp.py").write_text("raise SystemExit('not the SDK')\n")
    assert await repo_of(client_for(home, (entry["command"], *entry["args"]), env)) == str(repo)


def test_a_client_that_dies_ends_it_quietly(home):
    reader, writer = os.pipe()
    os.close(reader)
    hello = b'{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}\n'
    with open(writer, "wb") as unread:
        ended = subprocess.run(
            [*VINV, "mcp"], cwd=home, input=hello, stdout=unread, stderr=subprocess.PIPE
        )
    assert (ended.returncode, ended.stderr) == (0, b"")
