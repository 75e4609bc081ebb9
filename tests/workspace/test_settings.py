import pytest

from vinv.messages.errors import VinvError
from vinv.messages.settings import ServiceSettings, Settings
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings

EXPECTED = Settings(budget=5, services={"Api": ServiceSettings(port=80, env={"my_Var": "true"})})


def load(folder, content, name="vinv.toml"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(Workspace(folder))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("vinv.toml", "budget = 5\n[services.Api]\nport = 80\nenv.my_Var = true"),
        ("vinv.toml", "\ufeffBudget = 5\r\n\r\n[SERVICES.Api]\r\nPort = 80\r\nEnv.my_Var = 'true'"),
        ("vinv.toml", "[tool.vinv]\nbudget = 5\nservices.Api = {port = 80, env.my_Var = true}"),
        (
            "pyproject.toml",
            "[tool.vinv]\nbudget = 5\nservices.Api = {port = 80, env.my_Var = true}",
        ),
    ],
)
def test_each_spelling_gives_the_same_settings(tmp_path, name, content):
    assert load(tmp_path, content, name) == EXPECTED


def test_no_settings_are_needed(tmp_path):
    assert load(tmp_path, "[project]\nname = 'x'", "pyproject.toml") == Settings()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[services.api]\ncomand = 'x'", r"`services.api.comand`.\nDid you mean `command`"),
        ("[[services.a.logins]]\npasword = 'x'", "Did you mean `password`"),
        ("command = 'x'", r"belongs under `\[services.NAME\]`"),
        ("zzz = 1", "Choose from: budget, .*ignore"),
        ("budget = 1\nBudget = 2", "set twice"),
        ("budget = nan", "`budget`: Expected"),
        ("[services.api]\nport = 70000", "`services.api.port`: Expected `int` <= 65535"),
        ("[services.api]\nprepare = 'x'", "Expected `array`"),
        ("[[services]]\nname = 'x'", "`services` must be a table"),
        ("version = 2\nnovel = 1", "version 2 of the settings"),
        ("budget = = 1", "line 1"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("budget = 1".encode("utf-16"), "not UTF-8"),
        ("#" * 1_000_001, "larger than 1 MB"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_mistake_is_named(tmp_path, content, message):
    with pytest.raises(VinvError, match=message):
        load(tmp_path, content)


def test_part_of_an_id_is_refused_rather_than_ignoring_nothing(tmp_path):
    assert load(tmp_path, "ignore.findings = ['3F9A1C']").ignore.findings == ("3F9A1C",)
    with pytest.raises(VinvError, match="'3f9' is not a finding's whole id"):
        load(tmp_path, "ignore.findings = ['3f9']")
