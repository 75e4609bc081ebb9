"""The order of a search's results."""

import re
from typing import Literal, NamedTuple

from vinv.analysis.application import is_test
from vinv.index.words import query_terms
from vinv.ledger.index import IndexReader
from vinv.messages.index import CodeSymbol
from vinv.workspace.layout import Workspace

CANDIDATES = 100
FIELD_WEIGHTS = (6.0, 2.0, 1.5, 1.0)  # name, context, prose, code
ASIDE = 0.7  # a test or a whole file repeats the words of the definition that is wanted
LEXICAL_NOTE = "Ranked by keywords alone. Use words that the code itself would use."

_NAME = re.compile(r"[\w$#<>]+(?:\.[\w$#<>]+)*")


class Ranked(NamedTuple):
    symbol: CodeSymbol
    score: float
    exact: bool = False


class Ranking(NamedTuple):
    mode: Literal["hybrid", "lexical"]
    ranked: list[Ranked]
    notes: tuple[str, ...] = ()


def rank(workspace: Workspace, index: IndexReader, query: str, top_k: int) -> Ranking:
    ranked = exact_first(index, query, by_keywords(index, query, max(top_k, CANDIDATES)))
    return Ranking("lexical", ranked[:top_k], (LEXICAL_NOTE,))


def by_keywords(index: IndexReader, query: str, limit: int) -> list[Ranked]:
    scores = dict(index.matching(query_terms(query), FIELD_WEIGHTS, limit))
    ranked = [
        Ranked(symbol, scores[symbol.id] * (ASIDE if _is_aside(symbol) else 1))
        for symbol in index.symbols_by_id(scores).values()
    ]
    return sorted(ranked, key=lambda each: (-each.score, each.symbol.file, each.symbol.line))


def exact_first(index: IndexReader, query: str, ranked: list[Ranked]) -> list[Ranked]:
    """If the query is a name or the dotted end of one, its definitions lead."""
    name = re.sub("::?", ".", query.strip().strip("`").removesuffix("()"))
    if not _NAME.fullmatch(name):
        return ranked
    scores = {each.symbol.id: each.score for each in ranked}
    named = [s for s in index.symbols_named(name.rpartition(".")[2]) if _ends(s, name, fold=True)]
    named.sort(key=lambda s: (not _ends(s, name), _is_aside(s), -scores.get(s.id, 0)))
    best, ids = max(scores.values(), default=1.0), {symbol.id for symbol in named}
    rest = [each for each in ranked if each.symbol.id not in ids]
    return [Ranked(symbol, best, exact=True) for symbol in named] + rest


def _ends(symbol: CodeSymbol, name: str, *, fold: bool = False) -> bool:
    whole, end = (f".{text}".replace(".<locals>", "") for text in (symbol.symbol, name))
    return whole.lower().endswith(end.lower()) if fold else whole.endswith(end)


def _is_aside(symbol: CodeSymbol) -> bool:
    return symbol.kind == "module" or is_test(symbol.file)
