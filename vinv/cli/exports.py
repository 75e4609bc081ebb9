"""The formats for CI, and the comparison with a base, as `vinv findings` offers them."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import asdict
from rich.text import Text

from vinv.cli.common import console, print_json, printable, write_output
from vinv.cli.live import LiveView
from vinv.cli.render_findings import listing, one_line
from vinv.cli.render_report import print_report, row
from vinv.messages.errors import VinvError
from vinv.messages.report import EXIT_CODES, Report
from vinv.operations.novelty import against_base, folder_in_git
from vinv.report.export import Export
from vinv.report.junit import junit
from vinv.report.markdown import markdown
from vinv.report.sarif import sarif
from vinv.workspace.layout import PROJECT_MARKERS, Workspace

Renderer = Callable[[Export], str]

RENDERERS: dict[str, Renderer] = {"sarif": sarif, "junit": junit, "markdown": markdown}
_STYLES = {"fine": "bold green", "problems-found": "bold red", "could-not-check": "bold yellow"}


def give(
    workspace: Workspace, report: Report, shown_as: str, ref: str | None, writes: Sequence[str]
) -> int:
    """Returns the exit code."""
    if shown_as == "pytest":
        raise VinvError("--format pytest takes neither --base nor --write.", "Run it on its own.")
    destinations = _destinations(writes)
    export = _export_of(workspace, report, ref)
    for render, file in destinations:
        write_output(file, render(export))
    if shown_as == "json":
        print_json(asdict(report) | ({"base": export.base} if export.base else {}))
    elif shown_as in RENDERERS:
        sys.stdout.buffer.write(RENDERERS[shown_as](export).encode())
    elif export.base:
        _print_against_base(export)
    else:
        print_report(report)
    return EXIT_CODES[export.verdict]


def _destinations(requests: Sequence[str]) -> list[tuple[Renderer, Path]]:
    wanted = [request.partition("=") for request in requests]
    for name, _, file in wanted:
        if name.lower() not in RENDERERS or not file:
            raise VinvError(
                f"--write takes FORMAT=FILE, where FORMAT is one of {', '.join(RENDERERS)}.",
                "Try --write sarif=vinv.sarif.",
            )
    return [(RENDERERS[name.lower()], Path(file)) for name, _, file in wanted]


def _export_of(workspace: Workspace, report: Report, ref: str | None) -> Export:
    base = None if ref is None else against_base(workspace, report, ref, LiveView().say)
    markers = [
        name for name in (*PROJECT_MARKERS, "vinv.toml") if (workspace.root / name).is_file()
    ]
    own_files = [finding.file for finding in report.findings if finding.file]
    return Export(report, base, folder_in_git(workspace), [*markers, *own_files, "."][0])


def _print_against_base(export: Export) -> None:
    out = console()
    for block in listing(export.standing("new")):
        out.print(block + Text("\n"))
    for standing, title in (("existing", "Also on the base:"), ("unknown", "Could not tell:")):
        if findings := export.standing(standing):
            out.print(Text(title, "bold"))
        for finding in findings:
            out.print(one_line(finding))
            if standing == "unknown" and (novelty := export.novelty(finding)):
                out.print(Text(f"         {printable(novelty.detail)}", "dim"))
    for reason in export.unchecked:
        out.print(row("Not checked", reason, "yellow"))
    out.print(Text(f"{export.headline}.", _STYLES[export.verdict]))
