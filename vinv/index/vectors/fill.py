"""Bringing `vectors.db` up to date with the index."""

from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from vinv.analysis.application import is_test
from vinv.index.build import MAX_BYTES
from vinv.index.outline import outline
from vinv.index.vectors.calibration import best_compute
from vinv.index.vectors.encoder import Encoder
from vinv.index.vectors.models import Model
from vinv.index.vectors.texts import TITLE_WEIGHT, document_text, title_text
from vinv.ledger.index import read_index
from vinv.ledger.vectors import write_vectors
from vinv.messages.index import CodeSymbol
from vinv.messages.vectors import Filling
from vinv.workspace.layout import Workspace


def fill(workspace: Workspace, model: Model, report: Callable[[Filling], None]) -> None:
    """Safe to kill anywhere: each vector commits alone, and the next call skips those that did.

    The model is loaded only if something is missing, and only for as long as that takes.
    """
    with read_index(workspace) as index:
        symbols, index_is_whole = index.symbols(), index.is_linked
    wanted = {symbol.content_hash: symbol for symbol in symbols}
    with write_vectors(workspace) as vectors:
        stored = vectors.hashes() if vectors.is_of(model.fingerprint) else set()
        if index_is_whole:  # midway through a rebuild, what is absent is about to come back
            vectors.remove(stored - wanted.keys())
        missing = [symbol for key, symbol in wanted.items() if key not in stored]
        progress = Filling(len(wanted) - len(missing), len(wanted))
        report(progress)
        if not missing:
            return
        compute = best_compute(model.file, lambda: report(progress))
        with Encoder(model.file, compute, background=True) as encoder:
            sources = _sources(workspace.root, missing)
            for done, (symbol, source) in enumerate(sources, progress.done + 1):
                texts = (document_text(symbol, source), title_text(symbol))
                body, title = encoder.encode([model.document_prefix + text for text in texts])
                vectors.add(model.fingerprint, symbol.content_hash, _blend(body, title))
                report(Filling(done, len(wanted)))


def _blend(body: bytes, title: bytes) -> bytes:
    vector = np.frombuffer(body, np.float32) + TITLE_WEIGHT * np.frombuffer(title, np.float32)
    return np.asarray(vector / np.linalg.norm(vector), np.float32).tobytes()


def _sources(root: Path, symbols: list[CodeSymbol]) -> Iterator[tuple[CodeSymbol, str]]:
    """Tests come last. What has been edited since it was indexed waits for the next round."""
    ordered = sorted(symbols, key=lambda symbol: (is_test(symbol.file), symbol.file))
    for (file, module), group in groupby(ordered, key=lambda symbol: (symbol.file, symbol.module)):
        try:
            with (root / file).open("rb") as stream:
                parsed = outline(file, module, stream.read(MAX_BYTES))
        except OSError:
            continue
        sources = {
            s.content_hash: text for s, text in zip(parsed.symbols, parsed.texts, strict=True)
        }
        for symbol in group:
            if symbol.content_hash in sources:
                yield symbol, sources[symbol.content_hash]
