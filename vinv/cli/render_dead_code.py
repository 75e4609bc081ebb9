from collections.abc import Iterator

from rich.text import Text

from vinv.cli.common import count
from vinv.cli.render_runtime import BAD, FAINT, NAME, PLACE, line_of
from vinv.messages.dead_code import DeadCode, Section

NEIGHBOURS_SHOWN = 3

_HEADINGS = {
    "no-references": "Never ran, and no live code refers to it",
    "reached-from-live-code": "Never ran, but live code can reach it",
}


def render_dead_code(found: DeadCode) -> Text:
    lines: list[Text] = []
    for reachability, heading in _HEADINGS.items():
        sections = [each for each in found.sections if each.reachability == reachability]
        lines += [line_of((heading, "bold")), Text()] if sections else []
        for section in sections:
            lines += [*_section(section), Text()]
    return Text("\n").join([*lines, *_summary(found)])


def _section(section: Section) -> Iterator[Text]:
    for each in section.definitions:
        place = f"{each.file}:{each.line}-{each.last_line}"
        yield line_of("  ", (each.symbol, NAME), "  ", (place, PLACE))
    if section.stale:
        yield line_of(("    stale: its file changed after it was traced", BAD))
    for way in section.reached_by:
        which = f"{way.target.rpartition('.')[2]}: " if len(section.symbols) > 1 else ""
        yield line_of(f"    {which}{way.how}  ", (f"{way.file}:{way.line}", PLACE))
        if branch := way.branch:
            yield line_of(f"      line {branch.line}, `{branch.text}`, {branch.outcome}")
    if near := [each.symbol for each in section.neighbourhood[:NEIGHBOURS_SHOWN]]:
        yield line_of((f"    near {', '.join(near)}", FAINT))
    if said := section.judgement:
        yield line_of("    ", (f"{said.agent} says {said.verdict}: ", "bold"), said.reason)


def _summary(found: DeadCode) -> Iterator[Text]:
    yield line_of(
        f"{count(len(found.sections), 'section')}. {found.functions_run:,} of "
        f"{count(found.functions_total, 'function')} ran in "
        f"{count(len(found.captures), 'capture')}."
    )
    if spared := [f"{why.replace('-', ' ')} ({n:,})" for why, n in found.not_judged.items()]:
        yield line_of((f"Not judged: {', '.join(spared)}.", FAINT))
    for cap in found.caps:
        yield line_of((f"Left out: {cap.dropped:,} {cap.what}, past {cap.limit}.", FAINT))
    yield from (line_of((note, "yellow")) for note in (*found.notes, *found.unchecked))
