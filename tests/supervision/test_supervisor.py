from itertools import pairwise

import anyio
import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st
from trio.testing import MockClock

from tests.supervision.support import Stage, running, until
from vinv.supervision.errors import ActorDown, GaveUp
from vinv.supervision.policy import Backoff, Intensity, Policy, Restart, Strategy
from vinv.supervision.router import Cell
from vinv.supervision.supervisor import ChildSpec, Supervisor

pytestmark = pytest.mark.anyio


async def end(stage, name, how="crash"):
    with pytest.raises(ActorDown):
        await stage.ask(name, how)


async def test_starts_in_order_and_stops_in_reverse_through_nesting():
    stage = Stage()
    inner = Supervisor("inner", stage.router, Policy(), [stage.child("b"), stage.child("c")])
    children = [stage.child("a"), inner.as_child(), stage.child("d")]
    async with running(Supervisor("top", stage.router, Policy(), children)):
        assert [status.name for status in stage.router.statuses()] == ["b", "c", "a", "d"]
    assert stage.events == ["+a", "+b", "+c", "+d", "-d", "-c", "-b", "-a"]
    assert {(status.state, status.pid) for status in stage.router.statuses()} == {("stopped", None)}


async def test_a_child_on_demand_starts_at_its_first_message_and_is_then_kept_up():
    stage = Stage()
    children = [stage.child("a", on_demand=True), stage.child("b")]
    async with running(Supervisor("top", stage.router, Policy(), children)):
        assert (stage.events, stage.status("a").state) == (["+b"], "idle")
        assert await stage.ask("a", "echo") == "echo"
        await end(stage, "a")
        await until(lambda: stage.events == ["+b", "+a", "-a", "+a"])


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        (Strategy.ONE_FOR_ONE, ["-b", "+b"]),
        (Strategy.REST_FOR_ONE, ["-b", "-d", "-c", "+b", "+c"]),
    ],
)
async def test_strategy_decides_who_restarts(strategy, expected):
    stage = Stage()
    children = [*map(stage.child, "abc"), stage.child("d", Restart.TEMPORARY)]
    async with running(Supervisor("top", stage.router, Policy(strategy), children)):
        stage.events.clear()
        await end(stage, "b")
        assert [await stage.ask(name, "echo") for name in "abc"] == ["echo"] * 3
        assert stage.events == expected
        assert stage.status("b").restarts == 1


@pytest.mark.parametrize(
    ("restart", "how", "state"),
    [
        (Restart.PERMANENT, "crash", "running"),
        (Restart.PERMANENT, "finish", "running"),
        (Restart.TRANSIENT, "crash", "running"),
        (Restart.TRANSIENT, "finish", "stopped"),
        (Restart.TEMPORARY, "crash", "degraded"),
        (Restart.TEMPORARY, "finish", "stopped"),
    ],
)
async def test_restart_type_decides_whether_a_child_returns(restart, how, state):
    stage = Stage()
    async with running(Supervisor("top", stage.router, Policy(), [stage.child("a", restart)])):
        await end(stage, "a", how)
        await stage.router.cells["a"].wait_while("restarting", "starting")
        assert stage.status("a").state == state
        assert stage.status("a").last_exit == {"crash": "RuntimeError: as told"}.get(
            how, "finished"
        )


async def test_a_child_that_cannot_start_backs_off_then_the_supervisor_gives_up():
    stage, attempts = Stage(), []

    async def never_ready(cell):
        attempts.append(anyio.current_time())
        raise OSError("no")

    policy = Policy(intensity=Intensity(4, 60), backoff=Backoff(0.01, 0.03))
    children = [stage.child("a"), ChildSpec("b", never_ready), stage.child("c")]
    with pytest.raises(GaveUp, match="b kept ending: OSError: no"):
        await Supervisor("top", stage.router, policy, children).run(Cell("root"))
    waits = [later - earlier for earlier, later in pairwise(attempts)]
    assert all(
        wait > least - 1e-3 for wait, least in zip(waits, [0, 0.01, 0.02, 0.03], strict=True)
    )
    assert stage.events == ["+a", "-a"]


async def test_a_child_that_cannot_start_is_given_up_however_slowly_it_fails():
    stage, attempts = Stage(), []

    async def ready_once(cell):
        attempts.append(cell.restarts)
        if len(attempts) == 3:
            cell.become("running")
        await anyio.sleep(0.01)
        raise OSError("no")

    policy = Policy(intensity=Intensity(10, period_s=0.001, failed_starts=2))
    with pytest.raises(GaveUp, match="a kept ending"):
        await Supervisor("top", stage.router, policy, [ChildSpec("a", ready_once)]).run(Cell("/"))
    assert len(attempts) == 6


