"""How near a query is to symbols. A process that searches keeps its model loaded."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from vinv.index.vectors.calibration import known_compute
from vinv.index.vectors.encoder import Compute, Encoder
from vinv.index.vectors.models import Model, find_model
from vinv.index.vectors.texts import query_text
from vinv.ledger.vectors import VectorReader, read_vectors
from vinv.messages.errors import VinvError
from vinv.workspace.layout import Workspace

if TYPE_CHECKING:
    from pykka import Future

MOST_THREADS = 4  # a query is too short to gain from more, or from a GPU


class _LastModel:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._encoders: dict[str, Encoder] = {}

    def submit(self, model: Model, text: str) -> "Future[list[bytes]]":
        with self._lock:
            if model.fingerprint not in self._encoders:
                while self._encoders:
                    self._encoders.popitem()[1].close()
                threads = min((known_compute() or Compute()).threads, MOST_THREADS)
                self._encoders[model.fingerprint] = Encoder(model.file, Compute(threads))
            return self._encoders[model.fingerprint].submit([text])


_last_model = _LastModel()


class Meaning:
    """The query is embedded from the start, while the caller goes on to its keywords."""

    def __init__(self, vectors: VectorReader, model: Model, query: str) -> None:
        self._vectors = vectors
        self._embedded = _last_model.submit(model, model.query_prefix + query_text(query))

    def nearest(self, limit: int) -> dict[str, float]:
        return self._vectors.nearest(self._embedded.get()[0], limit)

    def without_vectors(self, hashes: set[str]) -> set[str]:
        return self._vectors.lacking(hashes)


@contextmanager
def meaning_of(workspace: Workspace, query: str) -> Iterator[Meaning]:
    """Raises `VinvError`, which says what is missing and how to get it."""
    model = find_model(workspace)
    with read_vectors(workspace) as vectors:
        if not vectors.is_of(model.fingerprint):
            raise VinvError(
                "The model has not embedded this repo yet.",
                "Run `vinv index` to search by meaning too.",
            )
        yield Meaning(vectors, model, query)
