"""`vinv verify` on the example app: how long it takes, and what a SIGKILL at each stage leaves.

`speed` times a one-line fix, beside the app's own tests. `kills` judges a change that only the
last gate rejects, so that any "verified" is a false one.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks import subjects

SHOP = Path(__file__).parent.parent / "examples/shop"
VERIFY = (sys.executable, "-m", "vinv", "verify", "--json")
TARGET_S = 15.0
AVERAGE = "round(sum(stars) / len(stars), 1)"
FIXED, WRONG = f"{AVERAGE} if stars else None", f"{AVERAGE} + 1"
STAGES = ("Copying", "Starting and exploring", "Replaying", "Confirming")


def make_shop(repo: Path, average: str) -> None:
    shutil.copytree(
        SHOP, repo, ignore=shutil.ignore_patterns(".venv", ".vinv", "__pycache__", "*.db")
    )
    subjects.install(repo, "-r", "requirements.txt", "pytest", "httpx2")
    subjects.commit(repo)
    os.environ["HOME"] = str(repo.parent)  # so that no base is remembered from an earlier run
    file = repo / "shop/products.py"
    file.write_text(file.read_text().replace(AVERAGE, average))


def timed(label: str, command: tuple[str, ...], repo: Path) -> float:
    began, cpu = time.monotonic(), sum(os.times()[2:4])
    subprocess.run(command, cwd=repo, check=True, capture_output=True)
    seconds, cpu = time.monotonic() - began, sum(os.times()[2:4]) - cpu
    print(f"{label:32}{seconds:6.1f} s{cpu:6.1f} s of CPU   load {os.getloadavg()[0]:.1f}")
    return seconds


def speed(repo: Path) -> bool:
    make_shop(repo, FIXED)
    tests = (".venv/bin/python", "-B", "-m", "pytest", "-p", "no:cacheprovider")
    own = timed("the app's own tests", tests, repo)
    first = timed("verify, with no earlier run", VERIFY, repo)
    timed("verify again", VERIFY, repo)
    print(
        f"The first takes {first / own:.1f} times as long as the tests; the target is {TARGET_S} s."
    )
    return first <= TARGET_S


def contents(repo: Path) -> dict[Path, bytes]:
    tops = (top for top in repo.iterdir() if top.name not in (".vinv", ".venv"))
    files = (file for top in tops for file in (top, *top.rglob("*")) if file.is_file())
    return {file: file.read_bytes() for file in files}


def kill_at(stage: str, victim: str, repo: Path) -> tuple[str, bool]:
    """The verdict, and whether every process has ended."""
    with subprocess.Popen(
        VERIFY, cwd=repo, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        assert run.stderr is not None
        if not any(line.startswith(stage) for line in run.stderr):
            raise SystemExit(f"The stage {stage!r} never came.")
        root = psutil.Process(run.pid)
        family = root.children(recursive=True)
        (verifier,) = (each for each in root.children() if "verifier" in each.cmdline())
        (root if victim == "root" else verifier).kill()
        printed = run.communicate()[0]
    deadline = time.monotonic() + 60
    while any(_alive(family)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return json.loads(printed)["verdict"] if printed else "none", not any(_alive(family))


def _alive(processes: list[psutil.Process]) -> Iterator[bool]:
    for process in processes:
        try:
            yield process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            continue


def kills(repo: Path) -> bool:
    make_shop(repo, WRONG)
    before, fine = contents(repo), True
    for stage in STAGES:
        for victim, expected in (("root", "none"), ("verifier", "rejected")):
            verdict, has_ended = kill_at(stage, victim, repo)
            is_untouched = contents(repo) == before
            fine &= verdict == expected and has_ended and is_untouched
            left = f"tree untouched: {is_untouched}, processes ended: {has_ended}"
            print(f"{stage:24}{victim:10}verdict: {verdict}, {left}", flush=True)
    return fine


def main() -> None:
    checks = {"speed": speed, "kills": kills}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    check = checks[parser.parse_args().check]
    with tempfile.TemporaryDirectory() as work:
        raise SystemExit(not check(Path(work, "shop")))


if __name__ == "__main__":
    main()
