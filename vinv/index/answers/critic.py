"""Checks that what a claim cites exists today, and holds the claim's numbers and names.

It cannot tell whether a claim follows from its citations.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal

from vinv.messages.answers import Citation, Claim, Observation

MAX_CITED_LINES = 80

_NUMBER = re.compile(r"(?<![\w.])\d{1,30}(?:[,_]\d{3}(?!\d))*(?:\.\d{1,30})?")
_LINE_NUMBERS = re.compile(
    r"(?i)(?:\blines? |(?<=\w)\.[a-z]{1,4}:)\d+(?:(?:-|\u2013| to | and )\d+)?"
)
_CODE = re.compile(r"`([^`]+)`")
_MASKED = re.compile(r"""(?<=["'])\*+(?=["'])""")
_NAME = re.compile(r"[A-Za-z_]\w+")

LinesOf = Callable[[str], list[str]]  # empty for a file that is not the repo's source


def objection(claim: Claim, lines_of: LinesOf, seen: Mapping[str, Observation]) -> str | None:
    return next(_objections(claim, lines_of, seen), None)


def _objections(claim: Claim, lines_of: LinesOf, seen: Mapping[str, Observation]) -> Iterator[str]:
    if not claim.citations and not claim.observations:
        yield "it cites nothing"
    support, places = [], []
    for citation in claim.citations:
        lines = lines_of(citation.file)
        yield from _against_citation(citation, lines)
        support += lines[citation.line - 1 : citation.last_line]
        places.append(citation.file)
    for name in claim.observations:
        if name not in seen:
            yield f"there is no observation {name}"
        elif seen[name].stale:
            yield f"{name} was recorded before the source changed"
        else:
            support.append(seen[name].text)
            places.append(f"{seen[name].symbol} {seen[name].file}")
    text = "\n".join(support)
    yield from _against_numbers(claim, text)
    # A name may stand anywhere in a cited file: a claim names the function around its lines.
    around = [line for citation in claim.citations for line in lines_of(citation.file)]
    known = set(_NAME.findall("\n".join([text, *places, *around])))
    for name in _NAME.findall(" ".join(_CODE.findall(claim.text))):
        if name not in known:
            yield f"`{name}` is nowhere in what it cites"


def _against_citation(citation: Citation, lines: list[str]) -> Iterator[str]:
    first, last = citation.line, citation.last_line
    place = f"{citation.file}:{first}-{last}"
    if not lines:
        yield f"{citation.file} is not a source file of this repo"
    elif not 1 <= first <= last <= len(lines):
        yield f"there are no lines {place}"
    elif last - first >= MAX_CITED_LINES:
        yield f"{place} is more than {MAX_CITED_LINES} lines"
    elif not (quote := _squeezed(citation.quote)):
        yield f"it quotes nothing from {place}"
    elif not _is_quoted(quote, _squeezed("".join(lines[first - 1 : last]))):
        yield f"its quote is not in {place} today"


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _is_quoted(quote: str, text: str) -> bool:
    """An agent that opened the file quotes the strings that are masked here."""
    for masked in set(_MASKED.findall(text)):
        fitting = rf"""(?<=["'])[^"']{{{len(masked)}}}(?=["'])"""
        for string in re.findall(fitting, quote):
            quote = quote if string in text else quote.replace(string, masked)
    return quote in text


def _against_numbers(claim: Claim, support: str) -> Iterator[str]:
    """A number may be rounded, and a line's number must be of a cited line."""
    for mention in _LINE_NUMBERS.findall(claim.text):
        for line in _NUMBER.findall(mention.rpartition(":")[2]):
            is_cited = any(c.line <= _value(line) <= c.last_line for c in claim.citations)
            if not is_cited and f":{line}\n" not in f"{support}\n":
                yield f"line {line} is not among those that it cites"
    known = [_value(number) for number in _NUMBER.findall(support)]
    for number in _NUMBER.findall(_LINE_NUMBERS.sub("", claim.text)):
        slack = Decimal("0.5").scaleb(-len(number.partition(".")[2]))
        if all(abs(each - _value(number)) > slack for each in known):
            yield f"the number {number} is nowhere in what it cites"


def _value(number: str) -> Decimal:
    return Decimal(number.replace(",", ""))
