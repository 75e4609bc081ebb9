"""The Concurrency and Fault oracles on a real service."""

import random
import sys

import pytest

from tests.campaign.hazards import copy_of, line_of
from vinv.campaign.confirming import Confirmer
from vinv.campaign.lab import Lab
from vinv.campaign.oracles.concurrency import Concurrency
from vinv.campaign.oracles.fault import Fault
from vinv.campaign.oracles.seam import Ground, Turn
from vinv.campaign.races.request_scenes import RequestScene
from vinv.campaign.races.search import Race, Switch
from vinv.campaign.races.venues import in_service
from vinv.messages import codec
from vinv.messages.bank import Bank, BankedCase, Baseline
from vinv.messages.campaign import Arm
from vinv.messages.case import Case, Step
from vinv.messages.login import LoginPlan
from vinv.messages.plan import ServicePlan
from vinv.messages.settings import Settings
from vinv.services.world import World
from vinv.workspace.layout import Workspace


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    workspace = Workspace(copy_of("tellers", tmp_path_factory.mktemp("steered")))
    command = ("{python}", "-m", "uvicorn", "app:app", "--port", "{port}")
    plan = ServicePlan(name="api", command=command, python=sys.executable)
    with World(workspace, plan, workspace.spools / "capture") as started:
        started.start()
        yield workspace, started


def ground_with(world, bank):
    workspace, started = world
    lab = Lab(workspace, Settings())
    return Ground(workspace, Settings(), lab, ["api"], lambda _: started, lambda _: bank)


def race(world, *paths):
    cases = (BankedCase(Case((Step("POST", path),)), (Baseline(200, True),)) for path in paths)
    oracle = Concurrency(ground_with(world, Bank(tuple(cases))))
    haul = oracle.pull(Arm("concurrency", "parallel-requests", "api"), Turn(0, 600.0))
    assert haul.exhausted
    assert not haul.unchecked
    return oracle, haul


def scene_of(one, other):
    return RequestScene(Case(()), (Step("POST", one), Step("POST", other)))


def test_a_lost_update_between_threads_replays_ten_times_out_of_ten(world):
    oracle, haul = race(world, "/faulty/count")
    (found,) = haul.findings
    assert (found.kind, found.cause) == ("concurrency-divergence", "a lost update")
    assert found.line == line_of("tellers/app.py", 'counts["faulty"] = seen + 1')
    assert oracle.check(found.probe).finding.id == found.id
    scene = codec.from_json(found.probe.options["scene"], RequestScene)
    switch = codec.from_json(found.probe.options["switch"], Switch)
    with in_service(world[1], LoginPlan(), 60.0) as venue:
        replays = [venue.arena(scene).forced(switch, patient=True) for _ in range(10)]
    assert [each.after["count in a third POST /faulty/count"] for each in replays] == ["2"] * 10


def test_a_task_is_held_at_an_await(world):
    (found,) = race(world, "/faulty/async")[1].findings
    assert found.line == line_of("tellers/app.py", "await asyncio.sleep(0)")


def test_the_last_seat_is_sold_twice(world):
    (found,) = race(world, "/faulty/seat")[1].findings
    assert found.cause == "a duplicate"
    assert "the second is refused (409)" in found.summary
    assert codec.from_json(found.probe.options["scene"], RequestScene).reads == ()


def test_two_handlers_that_take_locks_in_opposite_orders_deadlock(world):
    with in_service(world[1], LoginPlan(), 0.5) as venue:
        left_and_right = Race(venue.arena(scene_of("/faulty/left", "/faulty/right")), venue.source)
        line = line_of("tellers/app.py", 'side = "left"')
        switch = next(s for s in left_and_right.switches(random.Random(0)) if s.point.line == line)
        assert left_and_right.attempt(switch, patient=True).kind == "concurrency-hang"


@pytest.mark.parametrize("path", ["/sound/count", "/sound/async", "/sound/optimistic"])
def test_a_correct_handler_passes_every_switch(world, path):
    haul = race(world, path)[1]
    assert haul.probes > 2  # more than the serial runs
    assert not haul.findings


def test_a_handler_that_trips_over_a_failed_call_is_found_and_its_twin_is_not(world):
    warm_up = Step("POST", "/sound/count")
    cases = (Case((warm_up, Step("GET", f"/{side}/rate"))) for side in ("faulty", "sound"))
    oracle = Fault(ground_with(world, Bank(outbound=tuple(cases))))
    haul = oracle.pull(Arm("fault", "failing-dependency", "api"), Turn(0, 600.0))
    (suspect,) = haul.suspects
    found = Confirmer().confirm(oracle, suspect, ())
    assert (found.kind, found.exception) == ("fault-crash", "AttributeError")
    assert found.line == line_of("tellers/app.py", '{"rate": answer.status}')
    assert warm_up.path not in found.reproduce
