"""What earlier versions stored still opens.

Each archive in `stored/` is the `.vinv/` that `vinv run --once` and `vinv search share` left in the
app `sharing`, without its logs and caches. Neither the archives nor that app may be edited.
"""

import tarfile
from pathlib import Path

import pytest

from tests.cli.project import Project, open_sites

ARCHIVES = sorted((Path(__file__).parent / "stored").glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name.partition(".")[0])
def project(request, tmp_path):
    project = Project("sharing", tmp_path)
    with tarfile.open(request.param) as archive:
        archive.extractall(project.root, filter="data")
    return project


def test_findings_traces_the_index_and_the_bank_are_all_there(project):
    _, report = project.json("findings")
    assert open_sites(report) == [("app.py", 7, "ZeroDivisionError")]

    suspects = project.json("runtime", "rank-suspects")[1]["suspects"]
    assert suspects[0]["symbol"] == "app.share_of"
    assert "share_of" in project.vinv("search", "share_of").stdout
    assert project.vinv("replay", report["findings"][0]["id"]).returncode == 1

    project.edit("app.py", '"each"', '"share"')
    code, regressions = project.json("regress")
    assert (code, {diff["kind"] for diff in regressions["diffs"]}) == (1, {"contract"})
