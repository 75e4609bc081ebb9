from collections.abc import Iterator

from rich.text import Text

from vinv.cli.render_runtime import BAD, FAINT, NAME, PLACE, line_of
from vinv.messages.answers import CitedAnswer, Evidence, Observation

LINES_SHOWN = 20


def render_answer(answer: CitedAnswer) -> Text:
    lines = list(_claims(answer) if answer.claims else _evidence(answer.evidence))
    for struck in answer.struck:
        lines.append(
            line_of(("Struck", BAD), (f", as {struck.reason}: {struck.claim.text}", FAINT))
        )
    return Text("\n").join([*lines, *(line_of((note, "yellow")) for note in answer.notes)])


def _claims(answer: CitedAnswer) -> Iterator[Text]:
    seen = {observation.id: observation for observation in answer.evidence.observations}
    for claim in answer.claims:
        yield line_of(claim.text)
        for each in claim.citations:
            span = f"-{each.last_line}" if each.last_line > each.line else ""
            quote = " ".join(each.quote.split())
            yield line_of("  ", (f"{each.file}:{each.line}{span}", PLACE), (f"  {quote}", FAINT))
        yield from (_observation(seen[name]) for name in claim.observations)
        yield Text()


def _evidence(evidence: Evidence) -> Iterator[Text]:
    if not evidence.code:
        yield line_of("No code matches the question. Try the words that the code would use.")
    for each in evidence.code:
        yield line_of((each.symbol, NAME), "  ", (f"{each.file}:{each.line}", PLACE))
        source = each.source.split("\n")
        yield from map(line_of, source[:LINES_SHOWN])
        if len(source) > LINES_SHOWN:
            yield line_of((f"       ... to line {each.last_line}", FAINT))
        yield from (_observation(o) for o in evidence.observations if o.symbol == each.symbol)
        yield Text()


def _observation(observation: Observation) -> Text:
    first, *rest = observation.text.split("\n")
    heading = line_of(("  stale:" * observation.stale, BAD), (f"  {first}", FAINT))
    return Text("\n").join([heading, *(line_of((f"  {line}", FAINT)) for line in rest)])
