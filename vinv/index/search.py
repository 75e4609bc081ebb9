"""Answering a query from the index as it stands."""

from pathlib import Path

from vinv.index.facts import Observed, observed
from vinv.index.outline import as_text
from vinv.index.ranking import Ranked, rank
from vinv.index.words import query_terms, split
from vinv.ledger.index import read_index
from vinv.messages.errors import VinvError
from vinv.messages.index import Hit, SearchResults
from vinv.workspace.layout import Workspace

MAX_QUERY = 2000
MAX_RESULTS = 100
DEFINITION_LINES = 30
MODULE_LINES = 8
MAX_LINE = 200


def check_query(query: str, top_k: int) -> None:
    if not query.strip() or len(query) > MAX_QUERY:
        raise VinvError(
            f"A query takes 1 to {MAX_QUERY:,} characters.",
            "Give a name, or say in a few words what the code does.",
        )
    if not 1 <= top_k <= MAX_RESULTS:
        raise VinvError(f"{top_k} results were asked for.", f"Ask for 1 to {MAX_RESULTS}.")


def search(workspace: Workspace, query: str, top_k: int) -> SearchResults:
    with read_index(workspace) as index:
        ranking, epoch = rank(workspace, index, query, top_k), index.epoch
    with observed(workspace) as runtime:
        hits = tuple(_hit(workspace.root, each, query, runtime) for each in ranking.ranked)
        return SearchResults(ranking.mode, hits, epoch, notes=ranking.notes + runtime.notes)


def lines_of(root: Path, file: str) -> list[str]:
    """Numbered as the index numbers them. Empty if the file has gone."""
    try:
        return as_text((root / file).read_bytes()).split("\n")
    except OSError:
        return []


def _hit(root: Path, ranked: Ranked, query: str, runtime: Observed) -> Hit:
    symbol, lines = ranked.symbol, lines_of(root, ranked.symbol.file)
    if symbol.kind == "module":
        first = line = 1 if ranked.exact else _best_line(lines, query)
        most = MODULE_LINES
    else:  # a long comment above must not crowd out the definition
        line, most = symbol.line, DEFINITION_LINES
        first = max(symbol.first_line, line - most // 3)
    shown = lines[first - 1 : min(symbol.last_line, first - 1 + most)]
    return Hit(
        symbol=runtime.name_of(symbol),
        kind=symbol.kind,
        file=symbol.file,
        line=line,
        last_line=symbol.last_line,
        score=float(f"{ranked.score:.4g}"),
        exact=ranked.exact,
        definition="\n".join(text[:MAX_LINE] for text in shown),
        definition_line=first,
        omitted_lines=symbol.last_line - first + 1 - len(shown),
        runtime=runtime.facts(symbol),
    )


def _best_line(lines: list[str], query: str) -> int:
    """The line with most of the query's words, and of those the least indented."""
    terms = set(query_terms(query))

    def fit(number: int) -> tuple[int, bool]:
        text = lines[number - 1]
        return len(terms.intersection(split(text))), not text.startswith((" ", "\t"))

    near = [n for n, text in enumerate(lines, 1) if any(map(text.lower().__contains__, terms))]
    return max(near, key=fit, default=1)
