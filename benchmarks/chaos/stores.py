"""What the stores hold at one moment, and what must be true of it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from vinv.analysis.chunks import unpack_calls
from vinv.index.vectors.models import has_extra
from vinv.ledger import traces
from vinv.ledger.index import read_index
from vinv.ledger.ledger_reader import read_findings, read_memory
from vinv.ledger.store import reading
from vinv.ledger.vectors import read_vectors
from vinv.messages.codec import to_json
from vinv.workspace.layout import Workspace

SERVICES = ("stock", "quotes")


@dataclass(frozen=True)
class Committed:
    """Each field counts rows by what they say, so that a doubled row counts 2."""

    findings: Counter
    cases: Counter
    symbols: Counter
    vectors: Counter
    spans: Counter  # by capture

    @classmethod
    def read(cls, workspace: Workspace) -> "Committed":
        with read_index(workspace) as index:
            symbols = Counter((symbol.file, symbol.name) for symbol in index.symbols())
        with reading(workspace.traces_db, traces.SCHEMA) as db:
            spans = Counter(dict(db.execute("SELECT id, calls FROM captures")))
        banks = [read_memory(workspace, service).bank for service in SERVICES]
        return cls(
            Counter((f.kind, f.file, f.exception) for f in read_findings(workspace)),
            Counter((to_json(each.case), each.batch) for bank in banks for each in bank.cases),
            symbols,
            Counter(vector_hashes(workspace)),
            spans,
        )

    def faults_since(self, earlier: "Committed") -> Iterator[str]:
        for name, rows in vars(self).items():
            if lost := getattr(earlier, name) - rows:
                yield f"{name} were lost: {list(lost)[:2]}"
            if name != "spans" and (doubled := [row for row, times in rows.items() if times > 1]):
                yield f"{name} were doubled: {doubled[:2]}"


def vector_hashes(workspace: Workspace) -> set[str]:
    if not (has_extra() and workspace.vectors_db.exists()):
        return set()
    with read_vectors(workspace) as vectors:
        return vectors.hashes()


def whole_index(workspace: Workspace) -> tuple[Counter, Counter, int, set[str]]:
    """Without the row ids, which depend on the order of writing."""
    with read_index(workspace) as index:
        symbols = {symbol.id: replace(symbol, id=0) for symbol in index.symbols()}
        edges = Counter((symbols[e.source], symbols[e.target], e.kind) for e in index.edges())
        matches = len(index.matching(["weigh"], (1, 1, 1, 1), limit=10_000))
    return Counter(symbols.values()), edges, matches, vector_hashes(workspace)


def span_faults(workspace: Workspace) -> Iterator[str]:
    """The spans themselves must agree with the totals that were added up as they came."""
    chunks = "SELECT writer, data FROM chunks WHERE capture = ? AND kind = ?"
    summed = "SELECT coalesce(sum(calls), 0) FROM edges WHERE capture = ?"
    with reading(workspace.traces_db, traces.SCHEMA) as db:
        for key, name, total in db.execute("SELECT key, id, calls FROM captures").fetchall():
            spans = [
                (writer, call)
                for writer, data in db.execute(chunks, (key, traces.ChunkKind.CALLS))
                for call in unpack_calls(data)["id"].tolist()
            ]
            counts = (total, db.execute(summed, (key,)).fetchone()[0], len(spans), len(set(spans)))
            if len(set(counts)) > 1:
                yield f"capture {name}: counted, summed, stored and distinct spans are {counts}"
