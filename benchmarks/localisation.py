"""How often `rank_suspects` names the function that holds a seeded fault.

Seeds one fault at a time in real packages, on a line that their tests run, and traces the test
suite. A fault that no test notices, or that stops the suite, is drawn again. Each capture is kept
under --folder, so a second run only ranks.
"""

import argparse
import os
import random
import resource
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import anyio
import msgspec
from uv import find_uv_bin

from benchmarks.mutations import Mutation, mutations
from vinv.analysis.capture import line_id, read_captures
from vinv.analysis.evidence import gather
from vinv.analysis.ingest import new_capture, open_ingester
from vinv.analysis.suspects import ochiai
from vinv.messages.tracing import TraceOptions
from vinv.operations.runtime import MAX_RESULTS, rank_suspects
from vinv.tracer.launch import traced_environment
from vinv.workspace.layout import Workspace

TARGETS = {1: 0.55, 5: 0.85}
CPU_LIMIT_S = 60
WALL_LIMIT_S = 600
MEMORY_LIMIT = 4 << 30
TEST_REQUIREMENTS = (
    *("pytest==8.4.2", "hypothesis", "cloudpickle", "pympler"),
    *("asgiref", "greenlet", "python-dotenv", "trio"),
)
NO_HYPOTHESIS = ("-p", "no:hypothesispytest")


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    options: tuple[str, ...]  # for pytest: they leave out the slow, generated tests


PACKAGES = (
    Package("flask", "3.1.3", NO_HYPOTHESIS),
    Package("jinja2", "3.1.6", NO_HYPOTHESIS),
    Package("click", "8.5.1", (*NO_HYPOTHESIS, "--ignore=tests/test_stream_lifecycle.py")),
    Package("attrs", "26.1.0", ("-m", "not hypothesis")),
)


class Fault(msgspec.Struct):
    file: str
    mutation: Mutation


class Suite:
    def __init__(self, folder: Path, package: Package) -> None:
        self.package = package
        self.folder = folder
        self.source = Workspace(folder / f"{package.name}-{package.version}")
        self.kept = folder / "captures" / package.name

    def faults(self, seed: int, count: int) -> Iterator[tuple[Fault, Workspace]]:
        baseline = self.kept / "baseline"
        if not baseline.exists() and not self._trace(baseline, []):
            sys.exit(f"The tests of {self.package.name} do not run in {self.source.root}.")
        candidates, broken = self._candidates(Workspace(baseline))
        # Even and odd seeds share no function, so what is tuned on one is new to the other.
        candidates = [
            fault
            for fault in candidates
            if zlib.crc32(fault.mutation.function.encode()) % 2 == seed % 2
        ]
        random.Random(seed).shuffle(candidates)
        for fault in candidates:
            if not count:
                return
            where = fault.mutation
            kept = self.kept / f"{where.line}-{zlib.crc32(msgspec.json.encode(fault)):08x}"
            if not kept.exists():
                self._trace_with(fault, kept, broken)
            with read_captures(Workspace(kept)) as captures:
                noticed = any(capture.row.failed_runs for capture in captures)
            if noticed:
                count -= 1
                yield fault, Workspace(kept)

    def _candidates(self, baseline: Workspace) -> tuple[list[Fault], list[str]]:
        """Faults on lines that passing tests run, and the tests that fail with no fault."""
        with read_captures(baseline) as (capture,):
            tested = {line for line, _, passed, _ in capture.stored.lines() if passed}
            faults = [
                Fault(path, mutation)
                for path, file in sorted(capture.files.items())
                if path.startswith("src/")
                for mutation in mutations((self.source.root / path).read_bytes())
                if line_id(file, mutation.line) in tested
            ]
            return faults, [failure.name for failure in capture.stored.failures(limit=1000)]

    def _trace_with(self, fault: Fault, kept: Path, broken: list[str]) -> None:
        path = self.source.root / fault.file
        original = path.read_bytes()
        try:
            path.write_bytes(fault.mutation.apply(original))
            self._trace(kept, [f"--deselect={test}" for test in broken])
        finally:
            path.write_bytes(original)
        kept.mkdir(exist_ok=True)  # left empty when the suite did not finish

    def _trace(self, kept: Path, options: list[str]) -> bool:
        shutil.rmtree(self.source.state, ignore_errors=True)
        capture_id, spool_dir = new_capture(self.source, "trace", "pytest")
        tracing = TraceOptions(str(self.source.root), str(spool_dir), str(self.folder / "bytecode"))
        env = {**os.environ, "PYTHONPATH": str(self.source.root / "src"), "PYTHONHASHSEED": "0"}
        command = [self.folder / "venv/bin/python", "-m", "pytest", "-q", "--tb=no", "tests"]
        try:
            status = subprocess.run(
                [*command, "-p", "no:cacheprovider", *self.package.options, *options],
                cwd=self.source.root,
                env=traced_environment(env, tracing),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=WALL_LIMIT_S,
                preexec_fn=_limit_runaway_faults,
            ).returncode
        except subprocess.TimeoutExpired:
            return False
        if status not in (0, 1):
            return False
        anyio.run(_finish, self.source, capture_id)
        kept.mkdir(parents=True)
        self.source.state.rename(Workspace(kept).state)
        return True


