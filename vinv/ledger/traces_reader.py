"""Reading the trace store, as of one moment, while it is being written."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from vinv.ledger import store
from vinv.ledger.traces import (
    SCHEMA,
    SELECT_CAPTURES,
    CaptureRow,
    ChunkKind,
    Edge,
    FailureRow,
    ValueKind,
    packed,
)
from vinv.messages.tracing import SourceFile

_decode_file = msgspec.msgpack.Decoder(SourceFile).decode
_FAILURE = ", ".join(FailureRow._fields)


@contextmanager
def open_captures(path: Path) -> Iterator[list["StoredCapture"]]:
    """Every capture, newest first."""
    with store.reading(path, SCHEMA) as db:
        db.execute("BEGIN")
        try:
            yield [StoredCapture(db, CaptureRow(*row)) for row in db.execute(SELECT_CAPTURES)]
        except (zlib.error, msgspec.DecodeError) as error:  # SQLite cannot see inside a blob
            raise store.damaged(path, SCHEMA, error) from error


class StoredCapture:
    def __init__(self, db: sqlite3.Connection, row: CaptureRow) -> None:
        self._db = db
        self.row = row

    def files(self, mentioning: str = "") -> list[SourceFile]:
        """In the order that they were last loaded; at least those with a word in path or names."""
        rows = self._ask(
            "SELECT source FROM files WHERE capture = :capture AND instr(source, :word) "
            "ORDER BY rowid",
            word=mentioning.encode(errors="replace"),
        )
        return [_decode_file(source) for (source,) in rows]

    def saw(self, symbol: int) -> bool:
        """Whether it finished a call, or made one."""
        rows = self._ask(
            "SELECT 1 FROM edges WHERE capture = :capture AND :symbol IN (symbol, caller) LIMIT 1",
            symbol=symbol,
        )
        return rows.fetchone() is not None

    def type_names(self) -> dict[int, str]:
        return dict(self._ask("SELECT id, name FROM types WHERE capture = :capture"))

    def edges(self) -> list[Edge]:
        columns = ", ".join(Edge._fields)
        rows = self._ask(f"SELECT {columns} FROM edges WHERE capture = :capture")
        return list(map(Edge._make, rows))

    def edges_into(self, symbol: int) -> list[Edge]:
        rows = self._ask(
            f"SELECT {', '.join(Edge._fields)} FROM edges "
            "WHERE capture = :capture AND symbol = :symbol",
            symbol=symbol,
        )
        return list(map(Edge._make, rows))

    def value_kinds(self, symbol: int) -> list[ValueKind]:
        rows = self._ask(
            f"SELECT {', '.join(ValueKind._fields)} FROM value_kinds "
            "WHERE capture = :capture AND symbol = :symbol",
            symbol=symbol,
        )
        return list(map(ValueKind._make, rows))

    def lines(self) -> list[tuple[int, int, int, int]]:
        """Each line that ran: in how many failed and passed runs, and whether outside any."""
        return self._ask(
            "SELECT line, failed, passed, outside FROM lines WHERE capture = :capture ORDER BY line"
        ).fetchall()

    def triggers(self, symbol: int) -> list[tuple[str, int, int]]:
        """The names of runs that called `symbol`, with how many did and how many of them failed."""
        return self._ask(
            "SELECT n.name, t.runs, t.failed FROM triggers t "
            "JOIN run_names n ON n.capture = t.capture AND n.id = t.name "
            "WHERE t.capture = :capture AND symbol = :symbol",
            symbol=symbol,
        ).fetchall()

    def failed_runs(self, name: int) -> int | None:
        """None if nothing of that name ran."""
        rows = self._ask(
            "SELECT failed FROM run_names WHERE capture = :capture AND id = :name", name=name
        )
        return next((failed for (failed,) in rows), None)

    def failures(self, limit: int) -> list[FailureRow]:
        """The most frequent; among equals, an arbitrary but fixed sample."""
        return self._failures(
            "rowid IN (SELECT rowid FROM failures INDEXED BY failures_by_origin "
            "WHERE capture = :capture ORDER BY runs DESC, name_id LIMIT :limit) ORDER BY rowid",
            limit=limit,
        )

    def failures_by_origin(self, limit: int = -1) -> list[FailureRow]:
        """The first failure of each origin."""
        return self._failures(
            "rowid IN (SELECT min(rowid) FROM failures WHERE capture = :capture GROUP BY origin) "
            "ORDER BY rowid LIMIT :limit",
            limit=limit,
        )

    def failures_calling(self, symbol: int, limit: int) -> list[FailureRow]:
        return self._failures(
            "capture = :capture AND instr(symbols, :symbol) LIMIT :limit",
            symbol=packed(symbol),
            limit=limit,
        )

    def failures_since_passed(self, requests_too: bool) -> list[FailureRow]:
        """Failures whose test, script or route did not fail in the newest capture that ran it."""
        return self._failures(
            "rowid IN (SELECT rowid FROM failures INDEXED BY failures_by_origin "
            "WHERE capture = :capture AND 0 = ("
            "  SELECT n.failed FROM captures c CROSS JOIN run_names n"
            "  ON n.capture = c.key AND n.id = name_id"
            "  WHERE c.key > :capture ORDER BY c.key DESC LIMIT 1"
            ")) AND (status IS NULL OR :requests_too)",
            requests_too=requests_too,
        )

    def chunks_calling(self, symbol: int, raised: bool, limit: int) -> list[tuple[int, str]]:
        """The id and writer of the newest chunks that may hold such a call."""
        return self._ask(
            "SELECT id, writer FROM chunks WHERE capture = :capture AND kind = :kind "
            f"AND instr({'raised' if raised else 'symbols'}, :symbol) "
            "ORDER BY id DESC LIMIT :limit",
            kind=ChunkKind.CALLS,
            symbol=packed(symbol),
            limit=limit,
        ).fetchall()

    def chunks_of_run(
        self, kind: ChunkKind, writer: str, run: int, symbol: int | None = None
    ) -> list[int]:
        """The chunks that may hold part of a run, oldest first."""
        rows = self._ask(
            "SELECT id FROM chunks WHERE capture = :capture AND kind = :kind AND writer = :writer "
            "AND :run BETWEEN first_run AND last_run "
            "AND (:symbol IS NULL OR instr(symbols, :symbol)) ORDER BY id",
            kind=kind,
            writer=writer,
            run=run,
            symbol=None if symbol is None else packed(symbol),
        )
        return [chunk for (chunk,) in rows]

    def chunks_of_call(self, kind: ChunkKind, writer: str, call: int, near: int) -> list[int]:
        """The chunks that may hold a call or its events, those nearest to chunk `near` first."""
        rows = self._ask(
            "SELECT id FROM chunks WHERE capture = :capture AND kind = :kind AND writer = :writer "
            "AND :call BETWEEN first_call AND last_call ORDER BY abs(id - :near)",
            kind=kind,
            writer=writer,
            call=call,
            near=near,
        )
        return [chunk for (chunk,) in rows]

    def chunks(self, kind: ChunkKind) -> list[tuple[int, str]]:
        return self._ask(
            "SELECT id, writer FROM chunks WHERE capture = :capture AND kind = :kind ORDER BY id",
            kind=kind,
        ).fetchall()

    def chunk(self, chunk: int) -> bytes:
        data: bytes = self._ask("SELECT data FROM chunks WHERE id = :id", id=chunk).fetchone()[0]
        return data

    def _failures(self, where: str, **values: object) -> list[FailureRow]:
        rows = self._ask(f"SELECT {_FAILURE} FROM failures WHERE {where}", **values)
        return list(map(FailureRow._make, rows))

    def _ask(self, query: str, **values: object) -> sqlite3.Cursor:
        return self._db.execute(query, {"capture": self.row.key, **values})
