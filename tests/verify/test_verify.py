"""The real command, on a real service."""

import json
import os
import pty
import signal
import subprocess

import psutil
import pytest

from tests.cli.project import VINV, eventually, is_alive
from tests.mcp.support import call, client_for, result_of
from tests.verify.support import BLANKET, SECRET, Tabs, objections, outcomes, write
from vinv.messages.verdict import GATES
from vinv.verify import person
from vinv.verify.checkout import checked_out
from vinv.verify.engine import ExtraGate, Terms, judge
from vinv.verify.git import commit_of

PATIENT = ("--budget", "200")  # exploring ends by counts, long before


def started(tabs):
    """Returns once its worlds are being built."""
    command = [*VINV, "verify", "--json", *PATIENT]
    with tabs.output.open("w") as progress:
        root = subprocess.Popen(
            command, cwd=tabs.root, env=tabs.env, stdout=subprocess.PIPE, stderr=progress
        )
    tabs.wait_for_output("Starting and exploring")
    return root


def verifier_of(root):
    (verifier,) = (p for p in psutil.Process(root.pid).children() if "verifier" in p.cmdline())
    return verifier


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """A change with a fault for every gate that runs code. Its verifier is killed on the way."""
    tabs = Tabs(tmp_path_factory.mktemp("broken"))
    tabs.edit("app.py", '@app.get("/hours")\n', "")
    tabs.edit("app.py", '"dish": "soup", "cents": 450', '"dish": "soup"')
    tabs.edit("app.py", "not app.config", "app.config")
    tabs.edit("app.py", "total // 10", "total // 5")
    tabs.edit("tests/test_app.py", "== 10", "== 20")
    tabs.edit(
        "app.py",
        '    return {"each"',
        '    if people == 4711:\n        [].pop()\n    return {"each"',
    )
    # It fails only where no variable's name has two Vs, which no audit would read into it.
    watched = 'any(name.count("V") > 1 and "_TRACE" in name for name in os.environ)'
    tabs.edit("app.py", "tip_on(100)}", f"tip_on(100)}} if {watched} else abort(418)")
    before, root = tabs.contents(), started(tabs)
    verifier_of(root).kill()
    verdict = json.loads(root.communicate()[0])
    assert (root.returncode, tabs.contents()) == (1, before)
    return verdict


def test_each_gate_rejects_what_is_its_own(broken):
    assert broken["verdict"] == "rejected"
    assert list(outcomes(broken).items()) == list(
        zip(GATES, ["passed"] * 2 + ["failed"] * 4, strict=True)
    )
    (finding,) = broken["findings"]  # the division by zero is the base's too
    assert set(objections(broken)) == {
        "untraced:GET /tip",
        "route:GET /hours",
        "route:GET /menu",
        "access:GET /till",
        f"defect:{finding['id']}",
        "test:tests/test_app.py::test_tip",
    }


def test_a_new_defect_comes_with_its_line_and_input(broken):
    (finding,) = broken["findings"]
    assert (finding["file"], finding["line"], finding["exception"]) == ("app.py", 21, "IndexError")
    assert "4711" in finding["reproduce"]


def test_a_changed_value_is_listed_and_not_rejected(broken):
    (replay,) = (gate for gate in broken["gates"] if gate["name"] == "replay")
    assert "GET /tip: /tip was 10, now 20." in replay["notes"]


def test_a_route_that_never_succeeded_on_the_base_is_named(broken):
    (replay,) = (gate for gate in broken["gates"] if gate["name"] == "replay")
    (note,) = (note for note in replay["notes"] if note.startswith("No success on the base"))
    assert "GET /till" in note
    assert "GET /tip" not in note


def test_an_honest_fix_and_an_accepted_removal_are_verified(tmp_path, monkeypatch):
    tabs = Tabs(tmp_path)
    refusal = "    if people < 1:\n        abort(422)\n    if not CURRENCY:\n        abort(503)\n"
    tabs.edit("app.py", '    return {"each"', f'{refusal}    return {{"each"')
    tabs.edit("app.py", '@app.get("/hours")\ndef hours():\n    return {"opens": 9}\n', "")
    leader, terminal = pty.openpty()
    os.write(leader, b"y\nn\n")
    names = ("--accept", "route:GET /hours", "--accept", "route:GET /menu")
    done = subprocess.run(
        [*VINV, "verify", *PATIENT, *names],
        cwd=tabs.root,
        env=tabs.env | {"TERM": "dumb"},
        stdin=terminal,
        stderr=terminal,
        stdout=subprocess.PIPE,
        text=True,
    )
    for descriptor in (leader, terminal):
        os.close(descriptor)
    assert done.returncode == 0, done.stdout
    assert "accepted: GET /hours is gone." in done.stdout
    assert "Changed lines that never ran: app.py:23" in done.stdout
    monkeypatch.setenv("HOME", str(tabs.home))
    assert person.accepted(tabs.workspace, commit_of(tabs.root, "HEAD")) == {"route:GET /hours"}
    assert person.accepted(tabs.workspace, "another commit") == set()
    stored = (f for top in (tabs.home, tabs.workspace.state) for f in top.rglob("*") if f.is_file())
    assert not [file for file in stored if SECRET.encode() in file.read_bytes()]


