"""A real client, a real `vinv lsp`, and the findings of one real run."""

import json
import os
import re
import shutil
import subprocess

import pytest
from lsprotocol.types import DiagnosticSeverity
from markdown_it import MarkdownIt

from tests.cli.project import VINV
from tests.episodes.agents import EditingAgent
from tests.lsp.editor import editing
from tests.tui.tally import AS_TEXT, GUARD, id_of, tally

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with tally(tmp_path_factory.mktemp("lsp")) as project:
        assert project.vinv("run", "--once", "--seed", "1").returncode == 1
        yield project


async def test_diagnostics_and_hovers_follow_the_text(project, tmp_path):
    (tmp_path / "link").symlink_to(project.root)
    file = tmp_path / "link/app.py"
    text = file.read_text()
    async with editing(file) as editor:
        for _, line, exception in project.planted():
            shown = await editor.until(lambda wanted=exception: editor.diagnostic(wanted))
            assert (shown.range.start.line, shown.range.start.character) == (line - 1, 4)
            assert shown.severity == DiagnosticSeverity.Error
            assert shown.code == id_of(project, exception)
        division = editor.diagnostic("ZeroDivisionError")
        (caller,) = division.related_information
        assert "each(120" in text.split("\n")[caller.location.range.start.line]

        editor.type(text)
        function = await editor.hover(text, "each(120")
        assert re.search(r"(?s)app.each: \d+ calls.*mean .* ms.*total +int.*ZeroDiv", function)
        assert "Stale" not in function
        assert "people, as passed to app.each" in await editor.hover(text, "people):")
        assert await editor.hover(text, "int)") is None

        assert f"ValueError: {AS_TEXT}" in editor.diagnostic("ValueError").message
        marked = await editor.hover(text, "raise ValueError")
        assert AS_TEXT in marked and "\x1b" not in marked
        assert [token.type for token in MarkdownIt().parse(marked)] == ["fence"]

        moved = "\ufeff# one\r\n# two\r\n" + text.replace("\n", "\r\n")
        editor.type(moved)
        line = division.range.start.line + 2
        await editor.until(lambda: editor.diagnostic("ZeroDiv").range.start.line == line)
        assert editor.diagnostic("ZeroDiv").message == division.message
        assert "Stale: this file has edits" in await editor.hover(moved, "each(120")

        editor.type(text.replace("// people", "// (people or 1)"))
        stale = await editor.until(lambda: editor.diagnostic("Stale, this line has changed"))
        assert (stale.code, stale.severity) == (division.code, DiagnosticSeverity.Information)


async def test_code_actions_replay_and_fix(project, tmp_path):
    file = shutil.copytree(project.root, tmp_path / "copy", symlinks=True) / "app.py"
    agent = EditingAgent(tmp_path / "agent", "print('CANNOT FIX: [run](command:x) it')")
    async with editing(file, "--agent-command", agent.command) as editor:
        shown = await editor.until(lambda: editor.diagnostic("ZeroDivisionError"))
        replay, fix = (action["command"] for action in await editor.actions(shown))

        await editor.execute(fix["command"], fix["arguments"])
        told = await editor.message()
        assert f"{shown.code} is not fixed: declined" in told and "[run] (command:x)" in told
        assert "ZeroDivisionError" in agent.prompts[0]
        assert {"begin", "end"} <= editor.progress_kinds

        await editor.execute(replay["command"], [str(tmp_path), shown.code])
        assert "is not open in this editor" in await editor.message()

        file.write_text(file.read_text().replace(*GUARD))
        await editor.execute(replay["command"], replay["arguments"])
        assert f"{shown.code} is gone" in await editor.message()
        await editor.until(lambda: not editor.diagnostic("ZeroDivisionError"))
        assert editor.diagnostic("ValueError")


async def test_a_folder_where_vinv_never_ran_stays_untouched(tmp_path):
    file, text = tmp_path / "app.py", "def f(x):\n    return f(\n"
    file.write_text(text)
    async with editing(file) as editor:
        editor.type(text)
        assert await editor.hover(text, "f(x") is None
    assert (editor.shown, editor.messages, list(tmp_path.iterdir())) == ({}, [], [file])


def test_an_editor_that_has_gone_ends_the_server_quietly(tmp_path):
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}
    body = json.dumps(hello).encode()
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    with open(writing_end, "wb") as to_nobody:
        ended = subprocess.run(
            [*VINV, "lsp"],
            input=b"Content-Length: %d\r\n\r\n%b" % (len(body), body),
            stdout=to_nobody,
            stderr=subprocess.PIPE,
            cwd=tmp_path,
        )
    assert (ended.returncode, ended.stderr) == (0, b"")
