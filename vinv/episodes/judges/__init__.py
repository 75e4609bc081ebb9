"""One judge for each sort of finding."""

from vinv.episodes.judge import Judge
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding


def judge_for(finding: Finding) -> Judge:
    """Each is imported only when it is needed."""
    if finding.advice:
        from vinv.episodes.judges.gains import GainJudge

        return GainJudge()
    if finding.probe and finding.is_defect:
        from vinv.episodes.judges.probes import ProbeJudge

        return ProbeJudge()
    if finding.case:
        from vinv.episodes.judges.requests import RequestJudge

        return RequestJudge()
    raise VinvError(
        f"{finding.id} was only observed, so vinv has nothing to repeat and could verify no fix.",
        "Fix it with your agent, then trace the same command again.",
    )
