"""Command lines that the settings declare."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.campaign.hazards import copy_of, exhaust, ground_for, line_of
from vinv.campaign.commands.invocations import choices, spell
from vinv.campaign.commands.tracebacks import last_traceback
from vinv.campaign.oracles.commands import Commands
from vinv.messages.errors import VinvError
from vinv.messages.settings import CommandSettings
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings


def spelt(line, **listed):
    command = CommandSettings(line, choices={k.replace("_", "-"): v for k, v in listed.items()})
    return [" ".join(spell("x", command, choice)) for choice in choices("x", command)]


def test_a_crash_and_a_wrong_exit_code_are_found_in_copies_of_the_repo(tmp_path):
    root = copy_of("toolbox", tmp_path)
    with ground_for(root, commands=load_settings(Workspace(root)).commands) as ground:
        (crash, wrong), hauls = exhaust(Commands(ground))
    assert sum(haul.probes for haul in hauls) == 5
    assert (crash.unit, crash.kind, crash.exception) == ("cli:report", "crash", "KeyError")
    assert crash.line == line_of("toolbox/toolbox/__init__.py", "SEPARATORS[")
    assert crash.reproduce == "printf %s 'a b' | toolbox --format xml"
    assert wrong.kind == "contract-violation"
    assert "`toolbox --format csv --strict` exits with 3, not 0" in wrong.summary
    assert not (root / "report.txt").exists()


def test_one_parameter_changes_at_a_time():
    assert spelt("tool {mode} --n=1 -- f", mode=("a", "b"), __n=(1, 2), _v=(True, False)) == [
        "tool a --n=1 -- f",
        "tool b --n=1 -- f",
        "tool a --n=2 -- f",
        "tool a --n=1 -v -- f",
    ]


def test_pythons_own_option_is_not_taken_for_the_tools():
    assert spelt("python -m tool", _m=("x",))[1] == "{python} -m tool -m x"


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("exit-code = 1", "needs a `command`"),
        ('command = "t"\nchoices.format = ["a"]', "`format` is no option"),
        ('command = "t"\nchoices.--format = []', "are empty"),
        ('command = "t"\nchoices.--format = "a"', "Expected `array`"),
    ],
)
def test_a_mistaken_declaration_is_named(tmp_path, table, said):
    (tmp_path / "vinv.toml").write_text(f"[commands.t]\n{table}\n")
    with pytest.raises(VinvError, match=said):
        load_settings(Workspace(tmp_path))


def test_the_last_of_chained_tracebacks_is_read_even_from_a_box():
    output = (
        'Traceback (most recent call last):\n  File "/r/a.py", line 1, in f\nKeyError: 1\n\n'
        "╭───── Traceback (most recent call last) ─────╮\n"
        "│ /r/src/tool/cli.py:12 in main               │\n"
        "│ /r/.venv/lib/site-packages/x.py:3 in g      │\n"
        "╰─────────────────────────────────────────────╯\n"
        "json.decoder.JSONDecodeError: no value\n"
    )
    read = last_traceback(output, ["/r"])
    assert (read.exception, read.message) == ("JSONDecodeError", "no value")
    assert [(frame.symbol, frame.line) for frame in read.frames] == [("tool.cli.main", 12)]


@given(st.text(), st.text())
def test_any_output_can_be_read(before, after):
    assert last_traceback(f"{before}\nTraceback (most recent call last):\n{after}", ["/r"])
