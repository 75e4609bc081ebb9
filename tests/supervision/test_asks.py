from contextlib import asynccontextmanager

import anyio
import pytest

from tests.supervision.support import Stage, running, until
from vinv.supervision.errors import ActorDown, AskTimedOut, Refused
from vinv.supervision.policy import Policy
from vinv.supervision.supervisor import Supervisor

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def one_actor(**options):
    stage = Stage()
    async with running(Supervisor("top", stage.router, Policy(), [stage.child("a", **options)])):
        yield stage


async def test_a_full_mailbox_holds_senders_back_and_loses_nothing():
    async with one_actor(mailbox=2) as stage, anyio.create_task_group() as tasks:
        tasks.start_soon(stage.ask, "a", "wait")
        await until(lambda: stage.handled)
        for number in range(5):
            tasks.start_soon(stage.ask, "a", str(number))
            await anyio.sleep(0.005)
        await anyio.wait_all_tasks_blocked()
        assert stage.status("a").mailbox == 2
        stage.release.set()
    assert sorted(stage.handled) == ["0", "1", "2", "3", "4", "wait"]


async def test_an_ask_past_its_deadline_fails_and_is_not_delivered_late():
    async with one_actor() as stage, anyio.create_task_group() as tasks:
        tasks.start_soon(stage.ask, "a", "wait")
        await until(lambda: stage.handled)
        with pytest.raises(AskTimedOut):
            await stage.ask("a", "late", within_s=0.01)
        stage.release.set()
        await stage.ask("a", "next")
    assert stage.handled == ["wait", "next"]


async def test_a_dying_actor_fails_every_pending_ask():
    async def doomed():
        with pytest.raises(ActorDown, match="struck"):
            await stage.ask("a", "wait")

    async with one_actor(mailbox=1) as stage, anyio.create_task_group() as tasks:
        for _ in range(4):
            tasks.start_soon(doomed)
        await anyio.wait_all_tasks_blocked()
        stage.router.cells["a"].kill("struck")


async def test_refusals_and_foreign_messages_do_not_end_the_actor():
    async with one_actor() as stage:
        with pytest.raises(Refused) as refusal:
            await stage.ask("a", "refuse")
        assert refusal.value.args == ("no", "try later")
        with pytest.raises(Refused, match="Not a message"):
            await stage.asker.tell("a", {"type": "Other"})
        assert stage.status("a").restarts == 0
