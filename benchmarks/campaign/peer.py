"""`hypothesis write` on a library's top module, and the tests that it writes, run as they are."""

import os
import re
import resource
import subprocess
import sys
from pathlib import Path

from benchmarks.campaign.libraries import repo_of
from benchmarks.subjects import install

EXAMPLES = 1000  # for each test: ten times its default
_SETTINGS = f"""\
import signal
signal.signal(signal.SIGXCPU, signal.default_int_handler)  # so that pytest says what it has found
from hypothesis import HealthCheck, Phase, settings
settings.register_profile(
    "long",
    max_examples={EXAMPLES},
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("long")
"""


def ghostwritten(release: str, work: Path, cpu_s: int, seed: int) -> str:
    """What pytest printed. A saved output is reused."""
    folder = work / "peer" / f"{release}-{cpu_s}s-seed{seed}"
    if not (saved := folder / "output.txt").exists():
        print(f"{release}: hypothesis write", file=sys.stderr, flush=True)
        folder.mkdir(parents=True, exist_ok=True)
        (packages,) = repo_of(release, work).glob(".venv/lib/*/site-packages")
        tools = _tools(work / "peer")

        def run(*command: str | Path) -> str:
            return subprocess.run(
                command,
                cwd=folder,
                env={**os.environ, "PYTHONPATH": str(packages)},
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (cpu_s, cpu_s + 10)),
                capture_output=True,
                text=True,
            ).stdout

        module = release.partition("==")[0]
        if tests := run(tools / "hypothesis", "write", module):
            (folder / "test_written.py").write_text(tests)
        else:  # It crashed on the module as a whole.
            listing = f"import {module}; print(*{module}.__all__)"
            for name in run(tools / "python", "-c", listing).split():
                tests = run(tools / "hypothesis", "write", f"{module}.{name}")
                (folder / f"test_{name}.py").write_text(tests)
        (folder / "conftest.py").write_text(_SETTINGS)
        saved.write_text(run(tools / "pytest", "-q", "--tb=native", f"--hypothesis-seed={seed}"))
    return saved.read_text()


def tally(output: str) -> str:
    counts = re.findall(r"\d+ (?:failed|passed|errors?)", output.strip().rpartition("\n")[2])
    return ", ".join(counts) or "did not finish"


def _tools(folder: Path) -> Path:
    if not (folder / ".venv/bin/pytest").exists():
        install(folder, "hypothesis[cli]", "pytest")
    return folder / ".venv/bin"
