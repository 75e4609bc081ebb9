"""Verdicts that no gate of the verifier gave, and any verdict's failure in words."""

from msgspec.structs import replace

from vinv.messages.verdict import Gate, Objection, Verdict


def refusal(gate: str, detail: str) -> Verdict:
    return Verdict("rejected", gates=(Gate(gate, "failed", "", (Objection("", detail),)),))


def unfinished(gate: str, detail: str, verdict: Verdict | None = None) -> Verdict:
    """`verdict`, if there is one, with a gate on top that keeps it from verifying."""
    verdict = verdict or Verdict("inconclusive")
    gates = (*verdict.gates, Gate(gate, "not-run", detail))
    return replace(verdict, verdict="inconclusive", gates=gates)


def failure_of(verdict: Verdict) -> str:
    """Why a patch was not verified, without the gates that were merely never reached."""
    failed = [gate for gate in verdict.gates if gate.outcome == "failed"]
    lines = []
    for gate in failed or [gate for gate in verdict.gates if gate.outcome == "not-run"]:
        lines.append(f"{gate.name}:" if gate.objections else f"{gate.name}: {gate.detail}")
        for each in gate.objections:
            place = f"{each.file}:{each.line}: " if each.file and each.line else ""
            lines.append(f"- {place}{each.detail}\n{each.reproduce}".rstrip())
    return "\n".join(lines)
