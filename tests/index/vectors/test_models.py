"""Getting a model, from a stand-in for Hugging Face, and doing without one."""

import hashlib
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio
import pytest

from tests.index.indexed import indexed
from tests.index.vectors.embedded import ANSWER, QUESTION, SHOP, vinv
from vinv.index.search import search
from vinv.index.vectors import models
from vinv.messages.errors import VinvError
from vinv.operations.index import build


@pytest.fixture
def hub(model_file, bare_home, monkeypatch):
    """Serves one GGUF file, and yields the paths that were asked for."""
    asked, model = [], model_file.read_bytes()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.body = model if self.path == "/acme/embed/resolve/main/q8.gguf" else b""
            self.send_response(200 if self.body else 404)
            self.send_header("ETag", f'"{hashlib.sha256(self.body).hexdigest()}"')
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("Content-Length", str(len(self.body)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        server.shutdown()


def test_only_vinv_index_downloads_and_only_once(tmp_path, hub):
    files = {"auth.py": SHOP["auth.py"], "vinv.toml": 'search.model = "acme/embed/q8.gguf"'}
    workspace = indexed(tmp_path / "repo", files)
    _, found = vinv(workspace.root, "search", QUESTION)
    assert (found["mode"], hub) == ("lexical", [])
    assert "`vinv index` to fetch it" in found["notes"][0]

    code, report = vinv(workspace.root, "index")
    assert (code, report["vectors"]) == (0, 2)
    assert search(workspace, QUESTION, 1).results[0].symbol == ANSWER

    hub.clear()
    assert vinv(workspace.root, "index")[1]["vectors"] == 2
    assert hub == []


def test_no_default_model_is_a_note_but_no_chosen_model_is_an_error(tmp_path, hub):
    root = indexed(tmp_path / "repo", SHOP).root
    code, report = vinv(root, "index")
    assert (code, report["symbols"], report["vectors"]) == (0, 4, 0)
    assert "keywords alone. Cannot download" in report["notes"][0]

    (root / "vinv.toml").write_text('search.model = "acme/embed/typo.gguf"')
    code, report = vinv(root, "index")
    assert code == 2
    assert "typo.gguf of acme/embed" in report["error"]


def test_without_the_extra_both_commands_say_how_to_get_it(tmp_path, bare_home, monkeypatch):
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    monkeypatch.setattr(models, "has_extra", models.has_extra.__wrapped__)
    workspace = indexed(tmp_path / "repo", SHOP)
    found = search(workspace, "resize a picture", 1)
    assert (found.mode, found.results[0].symbol) == ("lexical", "images.thumbnail")
    assert "--embed" in found.notes[0]
    assert "--embed" in anyio.run(build, workspace).notes[0]
    assert not list(bare_home.iterdir())


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("gone.gguf", "no model at gone.gguf"),
        ("models/gone.gguf", "no model at models/gone.gguf"),
        ("~/gone.gguf", "no model at ~/gone.gguf"),
        ("é" * 200, "no model at é"),
        ("empty", "config.json"),
        ("llama", "only BERT and RoBERTa"),
    ],
)
def test_a_model_that_cannot_be_had_is_explained(tmp_path, bare_home, name, problem):
    files = {
        "vinv.toml": f'search.model = "{name}"',
        "empty/README": "",
        "llama/config.json": json.dumps({"model_type": "llama"}),
    }
    with pytest.raises(VinvError, match=problem):
        models.fetch_model(indexed(tmp_path / "repo", files), pytest.fail)
