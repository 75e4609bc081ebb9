"""The source of the best hits, and what the tracer saw them do."""

from collections.abc import Iterator, Sequence

from vinv.analysis.capture import Capture, read_captures
from vinv.analysis.chains import slice_of
from vinv.analysis.lookup import Subject
from vinv.index.excerpts import Excerpts
from vinv.messages.answers import CodeEvidence, Evidence, Observation
from vinv.messages.feedback import Frame
from vinv.messages.index import Hit, RuntimeFacts
from vinv.messages.runtime import Chain
from vinv.workspace.layout import Workspace

LINES_SHOWN = 60
MODULE_LINES = 15
CALLS_SHOWN = 2


def gather(workspace: Workspace, hits: Sequence[Hit], excerpts: Excerpts) -> Evidence:
    observations: list[Observation] = []
    with read_captures(workspace) as captures:
        by_id = {capture.row.id: capture for capture in captures}
        for hit in hits:
            if not hit.runtime or hit.runtime.capture not in by_id:
                continue
            for text, stale in _seen(hit, hit.runtime, by_id[hit.runtime.capture]):
                name, said = f"O{len(observations) + 1}", excerpts.redact(text)
                observations.append(
                    Observation(name, hit.symbol, hit.file, hit.runtime.capture, said, stale)
                )
    return Evidence(tuple(_code(hit, excerpts) for hit in hits), tuple(observations))


def _code(hit: Hit, excerpts: Excerpts) -> CodeEvidence:
    most = MODULE_LINES if hit.kind == "module" else LINES_SHOWN
    source = excerpts.numbered(hit.file, hit.definition_line, hit.last_line, most)
    return CodeEvidence(hit.symbol, hit.file, hit.line, hit.last_line, source, hit.runtime)


def _seen(hit: Hit, facts: RuntimeFacts, capture: Capture) -> Iterator[tuple[str, bool]]:
    """Each observation's text, and whether source that it rests on has changed since."""
    if not facts.ran:
        yield "It was not seen to run: 0 calls.", facts.stale
        return
    mean = "" if facts.mean_ms is None else f", mean time {facts.mean_ms:.3f} ms"
    yield f"Calls {facts.calls}, of which raised {facts.errors}{mean}.", facts.stale
    if function := capture.function_at(Frame(hit.file, hit.line, hit.symbol)):
        for chain in slice_of(Subject(capture, function)).chains[:CALLS_SHOWN]:
            changed = any(frame.file in capture.changed_files for frame in chain.frames)
            yield _described(chain), facts.stale or changed


def _described(chain: Chain) -> str:
    lines = [f"One call, during {chain.run or 'start-up'}{' (failed)' * chain.run_failed}:"]
    for frame in chain.frames:
        values = ", ".join(f"{name}={value}" for name, value in frame.values.items())
        lines.append(f"{frame.symbol}({values}) at {frame.file}:{frame.line}")
    lines += chain.events
    lines += [f"raised {chain.raised}"] if chain.raised else []
    lines += [f"returned {chain.returned}"] if chain.returned else []
    return "\n  ".join(lines)
