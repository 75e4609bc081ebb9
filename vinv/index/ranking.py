"""The order of a search's results."""

import functools
import math
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from itertools import islice
from operator import mul
from typing import Literal, NamedTuple

from vinv.analysis.application import is_test
from vinv.index.vectors.meaning import Meaning, meaning_of
from vinv.index.wording import Signs, Wording
from vinv.index.words import query_terms
from vinv.ledger.index import IndexReader
from vinv.messages.errors import VinvError
from vinv.messages.index import CodeEdge, CodeSymbol
from vinv.workspace.layout import Workspace

CANDIDATES = 100  # from keywords and from vectors each
SCORED = 400  # keyword matches whose score counts, if vectors propose them
LEADERS = 20  # the candidates whose callers are raised
UNSPREAD = 5  # the first results, which keep their places whatever their files
# Scores are log-odds. The weights were fitted on the tuning sets of `scripts/bench search`, to the
# queries for functions and for classes together.
FIELD_WEIGHTS = (3.0, 0.7, 0.7, 0.7)  # name, context, prose, code
MEANING_WEIGHT, KEYWORD_WEIGHT, KEYWORD_WEIGHT_ALONE = 10.5, 3.0, 6.0
SIGN_WEIGHTS = Signs(
    name_said=0.6,
    name_opens=0.6,
    same_verb=0.3,
    like_verb=1.2,
    other_verb=-0.8,
    answers_yes_or_no=1.4,
    is_the_thing=2.3,
    cannot_act=-0.7,
    special=-1.4,
    private=-0.8,
    local=-1.6,
)
SIGN_WEIGHTS_ALONE = SIGN_WEIGHTS._replace(name_said=2.0)  # no vector speaks for the name
# Set by judgement, as no query there asks for a test or a file.
ASIDE_COST = 2.0  # these repeat the words of the definition that is wanted
CALLEE_WEIGHT = 0.02
SAME_FILE_COST = 2.0  # for each better result from its file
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
    keywords = _shares(index.matching(query_terms(query), FIELD_WEIGHTS, limit))
    scores = {id: KEYWORD_WEIGHT_ALONE * share for id, share in keywords.items()}
    return _ordered(index.symbols_by_id(scores), scores, Wording(query), SIGN_WEIGHTS_ALONE)


def _hybrid(index: IndexReader, query: str, meaning: Meaning) -> Ranking:
    keywords = _shares(index.matching(query_terms(query), FIELD_WEIGHTS, SCORED))
    symbols = index.symbols_by_id(islice(keywords, CANDIDATES))
    waiting = meaning.without_vectors({symbol.content_hash for symbol in symbols.values()})
    cosines = meaning.nearest(CANDIDATES)
    known = {symbol.content_hash for symbol in symbols.values()}
    symbols |= {symbol.id: symbol for symbol in index.symbols_by_hash(cosines.keys() - known)}
    scores = fuse(
        {id: keywords[id] for id in symbols if id in keywords},
        {id: cosines[s.content_hash] for id, s in symbols.items() if s.content_hash in cosines},
        {id for id, symbol in symbols.items() if symbol.content_hash in waiting},
    )
    leaders = sorted(scores, key=scores.__getitem__, reverse=True)[:LEADERS]
    scores = with_callers_raised(scores, index.edges_into(leaders))
    notes = (PARTIAL_NOTE,) if waiting else ()
    if scores and not keywords:
        notes = (NO_KEYWORD_NOTE,)
    return Ranking("hybrid", _ordered(symbols, scores, Wording(query), SIGN_WEIGHTS), notes)


def _shares(best_first: list[tuple[int, float]]) -> dict[int, float]:
    return {id: score / (best_first[0][1] or 1) for id, score in best_first}


def fuse(
    keywords: Mapping[int, float], cosines: Mapping[int, float], waiting: Set[int]
) -> dict[int, float]:
    """Adds scores rather than ranks, so that a clear winner on either side keeps its lead.

    Models differ in their range of cosines, so each counts by how far it is on the way from the
    least of them to 1. When nothing is near, keywords then decide. They also stand in for a symbol
    that is `waiting` for its vector: new code must not sink for being new.
    """
    low = min(cosines.values(), default=0)
    room = max(1 - low, sys.float_info.epsilon)
    scores = {id: MEANING_WEIGHT * (near - low) / room for id, near in cosines.items()}
    nearest = max(scores.values(), default=0)
    for id, share in keywords.items():
        scores[id] = scores.get(id, 0) + share * (KEYWORD_WEIGHT + nearest * (id in waiting))
    return scores


def with_callers_raised(scores: Mapping[int, float], edges: Iterable[CodeEdge]) -> dict[int, float]:
    """Among near equals, prefer the one that calls a good match: it is the way in."""
    raised = dict(scores)
    for edge in edges:
        if edge.kind == "calls" and edge.source in scores and edge.source != edge.target:
            lifted = scores[edge.source] + CALLEE_WEIGHT * scores[edge.target]
            raised[edge.source] = max(raised[edge.source], lifted)
    return raised


def across_files(ranked: list[Ranked]) -> list[Ranked]:
    """One hit leads a reader to its neighbours, so further down, another file is worth more."""
    better = Counter(each.symbol.file for each in ranked[:UNSPREAD])
    rest = []
    for symbol, score, _ in ranked[UNSPREAD:]:
        rest.append(Ranked(symbol, score * math.exp(-SAME_FILE_COST * better[symbol.file])))
        better[symbol.file] += 1
    return ranked[:UNSPREAD] + sorted(rest, key=lambda each: -each.score)


def _ordered(
    symbols: Mapping[int, CodeSymbol], scores: Mapping[int, float], wording: Wording, weights: Signs
) -> list[Ranked]:
    """Log-odds become odds against the best, which scores 1.

    Python's `@overload` stubs give their score to the function that they describe.
    """
    stubs = {id for id, symbol in symbols.items() if symbol.decorators and _is_stub(symbol)}
    bodies = {(s.file, s.name): s for id, s in symbols.items() if id not in stubs}
    best: dict[int, float] = {}
    for id, symbol in symbols.items():
        if id in stubs:
            symbol = bodies.setdefault((symbol.file, symbol.name), symbol)
        fit = sum(map(mul, weights, wording.signs(symbol)))
        score = scores[id] + fit - ASIDE_COST * _is_aside(symbol)
        best[symbol.id] = max(score, best.get(symbol.id, score))
    top = max(best.values(), default=0)
    ranked = [Ranked(symbols[id], math.exp(score - top)) for id, score in best.items()]
    ranked.sort(key=lambda each: (-each.score, each.symbol.file, each.symbol.line))
    return across_files(ranked)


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