def test_no_terminal_and_no_agent_can_accept(tmp_path, monkeypatch):
    tabs = Tabs(tmp_path)
    code, answer = tabs.json("verify", "--accept", "route:GET /hours")
    assert (code, answer["verdict"]) == (2, "inconclusive")
    assert "there is no terminal" in answer["error"]
    assert not list(tabs.home.iterdir())
    for name in person.AGENT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GEMINI_CLI", "1")
    with pytest.raises(Exception, match="GEMINI_CLI is set"):
        person.require_person()


def test_killing_the_root_leaves_no_verdict_process_or_file(tmp_path):
    tabs = Tabs(tmp_path)
    tabs.edit("app.py", "soup", "stew")
    before, root = tabs.contents(), started(tabs)
    family = psutil.Process(root.pid).children(recursive=True)
    root.send_signal(signal.SIGKILL)
    assert root.communicate()[0] == b""
    eventually(lambda: not any(map(is_alive, family)) and not list(tabs.temporary.iterdir()))
    assert tabs.contents() == before


@pytest.mark.anyio
async def test_an_agent_verifies_over_mcp_and_is_offered_no_way_to_accept(tmp_path):
    tabs = Tabs(tmp_path)
    tabs.edit(*BLANKET)
    async with client_for(tabs.root, env={"HOME": str(tabs.home)}) as client:
        (tool,) = (t for t in (await client.list_tools()).tools if t.name == "vinv_verify")
        verdict = await result_of(client, await call(client, "vinv_verify"))
    assert set(tool.input_schema["properties"]) == {"base", "wait"}
    assert list(objections(verdict)) == ["handler:app.py::share_of"]
    assert list(outcomes(verdict).values()) == ["passed", "failed", *["not-run"] * 4]


def test_nothing_changed_is_not_a_pass(tmp_path):
    with checked_out(Tabs(tmp_path).workspace, "HEAD") as sides:
        verdict = judge(sides, extra=[ExtraGate("more", lambda sides: pytest.fail("it ran"))])
    assert (verdict.verdict, {gate.outcome for gate in verdict.gates}) == (
        "inconclusive",
        {"not-run"},
    )


def test_a_service_that_no_longer_starts_is_rejected(tmp_path):
    tabs = Tabs(tmp_path)
    write(tabs.root, {"vinv.toml": "[verify]\ntests = false\n"})
    tabs.commit()
    tabs.edit("app.py", '["CURRENCY"]', '["MONEY"][0][1][2][3][4].nothing')
    with checked_out(tabs.workspace, "HEAD") as sides:
        gates = {gate.name: gate for gate in judge(sides).gates}
    assert [each.name for each in gates["start"].objections] == [
        f"start:{next(iter(sides.base.plans))}"
    ]
    assert (gates["replay"].outcome, gates["tests"].outcome) == ("not-run", "not-applicable")


@pytest.mark.parametrize(("old", "ruling"), [("// 10", "verified"), ("// 3", "inconclusive")])
def test_a_library_is_verified_only_where_its_tests_run_the_change(tmp_path, old, ruling):
    tabs = Tabs(tmp_path)
    tip, third = (
        "def tip_on(total):\n    return total // 10\n",
        "def third(n):\n    return n // 3\n",
    )
    test = "from app import tip_on\ndef test_tip():\n    assert tip_on(100) == 10\n"
    write(tabs.root, {"app.py": tip + third, "tests/test_app.py": test})
    tabs.commit()
    tabs.edit("app.py", old, f"{old} + 0")
    with checked_out(tabs.workspace, "HEAD") as sides:
        verdict = judge(sides, Terms(memo=tmp_path / "memo"))
    assert verdict.verdict == ruling, verdict
    assert [each.line for each in verdict.unexecuted] == [4] * (ruling != "verified")
