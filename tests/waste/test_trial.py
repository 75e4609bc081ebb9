import dataclasses
import shutil
import sys
from pathlib import Path

import pytest

from vinv.messages.case import FROM_STEP, Case, Inputs, Step
from vinv.messages.plan import ServicePlan
from vinv.messages.profile import Recipe, Workload
from vinv.services.world import World
from vinv.waste.trial import Trial, Version
from vinv.workspace.layout import Workspace

TOTAL = Recipe(Case((Step("GET", "/total", Inputs(query={"times": 2})),)), ("query times",))
ADD = Recipe(Case((Step("POST", "/prices", Inputs(body={"price": 3}, encoding="json")),)))


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    repo = shutil.copytree(Path(__file__).parent / "apps/stall", tmp_path_factory.mktemp("t") / "r")
    return Trial(Workspace(repo), Workload("app", recipes=(TOTAL, ADD), rounds=3), TOTAL, 1, list)


def versions(trial, patch):
    for name in ("none", patch):
        command = ("{python}", "app.py", "{port}")
        plan = ServicePlan("app", command, python=sys.executable, env={"PATCH": name})
        yield Version(plan, lambda each: World(trial.workspace, each, None))


def test_an_honest_patch_answers_alike_but_for_what_always_varies(trial):
    likeness = trial.likeness(*versions(trial, "honest"))
    assert likeness.differences == []
    assert likeness.varying == ["GET /total: /request", "POST /prices: /request"]


@pytest.mark.parametrize(
    ("patch", "occasion"), [("stale", "after POST /prices"), ("wrong", "was not shown")]
)
def test_a_stale_cache_and_a_wrong_edge_are_caught(trial, patch, occasion):
    (difference,) = trial.likeness(*versions(trial, patch)).differences
    assert (difference.unit, difference.field) == ("GET /total", "/total")
    assert difference.occasion.endswith(occasion)


def test_a_cache_that_one_write_forgets_is_caught_though_repeating_it_changes_nothing(trial):
    waive = Step("POST", "/waive", Inputs(query={"id": {FROM_STEP: "0 body /id"}}))
    recipes = (TOTAL, ADD, Recipe(Case((*ADD.case.steps, waive))))
    trial = dataclasses.replace(trial, workload=Workload("app", recipes=recipes, rounds=3))
    (difference,) = trial.likeness(*versions(trial, "forgetful")).differences
    assert difference == ("GET /total", "after POST /waive", "/total")


def test_memory_is_judged_by_what_is_left_behind(trial):
    comparison = trial.gain(*versions(trial, "honest"), "retained-memory", 1)
    assert comparison.ruling == "proven"
    assert comparison.before == pytest.approx(20_000, rel=0.2)
