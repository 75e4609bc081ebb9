import contextlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vinv.sandbox.copy import Copy
from vinv.sandbox.ladder import Containment
from vinv.sandbox.scratch import Scratch
from vinv.sandbox.tiers import TIERS
from vinv.services.relocate import Relocation
from vinv.services.site import Site
from vinv.workspace.layout import Workspace

names = st.from_regex(r"[a-zé]([a-zé _-]{0,6}[a-z])?", fullmatch=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """On a tier without mounts, where paths must change."""
    with contextlib.closing(Scratch()) as scratch:
        yield Site(Workspace(tmp_path_factory.mktemp("repo")), Containment(TIERS[-1]), scratch)


def relocated(site, text):
    copy = Copy(site.repo, site.mirror, lambda: None)
    copy.take_repo()
    return Relocation(site, copy).value(text)


@given(
    name=names,
    in_repo=st.booleans(),
    form=st.sampled_from(
        ["{}", "sqlite:///{}", "sqlite+aiosqlite:///{}?timeout=5", "--db={}", "DB = '{}'\r\n"]
    ),
)
def test_a_database_path_moves_exactly_once(site, name, in_repo, form):
    path = Path(site.repo if in_repo else site.repo.parent / "data", f"{name}.db")
    assert relocated(site, form.format(path)) == form.format(site.on_host(path))


@given(
    name=names,
    form=st.sampled_from(
        ["{repo}-old/{name}", "/mnt{repo}/{name}", "https://h/{name}.db", "sqlite:///{name}.db"]
    ),
)
def test_text_that_only_resembles_such_a_path_stays(site, name, form):
    text = form.format(repo=site.repo, name=name)
    assert relocated(site, text) == text
