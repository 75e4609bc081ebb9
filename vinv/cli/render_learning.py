import time
from collections.abc import Iterator

from rich.text import Text

from vinv.cli.render_runtime import FAINT, NAME, line_of
from vinv.messages.advice import Interval
from vinv.messages.learning import Candidate, Learning, Packs, Retrieval

CHANGES_SHOWN = 5


def render_learning(learned: Learning) -> Text:
    notes = [line for note in learned.notes for line in (line_of((note, "yellow")), Text())]
    packs = _packs(learned.packs, "next fix" if learned.enabled else "when on")
    return Text("\n").join([*notes, *packs, Text(), *_search(learned.retrieval)])


def _packs(packs: Packs, chance: str) -> Iterator[Text]:
    yield line_of(("Evidence packs", "bold"))
    yield line_of(f"  {packs.summary}")
    yield from (line_of(f"  {effect.summary}") for effect in packs.effects if effect.change)
    yield from _left_out(packs.left_out)
    yield Text()
    yield line_of((f"  {'pack':17}{chance:>8}{'outcomes':>10}  reward (95% interval)", FAINT))
    for arm in packs.arms:
        reward = _interval(arm.reward, ".2f") if arm.reward else "-"
        figures = f"{arm.propensity:8.1%}{arm.outcomes:10,}  {reward}"
        yield line_of("  ", (f"{arm.name:17}", NAME), figures)


def _search(retrieval: Retrieval) -> Iterator[Text]:
    yield line_of(("Search", "bold"))
    yield line_of(f"  {retrieval.summary}")
    yield from _left_out(retrieval.left_out)
    for change in retrieval.history[-CHANGES_SHOWN:]:
        day = time.strftime("%Y-%m-%d", time.localtime(change.at))
        yield line_of((f"  {day}  ", FAINT), change.detail)
    for candidate in retrieval.candidates:
        yield from (Text(), *_candidate(candidate))


def _candidate(candidate: Candidate) -> Iterator[Text]:
    standing = "not promoted" if candidate.blockers else "meets every condition"
    yield line_of("  ", (f"{candidate.top_k} results", NAME), f": {standing}")
    if gains := candidate.gains:
        others = f"  IPS {gains.ips.estimate:+.2f}, SNIPS {gains.snips.estimate:+.2f}"
        gain = _interval(gains.doubly_robust, "+.2f")
        yield line_of(f"    gain in reward: {gain}", (others, FAINT))
    for condition in candidate.blockers:
        if gains or condition.holds is False:  # without an estimate, the counts say it all
            yield line_of(("    blocked: ", "yellow"), condition.detail)


def _left_out(reasons: dict[str, int]) -> Iterator[Text]:
    for reason, number in reasons.items():
        yield line_of((f"  {number:,} left out: {reason}.", FAINT))


def _interval(interval: Interval, form: str) -> str:
    return f"{interval.estimate:{form}} ({interval.low:{form}} to {interval.high:{form}})"
