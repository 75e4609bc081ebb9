"""Runs programs under the probe and reads back what they wrote."""

import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from vinv.messages.tracing import RunEnded, SourceFile, TraceOptions, TypeName
from vinv.tracer import spool
from vinv.tracer.launch import traced_environment


@dataclass
class Call:
    symbol: str
    caller: str | None
    run: str | None
    arguments: dict
    result: str
    outcome: spool.Outcome
    record: object


@dataclass
class Capture:
    """Everything in a spool folder, with names in place of ids."""

    calls: list = field(default_factory=list)
    events: list = field(default_factory=list)
    lines: dict = field(default_factory=dict)  # run name or None -> {(path, line)}
    dropped: int = 0
    process: subprocess.CompletedProcess | None = None

    def of(self, name):
        return [call for call in self.calls if f".{call.symbol}".endswith(f".{name}")]

    def all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


def batches(spool_dir, writer, limit=65_536):
    offset = 0
    while True:
        batch = spool.read(spool_dir, writer, offset, limit)
        yield batch
        if batch.end == offset:
            return
        offset = batch.end


def read_capture(spool_dir):
    read = {writer: list(batches(spool_dir, writer)) for writer in spool.writers(spool_dir)}
    capture = Capture(events=[e for some in read.values() for batch in some for e in batch.events])
    files = {file.id: file for file in capture.all(SourceFile)}
    symbols = {s.id: (f"{f.module}.{s.name}", s) for f in files.values() for s in f.symbols}
    types = {event.id: event.name for event in capture.all(TypeName)}
    for some in read.values():
        runs = {e.run: e.name for batch in some for e in batch.events if isinstance(e, RunEnded)}
        capture.dropped += max(batch.dropped for batch in some)
        for batch in some:
            capture.calls += [_named(record, symbols, types, runs) for record in batch.calls]
            for run, file, line in batch.lines.tolist():
                capture.lines.setdefault(runs.get(run), set()).add((files[file].path, line))
    return capture


def _named(record, symbols, types, runs):
    name, symbol = symbols[record["symbol"]]
    pairs = zip(record["tags"].tolist(), record["values"].tolist(), strict=True)
    values = [spool.describe_value(tag, value, types) for tag, value in pairs]
    return Call(
        symbol=name,
        caller=symbols[record["caller"]][0] if record["caller"] else None,
        run=runs.get(record["run"]),
        arguments=dict(zip(symbol.parameters, values, strict=False)),
        result=values[spool.RESULT],
        outcome=spool.Outcome(record["outcome"]),
        record=record,
    )


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(textwrap.dedent(text).lstrip("\n"))


def environment(root, spool_dir, env=(), **options):
    Path(spool_dir).mkdir(parents=True, exist_ok=True)
    options = TraceOptions(root=str(root), spool_dir=str(spool_dir), **options)
    return traced_environment({**os.environ, **dict(env)}, options)


def trace(root, *arguments, python=sys.executable, spool_dir=None, env=(), check=True, **options):
    """Run `python *arguments` in `root` under the probe. `options` are `TraceOptions` fields."""
    spool_dir = spool_dir or root / ".vinv" / "spool" / os.urandom(4).hex()
    process = subprocess.run(
        [python, *arguments],
        cwd=root,
        env=environment(root, spool_dir, env, **options),
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert not check or process.returncode == 0, process.stdout + process.stderr
    capture = read_capture(spool_dir)
    capture.process = process
    return capture
