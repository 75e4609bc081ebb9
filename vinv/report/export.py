"""What the formats for CI are made from, and the wording that they share."""

from vinv.messages.base import Record
from vinv.messages.finding import Finding
from vinv.messages.novelty import AgainstBase, Novelty, verdict_of
from vinv.messages.report import Report, Verdict
from vinv.messages.text import count


class Export(Record):
    report: Report
    base: AgainstBase | None = None
    folder: str = ""  # from git's root to the project's, with its last slash
    anchor: str = "."  # the file that stands for the project, for a finding that has none

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.report, self.base)

    @property
    def defects(self) -> list[Finding]:
        return [each for each in self.report.findings if each.state == "open" and each.is_defect]

    @property
    def advice(self) -> list[Finding]:
        return [f for f in self.report.findings if f.state == "open" and not f.is_defect]

    @property
    def unchecked(self) -> list[str]:
        unserved = (service for service in self.report.services if service.state != "served")
        reasons = [f"{s.name} {s.state}: {s.reason or 'no reason is known'}" for s in unserved]
        return [*reasons, *self.report.unchecked]

    def novelty(self, finding: Finding) -> Novelty | None:
        return self.base.defects.get(finding.id) if self.base else None

    def standing(self, standing: str) -> list[Finding]:
        """With no base, every defect counts as new."""
        standings = {f.id: n.standing if (n := self.novelty(f)) else "new" for f in self.defects}
        return [defect for defect in self.defects if standings[defect.id] == standing]

    def place(self, finding: Finding) -> str:
        return f"{self.folder}{finding.file}:{finding.line}" if finding.file else ""

    @property
    def headline(self) -> str:
        new = "new " if self.base else ""
        match self.verdict:
            case "problems-found":
                return f"Found {count(len(self.standing('new')), f'{new}defect')}"
            case "fine":
                return f"No {new}defects found"
        return "Could not check"


def request_of(finding: Finding) -> str:
    answered = f", answered {finding.status}" if finding.status else ""
    return finding.unit + answered + (f", given {finding.cause}" if finding.cause else "")


def excerpt_of(finding: Finding) -> str:
    return "\n".join(
        f"{'>' if line.number == finding.line else ' '} {line.number:>4} | {line.text}".rstrip()
        for line in finding.excerpt
    )


def call_of(symbol: str, values: dict[str, str]) -> str:
    return f"{symbol}({', '.join(f'{name}={value}' for name, value in values.items())})"
