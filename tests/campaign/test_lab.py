import pytest

from tests.campaign.hazards import copy_of, ground_for
from vinv.campaign.project import read_project
from vinv.messages.errors import VinvError
from vinv.messages.probe import Call
from vinv.services.discovery.repo import Repo

IMPORTS = "import ctypes, os, socket, time\nimport kit.sound"
RENAMED = "def f(): ...\n__all__, __name__ = ['f'], 'kit._about'\n"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    root = copy_of("library", tmp_path_factory.mktemp("lab"))
    (root / "kit/quits.py").write_text("import os\nos._exit(4)\n")
    (root / "kit/needs.py").write_text("import not_installed\n")
    (root / "kit/renamed.py").write_text(RENAMED)
    with ground_for(root) as ground:
        yield ground.lab


@pytest.mark.parametrize(
    ("expression", "seconds", "how"),
    [
        ("time.sleep(600)", 0.2, "timeout"),
        ("os._exit(3)", 60, "exit"),
        ("ctypes.string_at(0)", 60, "signal"),
    ],
)
def test_a_hang_an_exit_or_a_segfault_costs_one_call(lab, expression, seconds, how):
    assert lab.call(Call(IMPORTS, expression), seconds=seconds).how == how
    assert lab.call(Call(IMPORTS, "kit.sound.shout('a')"), seconds=60).value == "'A!'"


@pytest.mark.parametrize("expression", ["os.remove(kit.sound.__file__)", "os.system('true')"])
def test_a_call_can_neither_change_the_copy_nor_start_a_process(lab, expression):
    assert lab.call(Call(IMPORTS, expression), seconds=60).raised.blocked


def test_a_call_cannot_connect_even_to_its_own_listener(lab):
    setup = f"{IMPORTS}\nown = socket.create_server(('127.0.0.1', 0))"
    call = Call(setup, "socket.socket().connect(own.getsockname())")
    assert lab.call(call, seconds=60).raised.blocked


def test_memory_is_capped(lab):
    assert lab.call(Call("", "bytearray(3 << 30)"), seconds=60).raised.exception == "MemoryError"


def test_no_call_sees_the_state_that_another_left(lab):
    lab.call(Call(IMPORTS, "kit.sound.MONTHS.clear(), open('left', 'w')"), seconds=60)
    after = lab.call(Call(IMPORTS, "len(kit.sound.MONTHS), os.listdir()"), seconds=60)
    assert after.value == "(2, [])"


def test_modules_that_cannot_be_imported_are_named_and_the_rest_listed(lab):
    inventory = lab.inventory()
    assert "exited with code 4" in inventory.unimportable["kit.quits"]
    assert "not_installed" in inventory.unimportable["kit.needs"]
    assert "kit.sound.Stack.pop" in {callee.id for callee in inventory.callees}


def test_without_a_kernel_tier_nothing_is_called_unasked(tmp_path, monkeypatch):
    monkeypatch.setenv("VINV_ISOLATION", "shim")
    with ground_for(copy_of("library", tmp_path)) as ground:
        with pytest.raises(VinvError, match="--allow-uncontained"):
            ground.lab.inventory()
        assert ground.lab.report is None


@pytest.mark.parametrize(
    ("files", "modules"),
    [
        ("src/a/__init__.py src/a/b.py tests/test_a.py setup.py", {"a", "a.b"}),
        ("a/__init__.py a/__main__.py a/migrations/m.py deploy.py docs/conf.py", {"a"}),
        ("single.py setup.py test_single.py not-a-name.py", {"single"}),
    ],
)
def test_scripts_and_tests_are_never_imported(tmp_path, files, modules):
    for name in files.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert set(read_project(Repo(tmp_path)).modules) == modules


def test_a_module_that_overwrites_its_name_is_still_listed(lab):
    assert "kit.renamed.f" in {callee.id for callee in lab.inventory().callees}
