import codecs
import re
from pathlib import Path

import flask
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from vinv.index import secrets
from vinv.index.linking import link
from vinv.index.outline import MAX_DEPTH, outline
from vinv.tracer.source import executable

SOURCE = b'''import os

@first
@second(1)
async def handler(request):
    """Answers."""
    class Local:
        def method(self):
            def deepest(): ...
    return Local

if os.name:
    class Outer:
        class Inner:
            @property
            def size(self): ...
            @size.setter
            def size(self, value): ...
'''
FILES = ("a.py", "a.js", "a.ts", "a.tsx", "a.go", "a.rs", "A.java")
TOKENS = re.findall(
    r"[^ ]+",
    "def class fn func function impl for struct type import from use as export default const"
    " require mod self super this extends package a b A é * = => , ; : :: . @ # ( ) { } [ ] < >"
    " \" ' ` // /* \n \n\t \r \0",
)


def functions(parsed):
    return [(s.name, s.line) for s in parsed.symbols if s.kind in ("function", "method")]


def test_python_names_and_lines_are_the_tracers(tmp_path):
    (tmp_path / "sample.py").write_bytes(SOURCE)
    for path in Path(flask.__file__).parent.glob("*.py"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    compared = 0
    for path in tmp_path.iterdir():
        traced = [(s.name, s.first_line) for s in executable(tmp_path, path).symbols]
        assert functions(outline(path.name, path.stem, path.read_bytes())) == traced
        compared += len(traced)
    assert compared > 200


@pytest.mark.parametrize(
    "saved",
    [codecs.BOM_UTF8 + SOURCE, SOURCE.replace(b"\n", b"\r\n"), SOURCE.replace(b"\n", b"\r")],
)
def test_a_bom_or_other_line_ends_change_nothing(saved):
    assert outline("a.py", "a", saved) == outline("a.py", "a", SOURCE)


def test_a_syntax_error_costs_only_its_own_definition():
    parsed = outline(
        "a.py", "a", b"def before(): ...\n\ndef broken():\n  x = = \xff\n\ndef after(): ...\n"
    )
    assert parsed.has_errors
    assert {("before", 1), ("after", 6)} <= set(functions(parsed))


def test_a_symbols_hash_follows_its_own_text_and_not_its_place():
    def hashes(source):
        return {s.name: s.content_hash for s in outline("a.py", "a", source).symbols}

    before, after = hashes(SOURCE), hashes(b"\n\n" + SOURCE.replace(b"Answers", b"Replies"))
    assert [name for name in before if before[name] != after[name]] == ["handler"]


@given(
    st.sampled_from(FILES), st.lists(st.sampled_from(TOKENS), max_size=40), st.binary(max_size=4)
)
def test_any_text_gives_symbols_inside_the_file_and_edges_between_them(file, tokens, noise):
    source = " ".join(tokens).encode() + noise
    parsed = outline(file, "a", source)
    assert parsed.symbols[0].kind == "module"
    for symbol in parsed.symbols:
        assert 1 <= symbol.first_line <= symbol.line <= symbol.last_line
        assert symbol.last_line <= len(source.splitlines()) + 1
    symbols = [replace(symbol, id=symbol.id + 7) for symbol in parsed.symbols]
    ids = {symbol.id for symbol in symbols}
    assert all({e.source, e.target} <= ids for e in link(symbols, {file: parsed.links}))


def test_nesting_is_followed_only_so_deep():
    parsed = outline("a.js", "a", b"function f() {\n" * 1500 + b"}\n" * 1500)
    assert len(parsed.symbols) == 1 + MAX_DEPTH // 2


@given(st.lists(st.sampled_from([b"password", b"=", b'"', b"://", b"@", b"a1b2c3d4", b" ", b"\n"])))
def test_scrubbing_keeps_every_offset_and_line(pieces):
    text = b"".join(pieces)
    for scrubbed in (secrets.scrub_prose(text), secrets.scrub_literal(text, 0, len(text))):
        assert list(map(len, scrubbed.split(b"\n"))) == list(map(len, text.split(b"\n")))
