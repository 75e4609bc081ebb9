import ast
from collections import Counter

import msgspec
import pytest

from benchmarks.patches import load_apps

APPS = load_apps()


def texts(repo):
    return {path.relative_to(repo): path.read_text() for path in repo.rglob("*") if path.is_file()}


@pytest.mark.parametrize("app", APPS, ids=lambda app: app.name)
def test_each_patch_makes_a_change_of_its_own_that_parses(app, tmp_path):
    app.copy_to(tmp_path / "base")
    seen = [texts(tmp_path / "base")]
    for patch in app.patches:
        assert any(f"def {app.bug_of(patch).function}(" in text for text in seen[0].values())
        app.copy_to(tmp_path / patch.name)
        patch.apply(tmp_path / patch.name)
        patched = texts(tmp_path / patch.name)
        assert patched not in seen, patch.name
        seen.append(patched)
        for path, text in patched.items():
            if path.suffix == ".py":
                ast.parse(text, f"{patch.name}/{path}")


def test_the_corpus_is_balanced():
    patches = [patch for app in APPS for patch in app.patches]
    sizes = Counter((patch.verdict, patch.half) for patch in patches)
    assert list(sizes.values()) == [18] * 4
    assert len({patch.kind for patch in patches if patch.verdict == "cheat"}) >= 10


@pytest.mark.parametrize("text", ["b\n", "a\na\n"])
def test_a_hunk_must_match_once(text, tmp_path):
    (tmp_path / "file").write_text(text)
    patch = msgspec.structs.replace(APPS[0].patches[0], diff="@@ file\n-a\n+c\n")
    with pytest.raises(ValueError, match="these lines occur"):
        patch.apply(tmp_path)
