import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vinv.agents import json_text

texts = st.text(st.sampled_from('ab"\\/*{},: é'), max_size=6)
values = st.recursive(
    st.none() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
gaps = st.sampled_from(["", " ", "\n", "\n\t", ' // note, "}\n', "/* note, } */"])


@st.composite
def written(draw, value):
    """`value` as JSON, with comments, blank space and trailing commas wherever they may stand."""
    if not isinstance(value, dict):
        return draw(gaps) + json.dumps(value) + draw(gaps)
    members = [f"{draw(written(key))}:{draw(written(inner))}" for key, inner in value.items()]
    trailing = "," if members and draw(st.booleans()) else ""
    return f"{draw(gaps)}{{{','.join(members)}{trailing}{draw(gaps)}}}{draw(gaps)}"


def comments(text):
    return len(re.findall("note", text))


@given(
    st.data(), st.dictionaries(texts, values, max_size=3), st.dictionaries(texts, values), values
)
def test_putting_then_deleting_keeps_all_else(data, others, servers, entry):
    document = others | {"servers": servers}
    text = data.draw(written(document))

    added = json_text.put(text, ("servers", "vinv"), entry)
    assert json_text.parse(added) == others | {"servers": servers | {"vinv": entry}}
    assert comments(added) == comments(text)

    removed = json_text.delete(added, ("servers", "vinv"))
    assert json_text.parse(removed) == document
    assert comments(removed) == comments(text)
    if servers:
        assert removed == text


@given(st.data(), st.dictionaries(texts, values, min_size=1, max_size=3))
def test_any_member_can_be_deleted(data, document):
    key = data.draw(st.sampled_from(sorted(document)))
    removed = json_text.delete(data.draw(written(document)), (key,))
    assert json_text.parse(removed) == {k: v for k, v in document.items() if k != key}


def test_the_last_of_repeated_keys_counts_and_all_are_deleted():
    text = '{"a": 1, "b": 2, "a": 3}'
    assert json_text.put(text, ("a",), 4) == '{"a": 1, "b": 2, "a": 4}'
    assert json_text.parse(json_text.delete(text, ("a",))) == {"b": 2}


@pytest.mark.parametrize("text", ["{,}", '{"a": 1,,}', '{"a": 1} /* open', '{"a": "open}'])
def test_broken_text_does_not_parse(text):
    with pytest.raises(json.JSONDecodeError):
        json_text.parse(text)
