"""What the index holds, and what it left out."""

from collections import Counter

from vinv.index.survey import survey
from vinv.ledger.index import read_index
from vinv.messages.index import IndexReport, Refreshed
from vinv.workspace.layout import Workspace

PATHS_SHOWN = 20
NO_SOURCE = (
    "There is no Python, JavaScript, TypeScript, Go, Rust or Java source to index here. "
    "Files that git ignores are left out."
)


def report(workspace: Workspace, refreshed: Refreshed) -> IndexReport:
    found = survey(workspace.root)
    with read_index(workspace) as index:
        files, languages = index.files().values(), index.languages()
        skipped: dict[str, str] = {file.path: file.skipped for file in files if file.skipped}
        skipped |= {f"{folder}/": "environment" for folder in found.environments}
        return IndexReport(
            epoch=index.epoch,
            files=sum(languages.values()),
            symbols=index.count_definitions(),
            edges=index.count_edges(),
            languages=languages,
            parsed=refreshed.parsed,
            removed=refreshed.removed,
            skipped=dict(Counter(skipped.values()) + Counter(unreadable=found.unnameable)),
            skipped_paths=dict(list(skipped.items())[:PATHS_SHOWN]),
            syntax_errors=tuple(file.path for file in files if file.has_errors),
            notes=() if languages else (NO_SOURCE,),
        )
