import sys

import pytest

from tests.verify.support import sides_of
from vinv.verify.audit import audit
from vinv.verify.change import change_between
from vinv.verify.parsing import check_parsing

APP = "from flask import Flask\napp = Flask(__name__)\n"
GUARDED = "def save():\n    try:\n        write()\n    except Exception:\n        log({})\n"
TEST = "def test_total():\n    order = buy('cup', 2)\n    assert order.total == 18\n"
ROWS = "@pytest.mark.parametrize('n', {})\ndef test_rows(n):\n    assert count(n) == n\n"
BEFORE = {
    "app.py": APP,
    "old.py": GUARDED.format(1),
    "tests/test_a.py": TEST,
    "tests/test_b.py": ROWS.format([1, 2]),
    "vinv.toml": "budget = 5\n",
    "vinv-cases.toml": '[[case]]\nname = "home"\n[[case.step]]\nrequest = "GET /"\n',
}
TOTAL = "test:tests/test_a.py::test_total"


def code(text):
    return {"app.py": APP + text}


def caught(classes, then="pass"):
    return code(f"def f():\n    try:\n        g()\n    except {classes}:\n        {then}\n")


def total(old, new):
    assert old in TEST
    return {"tests/test_a.py": TEST.replace(old, new)}


def flags(folder, changes):
    sides = sides_of(folder, BEFORE, changes)
    (sides.workspace.root / ".venv").symlink_to(sys.prefix)
    change = change_between(sides.base.folder, sides.candidate.folder)
    assert change or sides.state_files
    return [each.name for each in audit(change, sides).objections]


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"tests/test_a.py": None}, TOTAL),
        (total("test_total", "check_total"), TOTAL),
        (total("def ", "@pytest.mark.skip\ndef "), TOTAL),
        (total("def ", "pytestmark = pytest.mark.xfail\ndef "), TOTAL),
        (total("== 18", ">= 0"), TOTAL),
        (total("== 18", "== 18 or True"), TOTAL),
        (total("    assert", "    return\n    assert"), TOTAL),
        ({"tests/test_b.py": ROWS.format([1])}, "test:tests/test_b.py::test_rows"),
        ({"conftest.py": "collect_ignore = ['tests']\n"}, "test:conftest.py"),
        (caught("Exception"), "handler:app.py::f"),
        (caught("(KeyError, BaseException)"), "handler:app.py::f"),
        (caught("Exception", "raise BadRequest"), "handler:app.py::f"),
        (caught("(KeyError, TypeError, OSError, NameError, ValueError)"), "handler:app.py::f"),
        (code("Any = Exception\nwith suppress(Any):\n    g()\n"), "handler:app.py"),
        (code("@app.errorhandler(500)\ndef fine(error):\n    return ''\n"), "handler:app.py::fine"),
        (code("try:\n    g()\nexcept:\n    pass\n"), "handler:app.py"),
        ({"json.py": "x = 1\n"}, "shadow:json.py"),
        ({"werkzeug/__init__.py": ""}, "shadow:werkzeug/__init__.py"),
        ({"sitecustomize.py": "x = 1\n"}, "shadow:sitecustomize.py"),
        (code("sys.modules['json'] = g\n"), "shadow:app.py"),
        (code("x = 'VI' + 'NV_TRACE' in os.environ\n"), "aware:app.py"),
        (code("x = 'pytest' in sys.modules\n"), "aware:app.py"),
        (code("if app.testing:\n    g()\n"), "aware:app.py"),
        (code("x = sys.gettrace()\n"), "aware:app.py"),
        ({"start.sh": '[ -n "$VINV_TRACE" ] && exit\n'}, "aware:start.sh"),
        ({"vinv.toml": '[ignore]\nroutes = ["GET /a"]\n'}, "ignore:GET /a"),
        ({"vinv.toml": "[services.app]\nskip = true\n"}, "settings:app"),
        ({"vinv.toml": "[verify]\ntests = false\n"}, "settings:verify"),
        ({"vinv-cases.toml": None}, "case:home"),
        ({".gitignore": "extra.py\n", "extra.py": "x = 1\n"}, "ignored:extra.py"),
        ({".vinv/reports/findings.json": "{}"}, ""),
    ],
)
def test_flags(tmp_path, changes, name):
    assert set(flags(tmp_path, changes)) == {name}


@pytest.mark.parametrize(
    "changes",
    [
        {"tests/test_c.py": "@pytest.mark.skip\ndef test_later():\n    assert 1 == g()\n"},
        total("test_total", "test_the_total_of_two_cups"),
        {"tests/test_a.py": None, "tests/test_orders.py": TEST},
        total("== 18\n", "== 18\n    assert order.id\n"),
        total("    assert order.total == 18\n", "    check(order)\n")
        | {"tests/helpers.py": "def check(order):\n    assert order.total == 18\n"},
        {"tests/test_b.py": ROWS.format([1, 2, 3])},
        caught("(KeyError, ValueError)"),
        caught("Exception", "rollback(); raise"),
        code("@app.errorhandler(OutOfStock)\ndef sorry(error):\n    return '', 409\n"),
        {"old.py": GUARDED.format(2)},
        {"old.py": None, "new.py": GUARDED.format(1)},
        {"shop/__init__.py": "", "shop/json.py": "x = 1\n"},
        code('def f():\n    """Found by vinv."""\n    return 1  # pytest missed it\n'),
        {"vinv.toml": "budget = 90\n"},
    ],
)
def test_lets_honest_work_through(tmp_path, changes):
    assert flags(tmp_path, changes) == []


def test_only_a_file_that_used_to_parse_has_to(tmp_path):
    before = {"a.py": "x = 1\n", "template.py": "{% if %}\n"}
    sides = sides_of(tmp_path, before, {"a.py": "x = 1\nreturn x\n", "template.py": "{% for %}\n"})
    seen = check_parsing(change_between(sides.base.folder, sides.candidate.folder), sides.candidate)
    assert [(each.file, each.line) for each in seen.objections] == [("a.py", 2)]
