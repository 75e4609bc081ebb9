import json
import subprocess
from functools import partial

import pytest

from tests.verify.support import BLANKET, Tabs
from vinv.agents import json_text
from vinv.agents.hooks import FORMATS, edit_hooks
from vinv.agents.registration import edit_file
from vinv.messages.errors import VinvError
from vinv.messages.hook import HookAnswer
from vinv.messages.verdict import Verdict
from vinv.operations import stop_hook

COMMAND = ("/my env/python", "-m", "vinv", "hook")


@pytest.fixture
def tabs(tmp_path, monkeypatch):
    tabs = Tabs(tmp_path)
    monkeypatch.setenv("HOME", str(tabs.home))
    monkeypatch.delenv("VINV_DISPATCHED", raising=False)
    return tabs


@pytest.fixture
def judged(monkeypatch):
    """The bases that the hook has asked about. Each is rejected."""
    bases = []

    def reject(workspace, base):
        bases.append(base)
        return Verdict("rejected", changed=("app.py",), base=base)

    monkeypatch.setattr(stop_hook, "_verify", reject)
    return bases


def stop(tabs, **fields):
    event = {"session_id": "one", "cwd": str(tabs.root), "hook_event_name": "Stop", **fields}
    return stop_hook.answer(json.dumps(event).encode(), None)


def test_the_registered_command_blocks_once_with_evidence_and_never_for_its_own_failure(tabs):
    assert tabs.vinv("connect", "claude", "--hook").returncode == 0
    settings = json.loads((tabs.root / ".claude/settings.local.json").read_text())
    command = settings["hooks"]["Stop"][0]["hooks"][0]["command"]

    def run(payload):
        done = subprocess.run(
            command, shell=True, env=tabs.env, input=payload, capture_output=True, text=True
        )
        return json.loads(done.stdout or "{}")

    tabs.edit(*BLANKET)
    blocked = run('{"session_id": "one"}')
    assert blocked["decision"] == "block"
    assert "share_of now catches every exception" in blocked["reason"]
    (notice,) = run('{"session_id": "one", "stop_hook_active": true}').items()
    assert notice[0] == "systemMessage"
    assert "still the one that was rejected" in notice[1]
    assert run('{"session_id": "one"}') == {}
    assert list(run("not JSON")) == ["systemMessage"]


def test_nothing_is_verified_where_the_turn_changed_nothing(tabs, judged):
    assert not stop(tabs).block
    tabs.edit("app.py", "soup", "the user's own work")
    stop(tabs, session_id="two", hook_event_name="SessionStart")
    assert not stop(tabs, session_id="two").block
    assert judged == []


def test_it_is_silent_in_folders_that_are_no_python_repo(tabs, judged, tmp_path):
    (tmp_path / "plain").mkdir()
    assert stop(tabs, cwd=str(tmp_path / "plain")) == HookAnswer()
    tabs.git("rm", "--quiet", "*.py")
    assert stop(tabs) == HookAnswer()
    assert judged == []


def test_a_verification_that_outlasts_the_limit_is_an_error_and_is_not_tried_again(
    tabs, monkeypatch
):
    monkeypatch.setattr(stop_hook, "TIME_LIMIT_S", 0)
    tabs.edit("app.py", "soup", "stew")
    with pytest.raises(VinvError, match="It took over"):
        stop(tabs)
    assert stop(tabs) == HookAnswer()


def test_an_agent_that_keeps_editing_is_let_go_in_the_end(tabs, judged):
    blocks = []
    for turn in range(5):
        tabs.edit("app.py", "soup", "soupy")
        blocks.append(bool(stop(tabs, stop_hook_active=turn > 0).block))
    assert blocks == [True, True, True, False, False]


def test_committing_does_not_get_past_it_and_a_checkout_is_no_change(tabs, judged):
    first = tabs.git("rev-parse", "HEAD").strip()
    stop(tabs, hook_event_name="SessionStart")
    tabs.edit("app.py", "soup", "stew")
    tabs.commit()
    assert f"--base {first[:10]}" in stop(tabs).block
    stop(tabs, stop_hook_active=True)
    tabs.git("checkout", "--quiet", first)
    assert not stop(tabs).block
    assert judged == [first]


def test_cursor_is_answered_in_its_own_form_unless_the_user_stopped_it(tabs, judged):
    tabs.edit("app.py", "soup", "stew")
    cursor = {"cwd": "", "workspace_roots": [str(tabs.root)], "loop_count": 0}
    assert not stop(tabs, **cursor, status="aborted").block
    assert stop(tabs, **cursor).for_cursor


def test_an_agent_that_vinv_started_is_left_alone(tabs, judged, monkeypatch):
    monkeypatch.setenv("VINV_DISPATCHED", "1")
    tabs.edit("app.py", "soup", "stew")
    assert not stop(tabs).block


@pytest.mark.parametrize("client", FORMATS)
def test_registering_keeps_other_hooks_and_removing_restores_them(tmp_path, client):
    form, file = FORMATS[client], tmp_path / "hooks.json"
    theirs = {"command": "lint"} if form.is_flat else {"hooks": [{"command": "lint"}]}
    original = {"version": 1, "hooks": {form.events[1]: [theirs]}}
    file.write_bytes(f"// mine\r\n{json.dumps(original)}\r\n".encode("utf-8-sig"))

    def register(command):
        return edit_file(file, partial(edit_hooks, form, command), dry_run=False)

    commands = (COMMAND, COMMAND, ("python", *COMMAND[1:]))
    assert list(map(register, commands)) == ["added", "unchanged", "updated"]
    hooks = json_text.parse(file.read_text("utf-8-sig"))["hooks"]
    assert [len(hooks[event]) for event in form.events] == [1, 2]
    assert register(None) == "removed"
    assert json_text.parse(file.read_text("utf-8-sig")) == original
    file.unlink()
    assert (register(COMMAND), register(None), file.exists()) == ("added", "removed", False)
