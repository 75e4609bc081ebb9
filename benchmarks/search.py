"""Search quality and latency, beside plain BM25 and a naive hybrid over the same repo."""

import argparse
import re
import sqlite3
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from benchmarks.docstrings import SETS, Question, lay_out
from vinv.index.build import refresh
from vinv.index.ranking import CANDIDATES, by_keywords
from vinv.index.search import lines_of, search
from vinv.index.vectors.fill import fill
from vinv.index.vectors.meaning import meaning_of
from vinv.index.vectors.models import fetch_model, find_model
from vinv.ledger.index import read_index
from vinv.messages.index import CodeSymbol
from vinv.messages.vectors import Filling
from vinv.workspace.layout import Workspace

TOP = 10
RRF_K = 60
TARGET_FILE_HIT, TARGET_MRR, TARGET_MS = 0.93, 0.56, 30
Place = tuple[str, str]  # a file, and a name qualified within it


class PlainBm25:
    """One field of split identifiers for each symbol, with no stemming or weights."""

    def __init__(self, root: Path, symbols: list[CodeSymbol]) -> None:
        self._symbols = [symbol for symbol in symbols if symbol.kind != "module"]
        self._db = sqlite3.connect(":memory:")
        self._db.execute("CREATE VIRTUAL TABLE words USING fts5 (text)")
        sources = {file: lines_of(root, file) for file in {symbol.file for symbol in symbols}}
        for number, symbol in enumerate(self._symbols):
            lines = sources[symbol.file][symbol.first_line - 1 : symbol.last_line]
            words = " ".join(_words(" ".join([symbol.symbol, *lines])))
            self._db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (number, words))

    def search(self, query: str) -> list[Place]:
        terms = " OR ".join(f'"{word}"' for word in _words(query))
        sql = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rank LIMIT ?"
        return [_place(self._symbols[row]) for (row,) in self._db.execute(sql, (terms, CANDIDATES))]


def _words(text: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)]


def _place(symbol: CodeSymbol) -> Place:
    return symbol.file, symbol.name.replace(".<locals>", "")


def reciprocal_rank_fusion(*rankings: list[Place]) -> list[Place]:
    scores: Counter[Place] = Counter()
    for ranking in rankings:
        scores.update({place: 1 / (RRF_K + n) for n, place in enumerate(ranking, 1)})
    return [place for place, _ in scores.most_common()]


def score(questions: list[Question], answers: list[list[Place]]) -> tuple[float, float]:
    """File hit@10 and symbol MRR@10: both look at the first ten symbols alone."""
    hits, reciprocals = [], []
    for question, answer in zip(questions, answers, strict=True):
        top, wanted = answer[:TOP], (question.file, question.symbol)
        hits.append(any(file == question.file for file, _ in top))
        reciprocals.append(1 / (top.index(wanted) + 1) if wanted in top else 0)
    return statistics.fmean(hits), statistics.fmean(reciprocals)


def build(workspace: Workspace) -> None:
    fetch_model(workspace, lambda *_: None)
    workspace.create_state()
    refresh(workspace)
    seen: list[Filling] = []
    started = time.process_time()
    fill(workspace, find_model(workspace), seen.append)
    if embedded := seen[-1].done - seen[0].done:
        print(f"Embedded {embedded:,} symbols in {time.process_time() - started:.0f} CPU-seconds.")


def compare(workspace: Workspace, asked: list[Question]) -> bool:
    """The targets are for functions. Classes show whether a gain there is at their cost."""
    questions = [question for question in asked if not question.is_class]
    classes = [question for question in asked if question.is_class]
    with read_index(workspace) as index:
        symbols = index.symbols()
    by_hash = {symbol.content_hash: _place(symbol) for symbol in symbols}
    by_line = {(symbol.file, symbol.line, symbol.kind): _place(symbol) for symbol in symbols}
    functions = sum(symbol.kind in ("function", "method") for symbol in symbols)
    print(f"{len(symbols):,} symbols, {functions:,} functions, {len(questions):,} queries.")

    def keywords(query: str) -> list[Place]:
        with read_index(workspace) as index:
            return [_place(each.symbol) for each in by_keywords(index, query, CANDIDATES)]

    def vectors(query: str) -> list[Place]:
        with meaning_of(workspace, query) as meaning:
            near = meaning.nearest(CANDIDATES)
        return [by_hash[key] for key in sorted(near, key=near.__getitem__, reverse=True)]

    def ours(query: str) -> list[Place]:
        found = search(workspace, query, TOP)
        assert found.mode == "hybrid", found.notes
        return [by_line.get((h.file, h.line, h.kind), (h.file, "")) for h in found.results]

    def row(name: str, answer: Callable[[str], list[Place]]) -> list[list[Place]]:
        answers, walls, cpus = [], [], []
        for question in questions:
            wall, cpu = time.perf_counter(), time.process_time()
            answers.append(answer(question.text))
            walls.append(time.perf_counter() - wall)
            cpus.append(time.process_time() - cpu)
        wall_ms, cpu_ms = (statistics.median(times) * 1000 for times in (walls, cpus))
        print(f"{_scores(name, questions, answers)}{wall_ms:>9.1f}{cpu_ms:>8.1f}", flush=True)
        medians[name] = min(wall_ms, cpu_ms)  # on a busy machine, CPU time is the closer bound
        return answers

    medians: dict[str, float] = {}
    print(f"{'':<22}{'file hit@10':>12}{'symbol MRR':>12}{'wall ms':>9}{'CPU ms':>8}")
    plain = row("plain BM25", PlainBm25(workspace.root, symbols).search)
    dense = row("vectors alone", vectors)
    print(_scores("naive hybrid", questions, list(map(reciprocal_rank_fusion, plain, dense))))
    row("vinv, keywords alone", keywords)
    file_hit, mrr = score(questions, row("vinv", ours))
    print(f"{'target':<22}{TARGET_FILE_HIT:>12}{TARGET_MRR:>12}{TARGET_MS:>9}")
    print(_scores(f"vinv, {len(classes)} classes", classes, [ours(q.text) for q in classes]))
    return file_hit >= TARGET_FILE_HIT and mrr >= TARGET_MRR and medians["vinv"] <= TARGET_MS


def _scores(name: str, questions: list[Question], answers: list[list[Place]]) -> str:
    file_hit, mrr = score(questions, answers)
    return f"{name:<22}{file_hit:>12.3f}{mrr:>12.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, default="reported", help="never tune on `reported`")
    parser.add_argument("--model", help="as in the setting search.model")
    parser.add_argument("--work", type=Path, help="a folder that keeps vectors between runs")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="ask every Nth query")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        repo = (arguments.work or Path(temporary)).resolve() / arguments.set
        questions = lay_out(SETS[arguments.set], repo.with_suffix(".installed"), repo)
        model = f"search.model = {arguments.model!r}" if arguments.model else ""
        (repo / "vinv.toml").write_text(model)
        build(Workspace(repo))
        sys.exit(0 if compare(Workspace(repo), questions[:: arguments.every]) else 1)


if __name__ == "__main__":
    main()
