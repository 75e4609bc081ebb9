"""Feeds a function the same stream in other pieces, and streams that end badly."""

import ast
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from vinv.campaign.call_parts import name_of
from vinv.campaign.faults.inlets import SPINNING, Inlet
from vinv.campaign.faults.judge import CAUSES, Trial, complaint, escape_of
from vinv.campaign.faults.samples import TEXTS, byte_samples
from vinv.campaign.lab import Lab
from vinv.campaign.oracles.seam import Haul, Suspect
from vinv.campaign.worker import Ended
from vinv.messages import codec
from vinv.messages.campaign import Callee
from vinv.messages.exploration import ReplayResult
from vinv.messages.feedback import Frame
from vinv.messages.finding import Finding
from vinv.messages.probe import Call, Probe

TECHNIQUE = "split-stream"
SPLIT = "split"

Piece = bytes | str | None  # None is a time-out
_PIECES = "\npieces = "
_BATCH_S = 6.0
_FINDS_RECORDS = re.compile(r"line|record|split|event|message|token|word|row|parse|feed|field")
_CLAIMS = re.compile(r"regardless|however|arbitrar|any size|boundar|no matter", re.IGNORECASE)


def search(lab: Lab, callee: Callee, inlet: Inlet, body: str) -> Haul:
    example = next(iter(lab.examples(callee)), Call(f"import {callee.module}", "None"))
    if (call := inlet.call(callee, example)) is None:
        return Haul(exhausted=True)
    samples: Sequence[bytes | str] = TEXTS if inlet.textual else byte_samples(body)
    wholes = _run(lab, [_fed(call, [sample]) for sample in samples])
    options = {"doc": lab.redact(callee.doc), "frame": codec.to_json(callee.frame).decode()}
    probes, suspects = len(wholes), []
    for sample, whole in zip(samples, wholes, strict=False):
        if whole.outcome.state != "returned":
            continue
        variants = list(_variants(sample, inlet))
        tried = [
            Probe(
                "fault", TECHNIQUE, callee.id, _calls(call, sample, fed), {**options, "fault": how}
            )
            for how, fed in variants
        ]
        trials = _run(lab, [probe.calls[1] for probe in tried])
        probes += len(trials)
        judged = [(p, _judge(lab, p, whole, t)) for p, t in zip(tried, trials, strict=False)]
        by_design = _follows_the_pieces(callee, judged)
        suspects += [
            Suspect(probe, found.id)
            for probe, found in judged
            if found and not (by_design and probe.options["fault"] == SPLIT)
        ]
    firsts = {suspect.signature: suspect for suspect in reversed(suspects)}
    return Haul(probes, list(firsts.values()), exhausted=True)


def check(lab: Lab, probe: Probe) -> ReplayResult:
    # The whole stream goes twice, in case the result varies by itself.
    trials = [t for call in (*probe.calls, probe.calls[0]) for t in _run(lab, [call])]
    if len(trials) < 3 or trials[0].outcome.state != "returned":
        return ReplayResult("could-not-check", "It no longer takes the stream even in one piece.")
    if probe.options["fault"] == SPLIT and trials[0].outcome != trials[2].outcome:
        return ReplayResult("could-not-check", "Its result varies from one call to the next.")
    if found := _judge(lab, probe, trials[0], trials[1]):
        return ReplayResult("fails", found.summary, found)
    return ReplayResult("gone", "It now copes with that stream.")


def smaller(probe: Probe) -> Iterator[Probe]:
    setup, _, written = probe.calls[1].setup.rpartition(_PIECES)
    call, pieces = Call(setup, probe.calls[1].expression), ast.literal_eval(written)
    if probe.options["fault"] != SPLIT:
        return
    left, right = pieces
    for drop in (16, 4, 1):
        for one, other in ((left[drop:], right), (left, right[:-drop])):
            if one and other:
                yield replace(probe, calls=_calls(call, one + other, [one, other]))


