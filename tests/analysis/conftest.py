import shutil

import pytest

from tests.analysis.support import PYTEST, SHOP, capture, project
from vinv.workspace.layout import Workspace


@pytest.fixture(scope="session")
def traced_shop(tmp_path_factory):
    workspace = project(tmp_path_factory.mktemp("shop"), SHOP)
    capture(workspace, *PYTEST)
    return workspace


@pytest.fixture
def shop(traced_shop, tmp_path):
    """A project with one capture of its tests, two of which fail."""
    return Workspace(shutil.copytree(traced_shop.root, tmp_path.resolve() / "shop"))
