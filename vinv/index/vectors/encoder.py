"""The loaded model. llama.cpp's handle is not thread-safe, so one pykka actor owns it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pykka

from vinv.messages.base import Record
from vinv.messages.errors import VinvError

if TYPE_CHECKING:
    from llama_cpp import Llama

MAX_TOKENS = 512  # a longer batch can abort the process
BACKGROUND_NICENESS = 10
ALL_LAYERS = -1


class Compute(Record):
    threads: int = 1
    gpu: bool = False


class Encoder:
    """Turns texts into unit vectors, as packed float32. Safe to call from any thread."""

    def __init__(self, file: Path, compute: Compute, *, background: bool = False) -> None:
        self._owner = _Owner.start(_load(file, compute), background)

    def submit(self, texts: Sequence[str]) -> "pykka.Future[list[bytes]]":
        return self._owner.ask(texts, block=False)

    def encode(self, texts: Sequence[str]) -> list[bytes]:
        return self.submit(texts).get()

    def close(self) -> None:
        self._owner.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class _Owner(pykka.ThreadingActor):
    use_daemon_thread = True

    def __init__(self, llama: "Llama", background: bool) -> None:
        super().__init__()
        self._llama = llama
        self._background = background

    def on_start(self) -> None:
        # On Linux this lowers only this thread and llama.cpp's, so heartbeats stay punctual.
        if self._background:
            os.nice(max(0, BACKGROUND_NICENESS - os.nice(0)))

    def on_receive(self, message: Sequence[str]) -> list[bytes]:
        # One at a time is faster than a batch, and a vector then never depends on its neighbours.
        texts = (text.encode(errors="replace").decode() for text in message)
        vectors = (self._llama.embed(text, normalize=True) for text in texts)
        return [np.asarray(vector, np.float32).tobytes() for vector in vectors]

    def on_stop(self) -> None:
        self._llama.close()


def has_gpu() -> bool:
    _wait_passively()
    from llama_cpp import llama_supports_gpu_offload

    return bool(llama_supports_gpu_offload())


def _wait_passively() -> None:
    """Must precede the import. Spinning OpenMP threads make a busy machine many times slower."""
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def _load(file: Path, compute: Compute) -> "Llama":
    _wait_passively()
    from llama_cpp import LLAMA_POOLING_TYPE_NONE, LLAMA_POOLING_TYPE_RANK, Llama

    next_step = "Replace or delete the file, or set `search.model` to a GGUF embedding model."
    try:
        llama = Llama(
            str(file),
            embedding=True,
            n_ctx=MAX_TOKENS,
            n_batch=MAX_TOKENS,
            n_ubatch=MAX_TOKENS,
            n_threads=compute.threads,
            n_threads_batch=compute.threads,
            n_gpu_layers=ALL_LAYERS if compute.gpu else 0,
            flash_attn=True,
            verbose=False,
        )
    except ValueError as error:
        raise VinvError(f"llama.cpp cannot load {file} as a GGUF model.", next_step) from error
    if int(llama.pooling_type()) in (LLAMA_POOLING_TYPE_NONE, LLAMA_POOLING_TYPE_RANK):
        llama.close()
        raise VinvError(f"{file} is not a model that gives one vector for a text.", next_step)
    # `embed` cuts texts at `n_batch`, and positions past the trained length do not exist.
    trained = llama.metadata[f"{llama.metadata['general.architecture']}.context_length"]
    llama.n_batch = min(MAX_TOKENS, int(trained))
    return llama