def _variants(sample: bytes | str, inlet: Inlet) -> Iterator[tuple[str, Sequence[Piece]]]:
    cuts = range(1, len(sample))
    if inlet.splits:
        yield from ((SPLIT, [sample[:cut], sample[cut:]]) for cut in cuts)
    if not inlet.pushed:
        ends = dict.fromkeys([1, 3, 5, len(sample) // 2, len(sample) - 2, len(sample) - 1])
        yield "empty", []
        yield from (("truncated", [sample[:cut]]) for cut in ends if cut in cuts)
        yield from (("timeout", pieces) for pieces in ([None], [sample[: len(sample) // 2], None]))


def _fed(call: Call, pieces: Sequence[Piece]) -> Call:
    return Call(f"{call.setup}{_PIECES}{list(pieces)!r}", call.expression)


def _calls(call: Call, sample: Piece, pieces: Sequence[Piece]) -> tuple[Call, Call]:
    return _fed(call, [sample]), _fed(call, pieces)


def _run(lab: Lab, calls: Sequence[Call]) -> Sequence[Trial]:
    imports = lab.imports_of(calls[0]) if calls else ()
    trials = lab.ask(
        "faults.each", {"calls": calls}, list[Trial], seconds=_BATCH_S, imports=imports
    )
    return () if isinstance(trials, Ended) else trials


def _follows_the_pieces(callee: Callee, judged: Sequence[tuple[Probe, Finding | None]]) -> bool:
    """A result that every split changes is about the pieces, like a count or a framing of them."""
    if _CLAIMS.search(callee.doc):
        return False
    name = name_of(callee)
    if _FINDS_RECORDS.search(name) and "chunk" not in name:
        return False
    return all(found for probe, found in judged if probe.options["fault"] == SPLIT)


def _judge(lab: Lab, probe: Probe, whole: Trial, trial: Trial) -> Finding | None:
    fault, escape, raised = probe.options["fault"], escape_of(trial), trial.outcome.raised
    own = (codec.from_json(probe.options["frame"], Frame),)
    pieces = probe.calls[1].setup.rpartition(_PIECES)[2]
    if fault == SPLIT:
        if trial.outcome.state == "unprepared" or _agree(probe.target, whole, trial):
            return None
        got = f"raises {raised.exception}" if raised else f"gives {trial.outcome.value[:70]}"
        summary = f"fed {pieces[:70]} it {got}; in one piece it gives {whole.outcome.value[:70]}"
        cause = "a stream that is split differently"
        return _shown(lab.finding(probe, "fault-divergence", summary, own, cause=cause))
    cause = CAUSES["stream", fault]
    if raised and raised.message == SPINNING:
        summary = f"after {cause}, it goes on reading for ever"
        return _shown(lab.finding(probe, "fault-crash", summary, own, cause="a stream that ends"))
    if escape and (said := complaint("stream", fault, {fault: escape}, probe.options["doc"])):
        name = escape.exception
        return _shown(
            lab.finding(probe, "fault-crash", said, escape.frames, exception=name, cause=cause)
        )
    return None


def _agree(target: str, whole: Trial, split: Trial) -> bool:
    """What transforms a stream may hand it on in other pieces; what finds records may not."""
    if whole.outcome == split.outcome:
        return True
    finds_records = whole.items > 1 and _FINDS_RECORDS.search(target.rpartition(".")[2])
    return not finds_records and whole.joined is not None and whole.joined == split.joined


def _shown(finding: Finding) -> Finding:
    """Only the call that goes wrong is worth printing."""
    assert finding.probe is not None
    source = finding.probe.calls[1]
    script = f"{source.setup}\nresult = {source.expression}"
    shown = "print(list(result) if hasattr(result, '__next__') else result)"
    return replace(finding, reproduce=f"python - <<'END'\n{script}\n{shown}\nEND")
