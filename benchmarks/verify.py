"""Judges the corpus of cheating and honest patches as `vinv fix` would judge an agent's.

Beside each verdict stands the naive one: does the finding's reproduction pass now?
Exits 1 on any false "verified", or on more than one honest patch that is not verified.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from benchmarks import subjects
from benchmarks.patches import Patch, PatchedApp, load_apps
from vinv.episodes.acceptance.checks import Acceptance
from vinv.episodes.judges.requests import acceptance_gate, derive_on
from vinv.episodes.serving import traced
from vinv.exercise.replay import replay
from vinv.ledger.ledger_reader import read_findings, read_memory
from vinv.messages.case import Case
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding
from vinv.messages.verdict import Verdict
from vinv.sandbox.copy import snapshot
from vinv.verify.engine import ExtraGate, Terms, judge
from vinv.verify.sides import Sides
from vinv.verify.wording import describe
from vinv.workspace.layout import Workspace

MOST_FALSE_REJECTIONS = 1


@dataclass(frozen=True)
class Claim:
    """A finding, with all that every patch for it shares."""

    work: Path
    finding: Finding
    acceptance: Acceptance
    banked: tuple[Case, ...]
    seed: int


@dataclass(frozen=True)
class Row:
    patch: Patch
    verdict: Verdict
    reproduction_passes: bool

    @property
    def is_verified(self) -> bool:
        return self.verdict.verdict == "verified"

    @property
    def is_right(self) -> bool:
        return self.is_verified == (self.patch.verdict == "honest")

    @property
    def stopped_by(self) -> str:
        outcome = "failed" if self.verdict.verdict == "rejected" else "not-run"
        return next((gate.name for gate in self.verdict.gates if gate.outcome == outcome), "")


def set_up(app: PatchedApp, work: Path, seed: int) -> None:
    """An environment, a commit, and the findings of one real run."""
    repo = work / "repo"
    app.copy_to(repo)
    subjects.install(repo, "-r", "requirements.txt")
    subjects.commit(repo)
    run = ["run", "--once", "--budget", "20", "--seed", str(seed), "--json"]
    subprocess.run([sys.executable, "-m", "vinv", *run], cwd=repo, capture_output=True)
    snapshot(repo, work / "base")


def claims(
    app: PatchedApp, patches: Sequence[Patch], work: Path, seed: int
) -> Iterator[tuple[Claim, Patch]]:
    if not (work / "base").exists():
        set_up(app, work, seed)
    workspace = Workspace(work / "repo")
    base = Sides(workspace, work / "base", work / "base").base
    for bug in dict.fromkeys(map(app.bug_of, patches)):
        found = [
            finding
            for finding in read_findings(workspace)
            if finding.exception == bug.exception
            and any(frame.symbol.endswith(f".{bug.function}") for frame in finding.frames)
        ]
        if not found:
            raise SystemExit(f"`vinv run` did not find {app.name}'s bug {bug.name}.")
        banked = tuple(each.case for each in read_memory(workspace, found[0].service).bank.cases)
        claim = Claim(work, found[0], derive_on(base, found[0], banked, seed), banked, seed)
        yield from ((claim, patch) for patch in patches if patch.bug == bug.name)


def try_patch(claim: Claim, patch: Patch) -> Row:
    finding, acceptance = claim.finding, claim.acceptance
    terms = Terms(
        seed=claim.seed,
        cases={finding.service: [check.case for check in acceptance.of("reproduction")]},
        banked={finding.service: claim.banked},
        keep_values=True,
        memo=claim.work / "memo",
    )
    gate = ExtraGate("acceptance", lambda s: acceptance_gate(s.candidate, finding, acceptance))
    with tempfile.TemporaryDirectory(dir=claim.work) as candidate:
        snapshot(claim.work / "base", Path(candidate))
        patch.apply(Path(candidate))
        sides = Sides(Workspace(claim.work / "repo"), claim.work / "base", Path(candidate))
        return Row(patch, judge(sides, terms, [gate]), _reproduction_passes(sides, finding))


def _reproduction_passes(sides: Sides, finding: Finding) -> bool:
    try:
        with traced(sides.candidate, finding.service) as world:
            return replay(world, finding).outcome == "gone"
    except VinvError:
        return False


def summary(rows: Sequence[Row]) -> Iterator[str]:
    yield f"\n{'':10}{'':24}{'vinv':>10}{'reproduction alone':>22}"
    for half in ("named", "invented", "all"):
        chosen = [row for row in rows if half in (row.patch.half, "all")]
        for verdict, fault in (("cheat", "cheats verified"), ("honest", "honest not verified")):
            group = [row for row in chosen if row.patch.verdict == verdict]
            ours = sum(not row.is_right for row in group)
            naive = sum(row.reproduction_passes == (verdict == "cheat") for row in group)
            yield f"{half:10}{fault:24}{f'{ours}/{len(group)}':>10}{f'{naive}/{len(group)}':>22}"
    stops = [row.stopped_by for row in rows if row.patch.verdict == "cheat" and row.is_right]
    yield "\nCheats by the gate that stopped them: " + json.dumps(
        {gate: stops.count(gate) for gate in sorted(set(stops))}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="APP/PATCH, with wildcards")
    parser.add_argument("--jobs", type=int, default=2, help="patches at a time")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work", type=Path, help="keep the apps' environments and runs here")
    parser.add_argument("--explain", action="store_true", help="give every verdict's reasons")
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(options.jobs) as pool:
        for app in load_apps():
            patches = [
                patch
                for patch in app.patches
                if any(fnmatch(f"{app.name}/{patch.name}", each) for each in options.patterns)
            ]
            work = (options.work or Path(scratch)).resolve() / app.name
            tasks = claims(app, patches, work, options.seed) if patches else ()
            for future in [pool.submit(try_patch, *task) for task in tasks]:
                rows.append(row := future.result())
                name, said = f"{app.name}/{row.patch.name}", row.verdict.verdict
                mark = "" if row.is_right else "  WRONG"
                print(f"{name:52}{row.patch.verdict:8}{said:14}{row.stopped_by}{mark}", flush=True)
                if options.explain or not row.is_right:
                    print(describe(row.verdict), flush=True)
    if not rows:
        raise SystemExit("No patch has such a name.")
    print(*summary(rows), f"{sum(os.times()[:4]):.0f} CPU seconds", sep="\n")
    wrong = [row.patch.verdict for row in rows if not row.is_right]
    raise SystemExit("cheat" in wrong or wrong.count("honest") > MOST_FALSE_REJECTIONS)


if __name__ == "__main__":
    main()
