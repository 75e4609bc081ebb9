"""The one writer of `ledger.db`."""

import json
from typing import Final

import aiosqlite

from vinv.ledger.store import transaction
from vinv.messages.codec import from_json, to_json
from vinv.messages.finding import Finding
from vinv.messages.jobs import (
    Append,
    Commit,
    Failure,
    Job,
    JobActivity,
    JobState,
    JobView,
    SaveEpisode,
    Submit,
    kind_of,
)

CRASHES_TO_QUARANTINE = 3
JOBS_KEPT = 100
_PRUNED: Final = ("cancelled", None, None)
_UNFINISHED = "state IN ('queued', 'running')"


class LedgerWriter:
    def __init__(self, db: aiosqlite.Connection, host: str) -> None:
        self._db = db
        self._host = host

    async def submit(self, job: Submit) -> int:
        named = {"host": self._host, "actor": job.actor, "order": job.order}
        orphaned = f"{_UNFINISHED} AND host != :host AND actor = :actor"
        async with transaction(self._db):
            rows = await self._db.execute_fetchall(
                f"UPDATE jobs SET host = :host WHERE {orphaned} AND job_order = :order"
                " RETURNING id",
                named,
            ) or await self._db.execute_fetchall(
                "INSERT INTO jobs (host, actor, job_order) VALUES (:host, :actor, :order)"
                " RETURNING id",
                named,
            )
            ((job_id,),) = rows
            await self._db.execute(f"UPDATE jobs SET state = 'cancelled' WHERE {orphaned}", named)
            await self._db.execute(
                f"DELETE FROM jobs WHERE id <= ? AND NOT {_UNFINISHED}", (job_id - JOBS_KEPT,)
            )
        return int(job_id)

    async def cancel(self, job: int) -> None:
        await self._db.execute(
            f"UPDATE jobs SET state = 'cancelled' WHERE id = ? AND {_UNFINISHED}", (job,)
        )

    async def claim(self, actor: str) -> Job | None:
        """A job that is claimed while still running has lost its worker: that counts as a crash."""
        async with transaction(self._db):
            for row in await self._db.execute_fetchall(
                "SELECT id, epoch + 1, job_order, cursor, item, crashes + (state = 'running'),"
                f" quarantined FROM jobs WHERE host = ? AND actor = ? AND {_UNFINISHED}"
                " ORDER BY id",
                (self._host, actor),
            ):
                job_id, epoch, order, cursor, item, crashes, stored = row
                quarantined = json.loads(stored)
                if crashes >= CRASHES_TO_QUARANTINE:
                    if not item or item in quarantined:
                        await self._give_up(job_id, actor)
                        continue
                    quarantined, crashes = [*quarantined, item], 0
                await self._db.execute(
                    "UPDATE jobs SET state = 'running', epoch = ?, crashes = ?, quarantined = ?"
                    " WHERE id = ?",
                    (epoch, crashes, json.dumps(quarantined), job_id),
                )
                return Job(job_id, epoch, order, cursor, tuple(quarantined))
        return None

    async def commit(self, commit: Commit) -> bool:
        state = "failed" if commit.failure else "running" if commit.result is None else "done"
        async with transaction(self._db):
            accepted = await self._db.execute_fetchall(
                "UPDATE jobs SET state = :state, result = :result, failure = :failure,"
                " cursor = coalesce(:cursor, cursor),"
                " crashes = iif(:cursor IS NULL OR item = :item, crashes, 0),"
                " item = iif(:cursor IS NULL, item, :item)"
                " WHERE id = :job AND epoch = :epoch AND state = 'running' RETURNING id",
                {
                    "job": commit.job,
                    "epoch": commit.epoch,
                    "state": state,
                    "result": commit.result,
                    "failure": commit.failure and to_json(commit.failure),
                    "cursor": commit.cursor,
                    "item": commit.item,
                },
            )
            if accepted:
                await self._store_results(commit)
        return bool(accepted)

    async def append(self, entry: Append) -> None:
        await self._db.execute(
            "INSERT INTO journals (journal, document) VALUES (?, ?)",
            (entry.journal, entry.document),
        )
        if entry.keep is not None:
            await self._db.execute(
                "DELETE FROM journals WHERE id IN"
                " (SELECT id FROM journals WHERE journal = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                (entry.journal, entry.keep),
            )

    async def save_episode(self, save: SaveEpisode) -> None:
        async with transaction(self._db):
            await self._db.execute(
                "INSERT INTO episodes VALUES (?, ?)"
                " ON CONFLICT (id) DO UPDATE SET document = excluded.document",
                (save.episode.id, to_json(save.episode)),
            )
            await self._store_findings(save.findings)

    async def unfinished(self) -> list[JobActivity]:
        rows = await self._db.execute_fetchall(
            f"SELECT id, actor, job_order, state FROM jobs WHERE host = ? AND {_UNFINISHED}"
            " ORDER BY id",
            (self._host,),
        )
        return [JobActivity(job, actor, kind_of(order), state) for job, actor, order, state in rows]

    async def view(self, job: int, after_revision: int | None = None) -> JobView:
        jobs = await self._db.execute_fetchall(
            "SELECT state, result, failure FROM jobs WHERE id = ?", (job,)
        )
        state: JobState
        state, result, failure = next(iter(jobs), _PRUNED)
        changed = list(
            await self._db.execute_fetchall(
                "SELECT revision, document FROM findings WHERE revision > ? ORDER BY revision",
                (after_revision,),
            )
        )
        return JobView(
            id=job,
            state=state,
            revision=changed[-1][0] if changed else after_revision or 0,
            findings=tuple(from_json(document, Finding) for _, document in changed),
            result=result,
            failure=failure and from_json(failure, Failure),
        )

    async def _store_findings(self, findings: tuple[Finding, ...]) -> None:
        await self._db.executemany(
            "INSERT INTO findings SELECT ?, coalesce(max(revision), 0) + 1, ? FROM findings"
            " WHERE true ON CONFLICT (id)"
            " DO UPDATE SET revision = excluded.revision, document = excluded.document",
            [(finding.id, to_json(finding)) for finding in findings],
        )

    async def _store_results(self, commit: Commit) -> None:
        await self._store_findings(commit.findings)
        if commit.memory:
            await self._db.execute(
                "REPLACE INTO memories VALUES (?, ?)",
                (commit.memory.service, to_json(commit.memory)),
            )
        if commit.report:
            await self._db.execute(
                "REPLACE INTO latest_report VALUES (1, ?)", (to_json(commit.report),)
            )

    async def _give_up(self, job: int, actor: str) -> None:
        failure = Failure(
            f"vinv's {actor} crashed {CRASHES_TO_QUARANTINE} times at the same point.",
            f"This is a fault in vinv. Please report it with .vinv/logs/{actor}.log.",
        )
        await self._db.execute(
            "UPDATE jobs SET state = 'failed', failure = ? WHERE id = ?", (to_json(failure), job)
        )
