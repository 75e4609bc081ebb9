"""The campaign's part of a scorecard, as labels and text."""

from collections import defaultdict
from collections.abc import Iterator

from vinv.cli.common import count
from vinv.messages.campaign import CampaignReport, OracleReport, TechniqueReport

FUNCTIONS_SHOWN = 4  # for each reason


def campaign_rows(report: CampaignReport, seed: int | None) -> Iterator[tuple[str, str]]:
    if report.functions:
        yield "Functions", "\n".join(_functions(report))
    yield "Oracles", "\n".join(map(_oracle, report.oracles))
    if report.techniques:
        ranked = sorted(report.techniques, key=lambda each: (-each.defects, -each.seconds))
        yield "Techniques", "\n".join(map(_technique, ranked))
        yield "Budget", f"{report.seconds:.1f} s on {count(report.workers, 'core')}, seed {seed}"
    for advice in report.advice:
        yield "Advice", advice


def _functions(report: CampaignReport) -> Iterator[str]:
    by_reason = defaultdict(list)
    for function in report.functions:
        if not function.succeeded:
            by_reason[function.reason].append(function.id)
    returned = sum(function.succeeded for function in report.functions)
    yield f"{returned:,} of {len(report.functions):,} were called and returned"
    for reason, names in by_reason.items():
        more = f" and {len(names) - FUNCTIONS_SHOWN} more" if len(names) > FUNCTIONS_SHOWN else ""
        yield f"{', '.join(names[:FUNCTIONS_SHOWN])}{more}: {reason}"


def _oracle(each: OracleReport) -> str:
    state = count(each.targets, "target") if each.targets else f"not armed: {each.reason}"
    return f"{each.name}, {state}"


def _technique(each: TechniqueReport) -> str:
    paid = count(each.defects, "new defect") if each.defects else "nothing new"
    started = f", {each.subprocesses:,} of them processes" if each.subprocesses else ""
    spent = f"{count(each.probes, 'probe')} in {each.seconds:.1f} s{started}"
    return f"{each.oracle}/{each.technique}: {paid}, from {spent}"
