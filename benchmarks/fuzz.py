"""scripts/bench fuzz TARGET [libFuzzer options]: fuzzes a reader with atheris, for a minute.

A traced app shares the probe's memory and sockets, so these readers must bear any bytes.
"""

import os
import selectors
import socket
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import anyio
import atheris
import msgspec
from anyio.abc import UNIXSocketStream

with atheris.instrument_imports(include=["vinv"]):
    from vinv.analysis.digest import digest
    from vinv.analysis.ingest import new_capture, open_ingester
    from vinv.exercise.wire.channel import FeedbackChannel
    from vinv.exercise.wire.response import ResponseReader
    from vinv.ledger.traces import Cursor
    from vinv.messages.errors import VinvError
    from vinv.messages.feedback import Feedback
    from vinv.messages.tracing import TraceOptions
    from vinv.operations import runtime
    from vinv.supervision.link import Link, Pulse, Question, Reply, pack
    from vinv.supervision.router import Router
    from vinv.tracer import spool
    from vinv.tracer.launch import traced_environment
    from vinv.tracer.probe._vinv_probe import layout
    from vinv.workspace.layout import Workspace

_TRACED = """\
import logging, sqlite3
from _vinv_probe import runs
def share(total, people):
    logging.warning("sharing")
    sqlite3.connect(":memory:").execute("SELECT 1")
    return [total // people, "each"]
for people in (2, 0):
    run = runs.begin("GET /share")
    try:
        share(4.0, people)
    except ZeroDivisionError as error:
        run.end(True, 500, error=error)
    else:
        run.end(False, 200)
share(1, 0)
"""


class Spool:
    """From a segment's bytes to the rows that would be stored."""

    def __init__(self, work: Path) -> None:
        self._workspace = Workspace(work)

    def seeds(self) -> list[bytes]:
        root = self._workspace.root
        (root / "app.py").write_text(_TRACED)
        env = traced_environment(os.environ, TraceOptions(str(root), str(root)))
        subprocess.run([sys.executable, "app.py"], cwd=root, env=env, capture_output=True)
        data = next(root.glob(f"*{layout.SUFFIX}")).read_bytes()
        return [data[: layout.HEADER.unpack_from(data)[layout.COMMITTED]]]

    def __call__(self, data: bytes) -> None:
        (self._workspace.root / f"1-a.0{layout.SUFFIX}").write_bytes(data)
        with suppress(VinvError):
            digest("1-a", "app", spool.read(self._workspace.root, "1-a"), Cursor())


class Store(Spool):
    """On through the store to the answers, which is a hundred times slower."""

    def __call__(self, data: bytes) -> None:
        capture, folder = new_capture(self._workspace, "trace", "app")
        (folder / f"1-a.0{layout.SUFFIX}").write_bytes(data)
        anyio.run(self._ingest, capture)
        for query in (runtime.rank_suspects, runtime.coverage_of):
            with suppress(VinvError):
                query(self._workspace, capture=capture)
        for query in (runtime.values_of, runtime.slice_of, runtime.why_did_this_run):
            with suppress(VinvError):
                query(self._workspace, "share", capture=capture)

    async def _ingest(self, capture: str) -> None:
        async with open_ingester(self._workspace) as ingester:
            await ingester.finish(capture)


class Frames:
    """Between actors."""

    def __init__(self, work: Path) -> None:
        self._router = Router()

    def seeds(self) -> list[bytes]:
        frames = (Question(1, "ledger", b"\x80", 1.0), Reply(1, b"", "Refused"), Pulse(True, 0.0))
        return [b"".join(map(pack, frames))]

    def __call__(self, data: bytes) -> None:
        anyio.run(self._read, data)

    async def _read(self, data: bytes) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            theirs.sendall(data)
            theirs.shutdown(socket.SHUT_WR)
            async with await UNIXSocketStream.from_socket(ours) as stream:
                await Link(stream, self._router.deliver).run()


class ProbeFrames:
    """From the probe to the exerciser."""

    def __init__(self, work: Path) -> None:
        self._path = str(work / "socket")

    def seeds(self) -> list[bytes]:
        frame = msgspec.json.encode(Feedback(0))
        return [len(frame).to_bytes(4) + frame]

    def __call__(self, data: bytes) -> None:
        with (
            selectors.DefaultSelector() as selector,
            closing(FeedbackChannel(self._path, selector)),
        ):
            with socket.socket(socket.AF_UNIX) as probe:
                probe.connect(self._path)
                probe.sendall(data)
            while ready := selector.select(0):
                for key, _ in ready:
                    key.data(key.fileobj)


class Responses:
    def __init__(self, work: Path) -> None:
        pass

    def seeds(self) -> list[bytes]:
        head = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\n"
        return [head + b"set-cookie: a=b\r\ntransfer-encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n"]

    def __call__(self, data: bytes) -> None:
        reader = ResponseReader("GET")
        reader.feed(data[: len(data) // 2])
        reader.feed(data[len(data) // 2 :])
        reader.end_of_stream()
        reader.reply("answered")


TARGETS = {
    "spool": Spool,
    "store": Store,
    "frames": Frames,
    "probe": ProbeFrames,
    "responses": Responses,
}


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        raise SystemExit(f"{__doc__}\nTARGET is one of {', '.join(TARGETS)}.")
    # libFuzzer never returns, so the folder is left, with any input that broke the reader.
    work = Path(tempfile.mkdtemp(prefix="fuzz-")).resolve()
    print(f"Inputs are kept in {work}.")
    target = TARGETS[sys.argv[1]](work)
    (corpus := work / "corpus").mkdir()
    for number, seed in enumerate(target.seeds()):
        (corpus / str(number)).write_bytes(seed)
    options = ["-max_total_time=60", "-max_len=8192", "-timeout=10", f"-artifact_prefix={work}/"]
    atheris.Setup([sys.argv[0], *options, *sys.argv[2:], str(corpus)], target)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
