"""What is known of a finding, as labelled lines for a person."""

from collections.abc import Iterable

from vinv.messages.finding import Finding
from vinv.messages.step_text import step_line

_REPEATS = {
    "confirmed": "it failed again from a clean state",
    "flaky": "flaky: it did not fail again from a clean state",
    "unconfirmed": "seen, but not tried again from a clean state",
}


def facts(finding: Finding, calls_shown: int) -> Iterable[tuple[str, list[str]]]:
    answered = f", answered {finding.status}" if finding.status else ""
    yield "request" if finding.case else "during", [finding.unit + answered]
    if advice := finding.advice:
        saving = f"{advice.saving:,g} {advice.saving_unit} a request"
        source = f", estimated from capture {advice.capture}" if advice.capture else ""
        yield "saving", [f"up to {saving} ({advice.share:.0%}){source}"]
        yield "because", list(advice.evidence)
    if finding.cause:
        yield "input", [finding.cause]
    if finding.frames:
        hidden = len(finding.frames) - calls_shown
        calls = [f"({hidden} outer calls: vinv findings {finding.id})"] if hidden > 0 else []
        for frame in finding.frames[-calls_shown:]:
            values = ", ".join(f"{name}={value}" for name, value in frame.values.items())
            calls.append(f"{frame.symbol}({values}) at {frame.file}:{frame.line}")
        yield "calls", calls
    if finding.case and len(finding.reproduce.splitlines()) > 1:
        yield "steps", [f"{n}. {step_line(step)}" for n, step in enumerate(finding.case.steps, 1)]
    if finding.advice:
        yield "next", [f"vinv optimize {finding.id}"]
    if finding.case or finding.probe:
        yield "repeat", [f"vinv replay {finding.id}  ({_REPEATS[finding.repeats]})"]
