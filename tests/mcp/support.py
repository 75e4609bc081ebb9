import json
import os
import shutil
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

VINV = (sys.executable, "-m", "vinv")
MODES = ("legacy", "auto")


def make_repo(folder):
    repo = shutil.copytree(Path(__file__).parent / "apps/tabs", folder / "the repo")
    (repo / "requirements.txt").write_text("flask\n")
    (repo / ".venv").symlink_to(sys.prefix)
    return repo


def client_for(cwd, command=(*VINV, "mcp"), env=None, **options):
    program, *args = command
    env = {name: os.environ.get(name, "") for name in ("VINV_MODEL", "VINV_LEARN")} | (env or {})
    return Client(StdioServerParameters(command=program, args=args, cwd=cwd, env=env), **options)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content[0].text
    return result.content[0].text


async def result_of(client, job):
    while job["state"] in ("queued", "running"):
        job = await call(client, "vinv_job", job_id=job["job_id"])
    assert job["state"] == "done", job["error"]
    return job["result"]
