import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vinv.exercise.bank.saving import save_case
from vinv.exercise.bank.written import FILE_NAME, load_cases
from vinv.messages.dossier import CaseDraft
from vinv.messages.errors import VinvError

EARLIER = '# Mine.\nversion = 1\n\n[[case]]\nname = "first"\n[[case.step]]\nrequest = "GET /"'
text = st.text(st.sampled_from("a \"'\\\n\r\t\x1b\x7f\0é[]#="), max_size=6)
values = st.recursive(
    text | st.booleans() | st.integers(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(text, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=50)
@given(st.dictionaries(text, values, max_size=3), values | st.none())
def test_what_was_typed_is_what_is_read_back(tmp_path_factory, query, body):
    root = tmp_path_factory.mktemp("cases")
    typed = {"query": json.dumps(query), "encoding": "json", "body": json.dumps(body, indent=1)}
    save_case(root, CaseDraft("mine", "POST /a/{id}", "api", "user", 201, '{"id": 7}', **typed))
    (written,) = load_cases(root, "api")
    (step,) = written.case.steps
    assert (step.inputs.path, step.inputs.query, step.inputs.body) == ({"id": 7}, query, body)
    assert (step.identity, written.expectations[0].status) == ("user", 201)


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_the_rest_of_the_file_stays_as_it_was(tmp_path, start, newline):
    before = start + EARLIER.encode().replace(b"\n", newline)
    (tmp_path / FILE_NAME).write_bytes(before)
    save_case(tmp_path, CaseDraft("second", "POST /a", encoding="raw", body="a\nb"))
    after = (tmp_path / FILE_NAME).read_bytes()
    assert after.startswith(before) and after.count(b"\n") == after.count(newline)
    assert [case.case.steps[0].inputs.body for case in load_cases(tmp_path)] == [None, "a\nb"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "first"}, "already has"),
        ({"name": " "}, "a name"),
        ({"query": "a=1"}, "query field is not JSON"),
        ({"query": "[1]"}, "must be a JSON object"),
        ({"query": '{"a": null}'}, "can hold null"),
        ({"query": '{"a": "\\ud800"}'}, "surrogate"),
        ({"query": '{"a": ' + "[" * 5000 + "]" * 5000 + "}"}, "too deeply"),
        ({"body": "{}"}, "its kind is none"),
        ({"query": '{"token": "[redacted]"}'}, "did not keep"),
        ({"identity": "root"}, "is not one of"),
        ({"status": 99}, "not an HTTP status"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(tmp_path, fields, cause):
    (tmp_path / FILE_NAME).write_text(EARLIER)
    with pytest.raises(VinvError, match=cause):
        save_case(tmp_path, CaseDraft(**{"name": "second", "request": "GET /a"} | fields))
    assert [file.read_text() for file in tmp_path.iterdir()] == [EARLIER]
