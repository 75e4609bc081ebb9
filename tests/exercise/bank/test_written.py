import contextlib
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vinv.exercise.bank.written import FILE_NAME, load_cases
from vinv.messages.errors import VinvError

MANUAL = Path(__file__).parents[3] / "docs" / "regression.md"
STEP = '[[case]]\nname = "c"\n[[case.step]]\n'


def example():
    return re.search(r"```toml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]


def load(folder, content, service=""):
    (folder / FILE_NAME).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_cases(folder, service)


def test_the_manuals_example(tmp_path):
    [written] = load(tmp_path, example())
    assert [step.unit for step in written.case.steps] == [
        *("POST /orders", "PATCH /orders/{id}", "GET /orders/{id}")
    ]
    assert written.case.steps[1].inputs.body == {"note": None}
    assert [each.status for each in written.expectations] == [201, 422, None]


def test_as_windows_saves_it(tmp_path):
    saved = "\ufeff" + example().replace("\n", "\r\n\r\n").replace("POST", "post")
    assert load(tmp_path, saved) == load(tmp_path, example())


def test_no_file_and_other_services(tmp_path):
    assert load_cases(tmp_path) == ()
    text = '[[case]]\nservice = "a"\n[[case.step]]\nrequest = "GET /"\nquery = { on = 2030-01-02 }'
    assert load(tmp_path, text, "b") == ()
    assert load(tmp_path, text, "a")[0].case.steps[0].inputs.query == {"on": "2030-01-02"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("version = 2", "reads version 1"),
        ("[case]", "double brackets"),
        ("[[case]\n", "line 1"),
        ("version = 1".encode("utf-16"), "not UTF-8"),
        ("#" * 2**21, "larger than 1 MB"),
        ("a = " + "[" * 5000, "nested too deeply"),
        (STEP + 'Request = "GET /"', "case 'c': step 0: 'Request' .* nearest is `request`"),
        (STEP + 'request = "/items"', "a method and a path"),
        (STEP + 'request = "GET /{id}"', r"\{id\} must be both"),
        (STEP + 'request = "GET /"\nas = "root"', "not one of anonymous"),
        (STEP + 'request = "GET /"\nstatus = "200"', "a whole number"),
        (STEP + 'request = "GET /"\nexpect = { id = 1 }', 'such as "/id"'),
        (STEP + 'request = "PUT /"\njson = "{x"', "not JSON"),
        (STEP + 'request = "PUT /"\njson = 1\nraw = ""', "only one body"),
        (STEP + 'request = "PUT /"\njson = { "$from" = "0 body" }', "an earlier step"),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_mistakes_are_named(tmp_path, content, message):
    with pytest.raises(VinvError, match=message):
        load(tmp_path, content)


@given(st.data())
def test_no_damage_gives_a_traceback(tmp_path_factory, data):
    lines = example().splitlines()
    index = data.draw(st.sampled_from([n for n, line in enumerate(lines) if "=" in line]))
    value = data.draw(st.sampled_from(["1", "[]", "{}", '""', "true", "nan", "12:00:00", "[{}]"]))
    lines[index] = f"{lines[index].partition('=')[0]}= {value}"
    with contextlib.suppress(VinvError):
        assert len(load(tmp_path_factory.mktemp("cases"), "\n".join(lines))) == 1
