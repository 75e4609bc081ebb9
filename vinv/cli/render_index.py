"""The index's progress and counts, and search results, for a person."""

import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.columns import Columns
from rich.progress_bar import ProgressBar
from rich.text import Text

from vinv.cli.common import console, count
from vinv.cli.render_runtime import BAD, FAINT, NAME, PLACE, duration, line_of
from vinv.messages.index import Hit, IndexProgress, IndexReport, RuntimeFacts, SearchResults

PIPED_PROGRESS_S = 5.0
BAR_WIDTH = 20
LINES_SHOWN = 8
PATHS_SHOWN = 3


@contextmanager
def index_progress() -> Iterator[Callable[[IndexProgress], None]]:
    """A status line on a terminal, and otherwise a line every few seconds."""
    stderr = console(stderr=True)
    status, said_at = stderr.status(Text()), time.monotonic()

    def show(progress: IndexProgress) -> None:
        nonlocal said_at
        text = Text(f"Indexing: {progress.done:,} of {progress.total:,} {progress.what}", FAINT)
        if stderr.is_terminal:
            status.update(Columns([ProgressBar(progress.total, progress.done, BAR_WIDTH), text]))
            status.start()
        elif time.monotonic() - said_at > PIPED_PROGRESS_S:
            said_at = time.monotonic()
            stderr.print(text)

    try:
        yield show
    finally:
        status.stop()


def render_index(report: IndexReport) -> Text:
    return Text("\n").join([*(_index_lines(report) if report.files else ()), *_notes(report.notes)])


def render_search(found: SearchResults) -> Text:
    lines = [line for hit in found.results for line in (*_hit_lines(hit), Text())]
    return Text("\n").join([*(lines or [Text("Nothing matches.")]), *_notes(found.notes)])


def _index_lines(report: IndexReport) -> Iterator[Text]:
    languages = sorted(report.languages.items(), key=lambda pair: -pair[1])
    yield line_of(
        (f"{count(report.symbols, 'symbol')} and {count(report.edges, 'edge')}", NAME),
        f" in {count(report.files, 'file')}: ",
        ", ".join(f"{files:,} {language}" for language, files in languages),
    )
    if report.parsed or report.removed:
        dropped = f", dropped {report.removed:,}" if report.removed else ""
        yield line_of(f"Parsed {count(report.parsed, 'file')}{dropped}.")
    else:
        yield line_of("Nothing had changed.")
    if report.vectors:
        yield line_of(f"{count(report.vectors, 'vector')} ready for search by meaning.")
    for reason, total in report.skipped.items():
        paths = [path for path, why in report.skipped_paths.items() if why == reason]
        yield line_of(f"Skipped {total:,} ({reason})", _some(paths, total))
    if broken := report.syntax_errors:
        yield line_of(
            f"Indexed {len(broken):,} despite syntax errors", _some(list(broken), len(broken))
        )


def _some(paths: list[str], total: int) -> tuple[str, str]:
    shown = paths[:PATHS_SHOWN]
    return (f": {', '.join(shown)}{', ...' * (total > len(shown))}" if shown else "", FAINT)


def _hit_lines(hit: Hit) -> Iterator[Text]:
    place = (f"{hit.file}:{hit.line}", PLACE)
    yield line_of((hit.symbol, NAME), "  ", place, *(_facts(hit.runtime) if hit.runtime else ()))
    lines = textwrap.dedent(hit.definition.expandtabs(4)).split("\n")
    numbered = list(enumerate(lines, hit.definition_line))
    start = max(0, hit.line - hit.definition_line - LINES_SHOWN // 3)
    for number, text in numbered[start : start + LINES_SHOWN]:
        yield line_of((f"{number:>6}  ", FAINT), text)
    left = hit.last_line - hit.definition_line + 1 - start - LINES_SHOWN
    if left > 0 and hit.kind != "module":
        yield line_of((f"{'':>6}  ... {count(left, 'more line')}", FAINT))


def _facts(facts: RuntimeFacts) -> Iterator[str | tuple[str, str]]:
    if facts.mean_ms is None:
        yield ("  ran, and had not returned" if facts.ran else "  not seen to run", FAINT)
    else:
        yield f"  {count(facts.calls, 'call')}, {duration(facts.mean_ms)} each"
    if facts.errors:
        yield (f", {facts.errors:,} raised", BAD)
    if facts.stale:
        yield (" (before its file changed)", "yellow")


def _notes(notes: tuple[str, ...]) -> list[Text]:
    return [line_of(("note: ", "bold yellow"), note) for note in notes]
