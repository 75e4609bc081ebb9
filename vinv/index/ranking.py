"""The order of a search's results."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from typing import Literal, NamedTuple

from vinv.analysis.application import is_test
from vinv.index.vectors.meaning import Meaning, meaning_of
from vinv.index.words import query_terms, share_said, split
from vinv.ledger.index import IndexReader
from vinv.messages.errors import VinvError
from vinv.messages.index import CodeEdge, CodeSymbol
from vinv.workspace.layout import Workspace

CANDIDATES = 100  # from keywords and from vectors each
LEADERS = 20  # the candidates whose callers are raised
# These weights were chosen with `scripts/bench search --set tuning`.
FIELD_WEIGHTS = (3.0, 0.7, 0.5, 0.3)  # name, context, prose, code
KEYWORD_WEIGHT = 0.6
CALLEE_WEIGHT = 0.05
NAME_WEIGHT, VERB_WEIGHT = 0.18, 0.11  # all of its name is in the query; both start alike
SPECIAL_COST, PRIVATE_COST = 0.3, 0.09  # `__init__` repeats the words of its class
SAME_FILE = 0.85  # for each better result from its file
ASIDE = 0.7  # a test or a whole file repeats the words of the definition that is wanted
LEXICAL_NOTE = "Ranked by keywords alone, so use words that the code itself would use."
PARTIAL_NOTE = "Some code has no vector yet and was ranked by keywords. `vinv index` adds them."
NO_KEYWORD_NOTE = "No keyword matched. These are the nearest in meaning, and may be unrelated."

_NAME = re.compile(r"[\w$#<>]+(?:\.[\w$#<>]+)*")
_is_test = functools.lru_cache(maxsize=4096)(is_test)


class Ranked(NamedTuple):
    symbol: CodeSymbol
    score: float
    exact: bool = False


class Ranking(NamedTuple):
    mode: Literal["hybrid", "lexical"]
    ranked: list[Ranked]
    notes: tuple[str, ...] = ()


def rank(workspace: Workspace, index: IndexReader, query: str, top_k: int) -> Ranking:
    """By keywords alone when meaning cannot be had, with a note that says how to get it."""
    try:
        with meaning_of(workspace, query) as meaning:
            ranking = _hybrid(index, query, meaning)
    except VinvError as error:
        note = f"{LEXICAL_NOTE} {error.problem} {error.next_step}"
        ranking = Ranking("lexical", by_keywords(index, query, CANDIDATES), (note,))
    return ranking._replace(ranked=exact_first(index, query, ranking.ranked)[:top_k])


def by_keywords(index: IndexReader, query: str, limit: int) -> list[Ranked]:
    scores = dict(index.matching(query_terms(query), FIELD_WEIGHTS, limit))
    return _ordered(index.symbols_by_id(scores), scores)


def _hybrid(index: IndexReader, query: str, meaning: Meaning) -> Ranking:
    keywords = dict(index.matching(query_terms(query), FIELD_WEIGHTS, CANDIDATES))
    symbols = index.symbols_by_id(keywords)
    waiting = meaning.without_vectors({symbol.content_hash for symbol in symbols.values()})
    cosines = meaning.nearest(CANDIDATES)
    symbols |= {symbol.id: symbol for symbol in index.symbols_by_hash(cosines)}
    scores = fuse(
        keywords,
        {id: cosines[s.content_hash] for id, s in symbols.items() if s.content_hash in cosines},
        {id for id, symbol in symbols.items() if symbol.content_hash in waiting},
    )
    leaders = sorted(scores, key=scores.__getitem__, reverse=True)[:LEADERS]
    scores = with_callers_raised(scores, index.edges_into(leaders))
    notes = (PARTIAL_NOTE,) if waiting else ()
    if scores and not keywords:
        notes = (NO_KEYWORD_NOTE,)
    words = split(query)
    scores = {id: max(0, score + by_name(symbols[id], words)) for id, score in scores.items()}
    return Ranking("hybrid", across_files(_ordered(symbols, scores)), notes)


def fuse(
    keywords: Mapping[int, float], cosines: Mapping[int, float], waiting: Set[int]
) -> dict[int, float]:
    """Adds scores rather than ranks, so that a clear winner on either side keeps its lead.

    Cosines are scaled to their own range, which differs between models. For a symbol that is
    `waiting` for its vector, keywords stand in: new code must not sink for being new.
    """
    best = max(keywords.values(), default=0) or 1
    low, high = min(cosines.values(), default=0), max(cosines.values(), default=0)
    scores = {id: (near - low) / (high - low) if high > low else 1 for id, near in cosines.items()}
    for id, score in keywords.items():
        scores[id] = scores.get(id, 0) + score / best * (KEYWORD_WEIGHT + (id in waiting))
    return scores


def with_callers_raised(scores: Mapping[int, float], edges: Iterable[CodeEdge]) -> dict[int, float]:
    """Among near equals, prefer the one that calls a good match: it is the way in."""
    raised = dict(scores)
    for edge in edges:
        if edge.kind == "calls" and edge.source in scores and edge.source != edge.target:
            lifted = scores[edge.source] + CALLEE_WEIGHT * scores[edge.target]
            raised[edge.source] = max(raised[edge.source], lifted)
    return raised


def by_name(symbol: CodeSymbol, query_words: list[str]) -> float:
    name = symbol.bare_name
    words = split(name)
    said = share_said(words, query_words)
    cost = SPECIAL_COST if name.startswith("__") else PRIVATE_COST * name.startswith("_")
    verb = share_said(words[:1], query_words[:1])
    return NAME_WEIGHT * said + VERB_WEIGHT * verb - cost * (1 - said)


def across_files(ranked: Iterable[Ranked]) -> list[Ranked]:
    """One hit leads a reader to its neighbours, so a second file is worth more than they are."""
    better: Counter[str] = Counter()
    spread = []
    for each in ranked:
        spread.append(each._replace(score=each.score * SAME_FILE ** better[each.symbol.file]))
        better[each.symbol.file] += 1
    return sorted(spread, key=lambda each: -each.score)


def _ordered(symbols: Mapping[int, CodeSymbol], scores: Mapping[int, float]) -> list[Ranked]:
    """Python's `@overload` stubs give their score to the function that they describe."""
    bodies = {(s.file, s.name): s for s in symbols.values() if not _is_stub(s)}
    best: dict[int, float] = {}
    for id, symbol in symbols.items():
        if _is_stub(symbol):
            symbol = bodies.setdefault((symbol.file, symbol.name), symbol)
        score = scores[id] * (ASIDE if _is_aside(symbol) else 1)
        best[symbol.id] = max(score, best.get(symbol.id, 0))
    ranked = [Ranked(symbols[id], score) for id, score in best.items()]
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


def _is_stub(symbol: CodeSymbol) -> bool:
    return any(name.rpartition(".")[2] == "overload" for name in symbol.decorators)


def _is_aside(symbol: CodeSymbol) -> bool:
    return symbol.kind == "module" or _is_test(symbol.file)
