from collections.abc import Sequence
from pathlib import Path

from vinv.cli.common import count
from vinv.deficits.diagnosis.markdown import table
from vinv.messages.deficits import (
    Candidate,
    Check,
    Diagnosis,
    GuardReport,
    Mined,
    Proof,
    Recovery,
    Replayed,
    SelfTest,
)

_MARKS = {True: "ok", False: "FAILED", None: "unchecked"}


def diagnosis_text(found: Diagnosis, out: Path) -> str:
    return _blocks(
        "\n".join(f"Skipped {each.name}: {each.reason}" for each in found.skipped),
        _columns(table(found)) if found.ranking else "",
        "\n".join([found.summary, *found.notes]),
        proofs_text([found.proof]) if found.proof else found.task and f"Task: {found.task}",
        f"Wrote {out / 'diagnosis.md'} and diagnosis.json.",
    )


def proofs_text(proofs: Sequence[Proof]) -> str:
    words = {True: "valid", False: "NOT valid", None: "could not check"}
    each = (f"{proof.task}: {words[proof.valid]}\n{_checks(proof.checks)}" for proof in proofs)
    return _blocks(*each, _not_reproduced(proofs[-1].not_reproduced))


def guards_text(report: GuardReport) -> str:
    words = {True: "Every guard holds", False: "A guard does NOT hold", None: "Could not check all"}
    verdict = f"{words[report.sound]} on the {report.runner} runner."
    return _blocks(_checks(report.checks), _not_reproduced(report.not_reproduced), verdict)


def candidate_line(candidate: Candidate) -> str:
    detail = f" ({candidate.detail})" if candidate.detail else ""
    return f"{candidate.outcome:18} {candidate.source[:10]} {candidate.title}{detail}"


def mined_text(mined: Mined, out: Path) -> str:
    counts = [[f"  {fate}", str(number)] for fate, number in mined.outcomes.items()]
    return "\n" + _blocks(
        f"{count(len(mined.candidates), 'candidate')}:\n{_columns(counts)}",
        _not_reproduced(mined.not_reproduced),
        f"Next: vinv deficits prove {out}" if mined.outcomes["emitted"] else "",
    )


def replayed_text(replayed: Replayed) -> str:
    rows = [[run.outcome, run.model or "", run.task or ""] for run in replayed.runs]
    return _blocks(
        _columns(rows),
        "\n".join(f"Could not judge {each.name}: {each.reason}" for each in replayed.unjudged),
        _not_reproduced(replayed.not_reproduced),
        f"Wrote {replayed.manifest}, with {count(len(rows), 'run')}.",
    )


def selftest_text(result: SelfTest) -> str:
    rows = [["Transcripts", "Prevalence", "Ceiling"]]
    rows[0] += ["Recovered", "Ceiling on those", "Labels right"] * bool(result.labeller)
    rows[0] += ["Misses"]
    for cell in result.cells:
        row = [str(cell.transcripts), f"{cell.prevalence:.1f}", _recovered(cell.ceiling)]
        if cell.measured and cell.paired_ceiling:
            row += [_recovered(cell.measured), _recovered(cell.paired_ceiling)]
            row += [_share(cell.labels_right, cell.labels)]
        misses = (cell.measured or cell.ceiling).misses
        rows.append([*row, ", ".join(f"{cause} {n}" for cause, n in misses.items() if n)])
    alarms = (
        f"  {each.transcripts} transcripts: {_share(each.alarms, each.corpora)}"
        for each in result.false_alarms
    )
    return _blocks(
        _columns(rows),
        "The ceiling is what a perfect labeller recovers.",
        "\n".join(["With nothing planted, it still reports a deficit:", *alarms]),
    )


def _recovered(recovery: Recovery) -> str:
    return _share(recovery.recovered, recovery.corpora)


def _share(part: int, whole: int) -> str:
    return f"{format(part / whole, '.0%') if whole else '-'} (N={whole})"


def _checks(checks: Sequence[Check]) -> str:
    return _columns([[f"  {_MARKS[check.passed]}", check.name, check.detail] for check in checks])


def _not_reproduced(notes: Sequence[str]) -> str:
    return "\n  ".join(["Not reproduced here:", *notes]) if notes else ""


def _columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _blocks(*blocks: str | None) -> str:
    return "\n\n".join(filter(None, blocks))
