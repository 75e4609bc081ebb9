"""Filling and searching, with the real model."""

import numpy as np
import pykka
import pytest

from tests.index.indexed import indexed
from tests.index.vectors.embedded import ANSWER, QUESTION, SHOP, embed, embedded, stored_vectors
from vinv.index.ranking import NO_KEYWORD_NOTE, PARTIAL_NOTE
from vinv.index.search import search
from vinv.index.vectors import calibration
from vinv.index.vectors.encoder import Compute, Encoder
from vinv.messages.errors import VinvError


def names(found):
    return [hit.symbol for hit in found.results]


def test_the_converted_model_agrees_with_its_original(model_file):
    text = (
        "auth.py User.check_password def check_password(self, raw): "
        "return hmac.compare_digest(self.hash, make_hash(raw, self.salt)) # café"
    )
    # From a float32 forward pass over the publisher's safetensors.
    original = [-0.0532, 0.0087, 0.0067, 0.0285]
    with Encoder(model_file, Compute()) as encoder:
        vector = np.frombuffer(encoder.encode([text])[0], np.float32)
    assert vector[:4] == pytest.approx(original, abs=0.004)
    assert np.linalg.norm(vector) == pytest.approx(1)


def test_meaning_finds_what_keywords_cannot(tmp_path, home):
    workspace = indexed(tmp_path / "repo", SHOP)
    before = search(workspace, QUESTION, 1)
    assert (before.mode, names(before)) == ("lexical", [])
    assert "vinv index" in before.notes[0]

    embed(workspace)
    after = search(workspace, QUESTION, 1)
    assert (after.mode, names(after)) == ("hybrid", [ANSWER])
    assert search(workspace, "vat", 1).results[0].exact
    for odd in ("\udcff \0 \"'", "密" * 2000, "<s></s>"):
        assert search(workspace, odd, 1).mode == "hybrid"
    assert search(workspace, "kubernetes zebra", 1).notes[0] == NO_KEYWORD_NOTE
    assert NO_KEYWORD_NOTE not in search(workspace, ANSWER, 1).notes


def test_only_edited_symbols_are_embedded_again(tmp_path, home):
    workspace = embedded(tmp_path / "repo", SHOP)
    (workspace.root / "images.py").unlink()
    refund = "def refund(order):\n    return -order.total\n"
    indexed(workspace.root, {"money.py": f"{refund}\n\n{SHOP['money.py']}"})

    meanwhile = search(workspace, "refund an order", 1)
    assert (meanwhile.mode, names(meanwhile)) == ("hybrid", ["money.refund"])
    assert PARTIAL_NOTE in meanwhile.notes

    owners = set(pykka.ActorRegistry.get_all())
    assert embed(workspace) == 1
    assert set(pykka.ActorRegistry.get_all()) == owners  # the model was let go
    assert len(stored_vectors(workspace)) == 7
    assert PARTIAL_NOTE not in search(workspace, "refund an order", 1).notes
    assert embed(workspace) == 0


def test_a_file_edited_after_indexing_waits_for_the_next_round(tmp_path, home):
    workspace = indexed(tmp_path / "repo", SHOP)
    (workspace.root / "money.py").write_text("def vat(price):\n    return 0\n")
    (workspace.root / "post.py").unlink()
    assert embed(workspace) == 5


def test_another_model_or_prefix_embeds_afresh(tmp_path, home, model_file):
    workspace = embedded(tmp_path / "repo", {"money.py": SHOP["money.py"]})
    first, settings = stored_vectors(workspace), workspace.root / "vinv.toml"
    (workspace.root / "own.gguf").write_bytes(model_file.read_bytes())

    settings.write_text('search.model = "own.gguf"')
    assert search(workspace, "tax", 1).mode == "lexical"
    assert embed(workspace) == 2
    assert stored_vectors(workspace) == first

    settings.write_text('[search]\nmodel = "own.gguf"\ndocument-prefix = "passage: "')
    assert embed(workspace) == 2
    assert not set(stored_vectors(workspace).values()) & set(first.values())


def test_the_query_prefix_reaches_the_model(tmp_path, home):
    workspace = embedded(tmp_path / "repo", SHOP)
    (workspace.root / "vinv.toml").write_text('search.query-prefix = "send an email "')
    assert names(search(workspace, "please", 1)) == ["post.notify"]
    (workspace.root / "vinv.toml").write_text('search.query-prefix = "shrink a photo "')
    assert names(search(workspace, "please", 1)) == ["images.thumbnail"]


def test_a_file_that_is_no_model_is_named(tmp_path, bare_home):
    files = {**SHOP, "own.gguf": "text", "vinv.toml": 'search.model = "own.gguf"'}
    with pytest.raises(VinvError, match=r"cannot load .*own\.gguf"):
        embedded(tmp_path / "repo", files)


def test_a_machine_is_timed_once(home, model_file):
    trials = []
    (home / ".vinv/compute.json").write_text("{cut sho")
    best = calibration.best_compute(model_file, lambda: trials.append(1))
    assert trials
    assert calibration.best_compute(home / "gone.gguf", pytest.fail) == best


def test_more_threads_must_earn_their_place():
    one, two, gpu = Compute(1), Compute(2), Compute(gpu=True)
    assert calibration.winner({one: 1.0, two: 0.95}) == one
    assert calibration.winner({one: 1.0, two: 0.6, gpu: 0.7}) == two
    assert calibration.winner({one: 1.0, two: 0.6, gpu: 0.1}) == gpu
