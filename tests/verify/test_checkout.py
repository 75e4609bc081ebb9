import pytest

from tests.verify.support import Tabs, write
from vinv.messages.errors import VinvError
from vinv.verify.change import change_between
from vinv.verify.checkout import checked_out
from vinv.verify.git import commit_of, tree_state
from vinv.workspace.layout import Workspace


@pytest.fixture
def tabs(tmp_path):
    return Tabs(tmp_path)


def changed(workspace):
    with checked_out(workspace, "HEAD") as sides:
        change = change_between(sides.base.folder, sides.candidate.folder)
        return {file.path: (file.before.exists, file.after.exists) for file in change}


def test_sees_every_kind_of_edit_and_touches_nothing(tabs):
    tabs.git("update-index", "--assume-unchanged", "app.py")
    tabs.edit("app.py", "soup", "stew")
    (tabs.root / "pytest.ini").unlink()
    (tabs.root / "requirements.txt").chmod(0o755)
    write(tabs.root, {"new é/un tracked.py": "x = 1\n"})
    before = tabs.contents()
    assert changed(tabs.workspace) == {
        "app.py": (True, True),
        "pytest.ini": (True, False),
        "requirements.txt": (True, True),
        "new é/un tracked.py": (False, True),
    }
    assert tabs.contents() == before


def test_both_sides_have_the_ignored_settings_and_later_edits_reach_neither(tabs):
    with checked_out(tabs.workspace, "HEAD") as sides:
        tabs.edit("app.py", "soup", "stew")
        for side in (sides.base, sides.candidate):
            assert "CURRENCY" in (side.folder / ".env").read_text()
            assert "soup" in (side.folder / "app.py").read_text()


def test_an_ignored_module_that_the_change_imports_is_part_of_it(tabs):
    (tabs.root / ".git/info/exclude").write_text(".env\nhidden.py\nmine.py\n")
    write(tabs.root, {"hidden.py": "x = 1\n", "mine.py": "x = 1\n"})
    tabs.edit("app.py", "import os\n", "import os\nimport hidden\n")
    assert set(changed(tabs.workspace)) == {"app.py", "hidden.py"}


def test_line_ends_that_git_converts_are_no_change(tabs):
    tabs.git("config", "core.autocrlf", "true")
    file = tabs.root / "app.py"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert changed(tabs.workspace) == {}


def test_a_project_in_a_subfolder_sees_only_its_own_change(tabs):
    tabs.edit("app.py", "soup", "stew")
    tabs.edit("tests/test_app.py", "25", "26")
    assert changed(Workspace(tabs.root / "tests")) == {"test_app.py": (True, True)}


def test_a_first_settings_file_starts_both_sides_and_ignores_nothing(tabs):
    settings = '[services.app]\ncommand = "flask run"\n[ignore]\nroutes = ["*"]\n'
    write(tabs.root, {"vinv.toml": settings})
    with checked_out(tabs.workspace, "HEAD") as sides:
        assert sides.settings.services["app"].command == "flask run"
        assert sides.settings.ignore.routes == ()


def test_state_that_was_forced_into_git_is_seen(tabs):
    write(tabs.root, {".vinv/.gitignore": "*\n", ".vinv/ledger.db": ""})
    tabs.git("add", "--force", ".vinv/ledger.db")
    with checked_out(tabs.workspace, "HEAD") as sides:
        assert sides.state_files == [".vinv/ledger.db"]


def test_the_quick_state_is_empty_for_prose_alone(tabs):
    write(tabs.root, {"README.md": "Tabs", ".claude/settings.local.json": "{}"})
    assert tree_state(tabs.root, "HEAD") == ""
    tabs.edit("app.py", "soup", "stew")
    assert tree_state(tabs.root, "HEAD")


@pytest.mark.parametrize("ref", ["nowhere", "--output=x", "HEAD:app.py", "", "a\0b"])
def test_a_ref_that_is_no_commit_is_named(tabs, ref):
    with pytest.raises(VinvError, match="is not a commit"):
        commit_of(tabs.root, ref)