def _limit_runaway_faults() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_LIMIT_S, CPU_LIMIT_S))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))


async def _finish(workspace: Workspace, capture_id: str) -> None:
    async with open_ingester(workspace) as ingester:
        await ingester.finish(capture_id)


def prepare(folder: Path) -> None:
    """Downloads once. The sources are unpacked each time, in case a killed run left a fault."""
    python, sdists = folder / "venv/bin/python", folder / "sdists"
    if not sdists.exists():
        pins = [f"{package.name}=={package.version}" for package in PACKAGES]
        names = ",".join(package.name for package in PACKAGES)
        uv, quiet = find_uv_bin(), "--quiet"
        for command in (
            [uv, "venv", quiet, "--seed", "--clear", "-p", sys.executable, folder / "venv"],
            [uv, "pip", "install", quiet, "--compile", "-p", python, *pins, *TEST_REQUIREMENTS],
            [
                python,
                "-m",
                "pip",
                "download",
                quiet,
                "--no-deps",
                "--no-binary",
                names,
                "-d",
                sdists,
                *pins,
            ],
        ):
            subprocess.run(command, check=True)
    for sdist in sdists.glob("*.tar.gz"):
        with tarfile.open(sdist) as archive:
            archive.extractall(folder, filter="data")


def chances(fault: Fault, workspace: Workspace) -> dict[str, dict[int, float]]:
    """For each method, the chance that the faulty function is among its first 1 and first 5."""

    def is_faulty(file: str, symbol: str) -> bool:
        name = symbol.replace(".<locals>", "")
        return file == fault.file and name.endswith(f".{fault.mutation.function}")

    ranked = rank_suspects(workspace, MAX_RESULTS).suspects
    with read_captures(workspace) as (capture,):
        spectrum = gather(capture, [])
    by_function, by_line = [], []
    for function, evidence in spectrum.functions.items():
        faulty = is_faulty(function.file, function.symbol)
        lines = [ochiai(*counts, spectrum.failed) for counts in evidence.lines.values()]
        by_function.append((ochiai(evidence.failed, evidence.passed, spectrum.failed), faulty))
        by_line.append((max(lines, default=0), faulty))
    methods = {
        "vinv": [(-at, is_faulty(s.file, s.symbol)) for at, s in enumerate(ranked)],
        "Ochiai by function": by_function,
        "Ochiai by best line": by_line,
    }
    return {name: {top: chance(scored, top) for top in TARGETS} for name, scored in methods.items()}


def chance(scored: list[tuple[float, bool]], top: int) -> float:
    """Ties are broken at random."""
    own = max((score for score, faulty in scored if faulty), default=None)
    if own is None:
        return 0.0
    above = sum(score > own for score, _ in scored)
    tied = sum(score == own for score, _ in scored)
    return min(1.0, max(0, top - above) / tied)


def report(title: str, results: list[dict[str, dict[int, float]]]) -> bool:
    print(f"{title} ({len(results)} faults)")
    rates = {
        method: {top: sum(r[method][top] for r in results) / len(results) for top in TARGETS}
        for method in results[0]
    }
    for method, rate in rates.items():
        print(f"  {method:<20} first {rate[1]:>6.1%}   top five {rate[5]:>6.1%}", flush=True)
    return all(rates["vinv"][top] >= target for top, target in TARGETS.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "vinv-faults"))
    parser.add_argument("--seed", type=int, default=1, help="the ranking was tuned on 0")
    parser.add_argument("--faults", type=int, default=20, help="for each package")
    parser.add_argument("--prepare", action="store_true", help="only download, to run offline")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    prepare(folder)
    if arguments.prepare:
        return
    results = []
    for package in PACKAGES:
        faults = Suite(folder, package).faults(arguments.seed, arguments.faults)
        results += (own := [chances(fault, workspace) for fault, workspace in faults])
        report(f"{package.name} {package.version}", own)
    sys.exit(
        0 if report("All", results) else "Missed the target of 55% first, 85% in the top five."
    )


if __name__ == "__main__":
    main()
