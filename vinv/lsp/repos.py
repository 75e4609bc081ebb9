"""The repos that the editor has open, and their open findings by file."""

from collections import defaultdict
from pathlib import Path

from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding
from vinv.operations.findings import current_report
from vinv.workspace.layout import Workspace


class Repo:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.findings: dict[Path, list[Finding]] = {}
        self._trouble = ""

    def read(self) -> str:
        """Returns what keeps it from being read, once. The findings then stay as they were."""
        told, self._trouble = self._trouble, ""
        if not self.workspace.ledger_db.exists():
            self.findings = {}
            return ""
        by_file = defaultdict(list)
        try:
            for finding in current_report(self.workspace).findings:
                if finding.state == "open" and finding.file and finding.line:
                    by_file[self.workspace.root / finding.file].append(finding)
            self.findings = dict(by_file)
        except VinvError as error:
            self._trouble = str(error)
        return "" if self._trouble == told else self._trouble


class Repos:
    def __init__(self) -> None:
        self._by_root: dict[Path, Repo] = {}

    def all(self) -> list[Repo]:
        return list(self._by_root.values())

    def holding(self, path: Path) -> Repo | None:
        """It is followed from now on."""
        try:
            workspace = Workspace.holding(path if path.is_dir() else path.parent)
        except (VinvError, OSError):  # a new file in a folder that is yet to be made
            return None
        return self._by_root.setdefault(workspace.root, Repo(workspace))

    def findings_in(self, file: Path) -> list[tuple[Repo, Finding]]:
        return [(repo, each) for repo in self.all() for each in repo.findings.get(file, ())]
