import textwrap

import pytest

from vinv.waste import effects
from vinv.waste.code import Code

PRELUDE = """\
import time as clock
from random import random as roll
SEEN, RATES = {}, {"eu": 1}

def note(key):
    SEEN[key] = 1
"""


@pytest.fixture
def function(tmp_path):
    def last_of(body):
        source = PRELUDE + "def subject(items):\n" + textwrap.indent(body, "    ")
        (tmp_path / "app.py").write_bytes(b"\xef\xbb\xbf" + source.replace("\n", "\r\n").encode())
        return Code(tmp_path, {}).function_at(("app.py", source.count("\n") + 1))

    return last_of


@pytest.mark.parametrize(
    "body",
    [
        "return sum(range(items)) * RATES['eu']",
        "out = []\nfor n in range(items):\n    out.append(n)\nreturn out",
        "clock.sleep(1)\nreturn items",
        "grid = [[0]]\nrow = grid[0]\nrow[0] = 1\nreturn grid",
        "author = items.upper()\nreturn author",
    ],
)
def test_computing_alone_is_pure(function, body):
    assert effects.is_pure(function(body))


@pytest.mark.parametrize(
    "body",
    [
        "return clock.time() > 0",
        "return roll() < 2",
        "import datetime\nreturn datetime.date.today().year",
        "import hashlib\nreturn hashlib.pbkdf2_hmac('sha256', items, b'', 9)",
        "return check_password(items)",
        "RATES['us'] = 2\nreturn 1",
        "rates = RATES\nrates.clear()\nreturn 1",
        "items.append(1)\nreturn 1",
        "global TOTAL\nTOTAL = 1\nreturn 1",
        "return len(SEEN)",
        "return open(items).read()",
        "return request.args",
    ],
)
def test_clocks_chance_secrets_and_state_are_not(function, body):
    assert not effects.is_pure(function(body))


@pytest.mark.parametrize(
    ("body", "is_capped"),
    [
        ("SEEN[items] = 1", False),
        ("SEEN[items] = 1\nitems.keys().pop()", False),
        ("SEEN[items] = 1\nlocal = [1]\nlocal.pop()", False),
        ("SEEN[items] = 1\nif len(SEEN) > 9:\n    SEEN.popitem()", True),
        ("LOG.append(items)\ndel LOG[:-9]", True),
        ("LOG.append(items)\nLOG[:] = LOG[-9:]", True),
    ],
)
def test_a_cache_that_cuts_itself_back_is_capped(function, body, is_capped):
    assert effects.is_capped(function(body)) == is_capped