async def test_a_sibling_that_is_stopping_does_not_wait_for_a_child_that_was_given_up():
    stage = Stage()

    async def takes_leave(cell):
        cell.become("running")
        try:
            await anyio.sleep_forever()
        finally:
            with anyio.CancelScope(shield=True), pytest.raises(ActorDown, match="a is degraded"):
                await stage.router.deliver("a", b"", 5)
            stage.events.append("left")

    children = [stage.child("a"), ChildSpec("b", takes_leave)]
    inner = Supervisor("inner", stage.router, Policy(intensity=Intensity(0)), children)
    top = Supervisor("top", stage.router, Policy(), [inner.as_child(Restart.TRANSIENT)])
    async with running(top):
        await end(stage, "a")
        await stage.router.cells["inner"].wait_while("running", "restarting")
    assert stage.events[-1] == "left"


async def test_a_child_that_never_gets_ready_is_killed():
    stage = Stage()
    child = ChildSpec("a", lambda cell: anyio.sleep_forever(), start_s=0.01)
    supervisor = Supervisor("top", stage.router, Policy(intensity=Intensity(1)), [child])
    with pytest.raises(GaveUp, match="not ready within"):
        await supervisor.run(Cell("root"))


async def test_old_restarts_are_forgiven():
    stage = Stage()
    policy = Policy(intensity=Intensity(1, period_s=0.02))
    async with running(Supervisor("top", stage.router, policy, [stage.child("a")])):
        for _ in range(3):
            await end(stage, "a")
            await stage.ask("a", "echo")
            await anyio.sleep(0.03)
        assert stage.status("a").restarts == 3


@pytest.mark.parametrize(
    ("restart", "state"), [(Restart.TRANSIENT, "degraded"), (Restart.PERMANENT, "running")]
)
async def test_an_exhausted_subtree_is_degraded_or_restarted_by_its_parent(restart, state):
    stage = Stage()
    inner = Supervisor("inner", stage.router, Policy(intensity=Intensity(0)), [stage.child("b")])
    children = [inner.as_child(restart), stage.child("a")]
    async with running(Supervisor("top", stage.router, Policy(), children)):
        await end(stage, "b")
        await until(lambda: stage.status("b").state == stage.status("inner").state == state)
        assert await stage.ask("a", "echo") == "echo"
        assert stage.status("a").restarts == 0


async def test_subtrees_come_and_go_while_it_runs():
    stage = Stage()
    top = Supervisor("top", stage.router, Policy())
    async with running(top):
        for _ in range(2):
            top.add(Supervisor("inner", stage.router, Policy(), [stage.child("a")]).as_child())
            assert await stage.ask("a", "echo") == "echo"
            await top.remove("inner")
            await end(stage, "a", "echo")
    assert stage.events == ["+a", "-a", "+a", "-a"]


@given(
    strategy=st.sampled_from(Strategy),
    restarts=st.lists(st.sampled_from(Restart), min_size=1, max_size=5),
    blows=st.lists(st.tuples(st.integers(0, 4), st.sampled_from([0, 0.0005, 0.001, 1, 40]))),
)
def test_under_any_kills_lives_never_overlap_and_permanent_children_return(
    strategy, restarts, blows
):
    async def scenario():
        stage = Stage()
        children = [stage.child(str(index), kind) for index, kind in enumerate(restarts)]
        policy = Policy(strategy, Intensity(len(blows)))
        async with running(Supervisor("top", stage.router, policy, children)):
            for victim, pause in blows:
                stage.router.cells[str(victim % len(children))].kill("struck")
                await anyio.sleep(pause)
            await anyio.sleep(100)
            for child in children:
                if child.restart is not Restart.TEMPORARY:
                    assert await stage.ask(child.name, "echo") == "echo"
        for child in children:
            own = [event[0] for event in stage.events if event[1:] == child.name]
            assert own == ["+", "-"] * (len(own) // 2)
            assert child.restart is not Restart.TEMPORARY or len(own) == 2

    trio.run(scenario, clock=MockClock(autojump_threshold=0))


@given(st.integers(0, 10_000))
def test_backoff_never_shrinks_and_is_capped(count):
    assert Backoff().delay(count) <= Backoff().delay(count + 1) <= Backoff().longest_s


async def test_restarts_on_request_never_make_a_supervisor_give_up():
    stage = Stage()
    policy = Policy(intensity=Intensity(1, 60))
    async with running(Supervisor("/", stage.router, policy, [stage.child("a")])):
        for restarts in range(1, 4):
            stage.router.cells["a"].renew()
            await until(lambda wanted=restarts: stage.events.count("+a") == wanted + 1)
            assert await stage.ask("a", "hello") == "hello"
        assert (stage.status("a").restarts, stage.status("a").last_exit) == (
            3,
            "restarted on request",
        )


async def test_a_restart_on_request_revives_a_subtree_that_was_given_up():
    stage = Stage()
    children = [stage.child("a"), stage.child("b")]
    subtree = Supervisor("/sub", stage.router, Policy(intensity=Intensity(0, 60)), children)
    root = Supervisor("/", stage.router, Policy(), [subtree.as_child(Restart.TRANSIENT)])
    async with running(root):
        stage.router.cells["a"].kill("as told")
        await until(lambda: stage.status("/sub").state == "degraded")
        stage.router.cells["a"].renew()
        assert await stage.ask("a", "hello") == "hello"
        assert await stage.ask("b", "hello") == "hello"
