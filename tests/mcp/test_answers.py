import json

from vinv.mcp.answers import MAX_CHARACTERS, fitted


def size(document):
    return len(json.dumps(document, separators=(",", ":")))


def test_a_small_answer_is_untouched():
    document = {"symbol": "a", "callers": [{"calls": 1}]}
    assert fitted(document) == document


def test_a_long_list_keeps_its_head_and_is_named():
    answer = fitted({"notes": ["a", "b"], "callers": [{"calls": n} for n in range(20_000)]})
    assert MAX_CHARACTERS / 3 < size(answer) <= MAX_CHARACTERS
    assert answer["callers"][:2] == [{"calls": 0}, {"calls": 1}]
    assert (answer["notes"], answer["truncated"]) == (["a", "b"], ["callers"])


def test_long_text_and_wide_mappings_are_cut_too():
    answer = fitted({"text": "x" * 50_000, "values": {str(n): "y" * 200 for n in range(500)}})
    assert size(answer) <= MAX_CHARACTERS
    assert answer["text"].endswith("(46000 characters cut)")
    assert answer["truncated"] == ["values"]
