import json

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from tests.deficits.support import EXAMPLE
from vinv.deficits.transcripts.formats import as_run
from vinv.deficits.transcripts.manifest import read_manifest, read_runs
from vinv.deficits.transcripts.reading import read_transcript
from vinv.deficits.transcripts.streams import turns_of_stream
from vinv.deficits.transcripts.turns import Call, Transcript, Turn
from vinv.messages.deficits import Entry
from vinv.messages.errors import VinvError

SAMPLES = ("billing.run.json", "search.atif.json", "shipping.claude.jsonl", "catalog.codex.jsonl")


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("transcripts") / "t"


@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_gives_the_words_the_calls_and_their_results(name):
    text = read_transcript(EXAMPLE / "transcripts" / name).text(10_000)
    assert text.startswith("[user] Rename")
    assert '] {"command": "grep -rn' in text
    assert "[tool] " in text
    assert text.splitlines()[-1].startswith("[assistant] Finished")


@pytest.mark.parametrize("name", SAMPLES)
def test_a_bom_crlf_and_blank_lines_change_nothing(name, scratch):
    original = EXAMPLE / "transcripts" / name
    scratch.write_bytes(b"\xef\xbb\xbf\r\n" + original.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert read_transcript(scratch) == read_transcript(original)


def test_a_compressed_rollout_with_an_unfinished_last_line_is_read(tmp_path):
    original = EXAMPLE / "transcripts" / "catalog.codex.jsonl"
    packed = tmp_path / "rollout.jsonl.zst"
    packed.write_bytes(zstandard.compress(original.read_bytes() + b'{"type": "respo'))
    assert read_transcript(packed) == read_transcript(original)


@pytest.mark.parametrize("key", ["toolCalls", "tool_calls"])
@pytest.mark.parametrize(
    "call",
    [
        {"name": "bash", "args": "pytest"},
        {"name": "bash", "input": "pytest"},
        {"type": "function", "function": {"name": "bash", "arguments": "pytest"}},
    ],
)
def test_a_call_is_read_as_chat_apis_spell_it(scratch, key, call):
    scratch.write_text(json.dumps({"turns": [{"role": "assistant", key: [call]}]}))
    assert read_transcript(scratch).text(100) == "[call bash] pytest"


words = st.text(st.characters(codec="utf-8"), min_size=1)
calls = st.lists(st.builds(Call, words, words), max_size=2).map(tuple)
said = st.builds(Turn, st.just("assistant"), words, st.just("") | words, calls)
heard = st.builds(Turn, st.sampled_from(["user", "tool"]), words, st.just(""), st.just(()))


@given(said, st.lists(said | heard, max_size=4), st.booleans())
def test_what_replay_writes_is_read_back(scratch, first, others, won):
    scratch.write_text(json.dumps(as_run("r", won, [first, *others])))
    assert read_transcript(scratch).turns == (first, *others)


keys = st.sampled_from(["turns", "steps", "payload", "type", "message", "role", "content", "text"])
scalars = st.none() | st.integers() | st.sampled_from(["assistant", "response_item", "message"])
documents = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner))


@given(documents.map(lambda each: json.dumps(each).encode()) | st.binary())
def test_any_file_gives_a_transcript_or_a_reason(scratch, data):
    scratch.write_bytes(data)
    runs, skipped = read_runs([Entry(scratch.name, "win")], scratch.parent)
    assert len(runs) + len(skipped) == 1
    assert all(run.transcript.text(100) for run in runs)


def test_a_bad_transcript_is_named_with_its_cause(tmp_path):
    (tmp_path / "deep.json").write_text("[" * 100_000)
    (tmp_path / "shape.json").write_text('{"turns": [{"role": 3}]}')
    (tmp_path / "good.json").write_text('{"turns": [{"role": "Assistant", "content": "\\ud800"}]}')
    names = ["deep.json", "shape.json", "gone.json", "nul\0", "good.json", "./good.json"]
    runs, skipped = read_runs([Entry(name, "win") for name in names], tmp_path)
    assert [run.entry.path for run in runs] == ["good.json"]
    causes = ["not JSON", "$.turns[0].role", "no such file", "not a file's name", "listed twice"]
    assert all(cause in each.reason for cause, each in zip(causes, skipped, strict=True))


def test_a_long_transcript_keeps_its_ends_and_loses_its_secrets():
    turns = [Turn("user", "START api_key=hunter2hunter2"), *[Turn("tool", "x " * 200)] * 500]
    text = Transcript((*turns, Turn("assistant", "END"))).text(3000)
    assert len(text) < 3100
    assert "START" in text and text.endswith("END") and "hunter2" not in text


def test_a_headless_agents_events_become_turns_without_its_own_verdict():
    events = [
        {"type": "assistant", "message": {"content": [{"type": "text", "text": "Looking."}]}},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}},
        {"type": "result", "subtype": "success"},
    ]
    turns = turns_of_stream([json.dumps(event) for event in events])
    assert turns == [Turn("assistant", "Looking."), Turn("assistant", "Done.")]


def test_a_folder_is_no_manifest(tmp_path):
    with pytest.raises(VinvError, match="is a folder"):
        read_manifest(tmp_path)


def test_a_manifest_may_differ_in_case_and_spacing(tmp_path):
    file = tmp_path / "m.json"
    file.write_bytes(b'\xef\xbb\xbf[{"Path": "a.json ",\r\n "outcome": " WIN", "task": 7}]')
    assert read_manifest(file) == [Entry("a.json", "win", task="7")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[", "not valid JSON"),
        ("{}", "does not hold a list"),
        ('[{"path": "a", "outcome": "win"}, {"path": "b", "outcome": "ok"}]', "entry 2.*'ok'"),
        ('[{"outcome": "win"}]', "entry 1.*`path`"),
    ],
)
def test_a_mistake_in_the_manifest_is_named(tmp_path, text, message):
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(VinvError, match=message):
        read_manifest(tmp_path / "m.json")
