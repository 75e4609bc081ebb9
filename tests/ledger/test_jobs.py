import pytest

from vinv.ledger.ledger_reader import read_findings
from vinv.ledger.ledger_schema import LEDGER
from vinv.ledger.ledger_writer import LedgerWriter
from vinv.ledger.store import writing
from vinv.messages.case import Case, Inputs, Step
from vinv.messages.finding import Finding
from vinv.messages.jobs import Commit, Submit
from vinv.workspace.layout import Workspace

pytestmark = pytest.mark.anyio
HOSTILE = Inputs(body={"text": "\ud800\0", "number": 10**30}, encoding="json")
FINDING = Finding("abc123", "server-error", "POST /", "", case=Case((Step("POST", "/", HOSTILE),)))


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.create_state()
    return workspace


@pytest.fixture
async def db(workspace):
    async with writing(workspace.ledger_db, LEDGER) as db:
        yield db


@pytest.fixture
async def ledger(db):
    ledger = LedgerWriter(db, "host")
    await ledger.submit(Submit("worker", b"order"))
    return ledger


async def test_a_job_resumes_from_its_cursor_and_the_old_worker_is_shut_out(ledger, workspace):
    first = await ledger.claim("worker")
    assert await ledger.commit(Commit(first.id, first.epoch, b"half", findings=(FINDING,)))
    second = await ledger.claim("worker")
    assert (second.id, second.cursor) == (first.id, b"half")

    late = Finding("late00", "hang", "GET /", "")
    assert not await ledger.commit(Commit(first.id, first.epoch, b"stale", findings=(late,)))
    assert await ledger.commit(Commit(second.id, second.epoch, findings=(FINDING,), result=b"1"))
    assert read_findings(workspace) == [FINDING]
    assert (await ledger.view(first.id)).state == "done"
    assert await ledger.claim("worker") is None


async def test_three_crashes_at_one_item_quarantine_it_and_three_more_fail_the_job(ledger):
    quarantined = []
    while job := await ledger.claim("worker"):
        quarantined.append(job.quarantined)
        await ledger.commit(Commit(job.id, job.epoch, b"cursor", item="poison"))
    assert quarantined == [()] * 3 + [("poison",)] * 3
    assert "crashed 3 times" in (await ledger.view(1)).failure.problem


async def test_crashes_at_different_items_are_not_added_up(ledger):
    for item in "abcdefg":
        job = await ledger.claim("worker")
        assert job.quarantined == ()
        await ledger.commit(Commit(job.id, job.epoch, b"cursor", item=item))


async def test_a_new_host_resumes_a_dead_ones_job_only_for_the_same_order(ledger, db):
    job = await ledger.claim("worker")
    await ledger.commit(Commit(job.id, job.epoch, b"half"))

    second = LedgerWriter(db, "second host")
    assert await second.claim("worker") is None
    assert await second.submit(Submit("worker", b"order")) == job.id
    assert (await second.claim("worker")).cursor == b"half"

    third = LedgerWriter(db, "third host")
    assert await third.submit(Submit("worker", b"another order")) != job.id
    assert (await third.view(job.id)).state == "cancelled"


async def test_a_cancelled_job_takes_no_more_results(ledger):
    job = await ledger.claim("worker")
    await ledger.cancel(job.id)
    assert not await ledger.commit(Commit(job.id, job.epoch, result=b"1"))
