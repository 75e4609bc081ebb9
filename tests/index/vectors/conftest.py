import shutil

import pytest

from vinv.index.vectors.models import MODEL_VARIABLE, fetch_model, find_model
from vinv.workspace.layout import Workspace


@pytest.fixture(scope="session")
def model_file(request):
    """The real default model, downloaded and converted once and kept in pytest's cache."""
    kept = request.config.cache.mkdir("vinv-home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(kept))
        patch.delenv(MODEL_VARIABLE)
        fetch_model(Workspace(kept), lambda *_: None)
        return find_model(Workspace(kept)).file


@pytest.fixture
def bare_home(tmp_path, monkeypatch):
    """A user who has never fetched a model."""
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv(MODEL_VARIABLE)
    return home


@pytest.fixture
def home(model_file, bare_home, monkeypatch):
    """A user who has the default model."""
    # At low priority, a test that embeds in this process would starve on a loaded machine.
    monkeypatch.setattr("vinv.index.vectors.encoder.BACKGROUND_NICENESS", 0)
    shutil.copytree(model_file.parents[2], bare_home / ".vinv")
    return bare_home
