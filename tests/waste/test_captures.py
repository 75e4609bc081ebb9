import sys
from pathlib import Path

import pytest

from tests.cli.project import Project
from vinv.waste.advising import advice_from_captures
from vinv.workspace.layout import Workspace


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    project = Project("batch", tmp_path_factory.mktemp("batch"), Path(__file__).parent / "apps")
    project.vinv("trace", "--", sys.executable, "job.py")
    return project, *project.json("profile")


def symbols(report, kind):
    return {finding["symbol"] for finding in report["findings"] if finding["kind"] == kind}


def test_a_repo_with_no_service_is_advised_from_its_capture(traced):
    _, code, report = traced
    assert (code, report["services"]) == (0, [])
    assert all(finding["advice"]["capture"] for finding in report["findings"])
    assert "job.digest" in symbols(report, "hotspot")


def test_only_what_repeats_within_one_call_is_a_repeated_query(traced):
    assert symbols(traced[2], "repeated-query") == {"job.owner"}


def test_only_what_repeats_its_arguments_is_a_cache_candidate(traced):
    assert symbols(traced[2], "cache-candidate") == {"job.rate"}


def test_work_that_is_awaited_does_not_block(traced):
    assert symbols(traced[2], "blocking-call") == {"job.read_meter"}


def test_a_capture_of_older_code_gives_no_advice(traced):
    project = traced[0]
    project.edit("job.py", "import time", "import time  # edited")
    assert advice_from_captures(Workspace(project.root), list).findings == []
