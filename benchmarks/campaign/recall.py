"""Six bugs that users reported, on the release that has each and on the one that fixed it."""

from argparse import Namespace
from dataclasses import dataclass

from benchmarks.campaign.libraries import campaign
from benchmarks.campaign.peer import ghostwritten, tally
from vinv.messages.finding import Finding

WANTED = 4


@dataclass(frozen=True)
class Bug:
    library: str
    issue: int  # in the library's own tracker
    buggy: str
    fixed: str
    exception: str
    file: str
    line: int

    @property
    def releases(self) -> tuple[str, str]:
        return f"{self.library}=={self.buggy}", f"{self.library}=={self.fixed}"

    def is_at(self, finding: Finding) -> bool:
        here = (finding.file or "").endswith(self.file) and finding.line == self.line
        return here and finding.exception == self.exception


BUGS = (
    Bug("humanize", 57, "4.3.0", "4.4.0", "ValueError", "humanize/number.py", 511),
    Bug("humanize", 245, "3.13.1", "4.0.0", "OverflowError", "humanize/time.py", 131),
    Bug("tabulate", 223, "0.9.0", "0.10.0", "IndexError", "tabulate/__init__.py", 2054),
    Bug("tabulate", 271, "0.9.0", "0.10.0", "TypeError", "tabulate/__init__.py", 1516),
    Bug("sqlparse", 458, "0.2.4", "0.3.0", "IndexError", "filters/aligned_indent.py", 41),
    Bug("sqlparse", 359, "0.2.3", "0.2.4", "IndexError", "sqlparse/sql.py", 287),
)
RELEASES = tuple(dict.fromkeys(release for bug in BUGS for release in bug.releases))


def recall(options: Namespace) -> bool:
    """A bug is known across releases by its id, whichever public function leads to it.

    If the fixed release still crashes there, what was found may be another bug, and does not count.
    """
    terms = options.work, options.seconds, options.seed
    found = lingering = 0
    for bug in BUGS:
        buggy, fixed = (campaign(release, *terms) for release in bug.releases)
        timed = zip(buggy.findings, buggy.found_at_s, strict=True)
        finding, at_s = next(((f, at_s) for f, at_s in timed if bug.is_at(f)), (None, 0.0))
        later = {each.id for each in fixed.findings}
        again = finding is not None and finding.id in later
        found, lingering = found + bool(finding and not again), lingering + again
        print(f"{bug.library} {bug.issue}: {f'found after {at_s} s' if finding else 'missed'}")
        print(f"  on {bug.fixed}: {'reported again' if again else 'not reported'}")
        for other in fixed.findings:
            if other.exception == bug.exception and (other.file or "").endswith(bug.file):
                print(f"    in the same file, line {other.line}: {other.probe.calls[0].expression}")
    print(f"recall: {found} of {len(BUGS)}, besides {lingering} where the fixed release fails too")
    return found >= WANTED


def peer(options: Namespace) -> bool:
    """It has no target. The libraries' code runs here with no jail around it."""
    for bug in BUGS:
        output = ghostwritten(bug.releases[0], options.work, options.seconds, options.seed)
        found = f'{bug.file}", line {bug.line},' in output and bug.exception in output
        verdict = f"{'found' if found else 'missed'} ({tally(output)})"
        print(f"{bug.library} {bug.issue}, hypothesis write: {verdict}")
    return True
