import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from tests.analysis.support import PYTEST, SHOP, capture, project, record
from vinv.cli.main import app


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    workspace = project(tmp_path_factory.mktemp("shop"), SHOP)
    capture(workspace, *PYTEST)
    return workspace


def vinv(workspace, *arguments):
    command = [sys.executable, "-m", "vinv", "runtime", *arguments]
    return subprocess.run(command, cwd=workspace.root, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("rank-suspects", "5 | return total * 2"),
        ("values_of discount", "3 to 10"),
        ("slice average", "raised ZeroDivisionError: division by zero"),
        ("coverage-of", "27 of 32 lines and 8 of 11 functions ran"),
        ("coverage-of refund", "exists, but was not seen to run"),
        ("callers-of average", "2 calls  1 raised  shop.cart.Cart.typical"),
        ("blast-radius discount --direction up", "2 hops  shop.cart.checkout"),
        ("why-did-this-run discount", "1 failed  tests/test_shop.py::test_staff"),
        ("relevant-to discount average --max-hops 1", "shop.cart.Cart.total"),
        ("captures", "6 runs  2 failed"),
    ],
)
def test_each_query_prints_for_a_person(shop, arguments, shown):
    result = CliRunner().invoke(app, ["runtime", *arguments.split(), "-C", str(shop.root)])
    assert result.exit_code == 0
    assert shown in result.stdout


def test_json_has_the_promised_fields(shop):
    answer = json.loads(vinv(shop, "coverage-of", "average", "--json").stdout)
    assert (answer["calls"], answer["errors"], answer["stale"]) == (2, 1, False)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("rank-suspects", "vinv trace -- pytest"),
        ("slice", "needs a symbol"),
        ("suspects", "rank-suspects"),
        ("rank-suspects --limit 0", "1 to 200"),
    ],
)
def test_what_cannot_be_answered_exits_2_with_the_next_step(tmp_path, arguments, said):
    done = vinv(project(tmp_path, {}), *arguments.split(), "--json")
    assert done.returncode == 2
    assert said in " ".join(json.loads(done.stdout).values())


def test_a_waiting_spool_is_read_first_and_its_text_cannot_drive_the_terminal(tmp_path):
    script = 'def fail():\n    raise ValueError("\\x1b[2J[bold]\\x9b\\nnote: forged")\nfail()'
    workspace = project(tmp_path, {"job.py": script})
    record(workspace, "job.py")
    shown = vinv(workspace, "slice", "fail").stdout
    assert r"raised ValueError: \x1b[2J[bold]\x9b note: forged" in shown
    assert "\x1b" not in shown
