"""Dead code in the example shop, beside Vulture's list. Exits 1 if vinv lists something that ran.

coverage.py judges what ran, in a run of the shop's tests without vinv.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from vulture import Vulture

SHOP = Path(__file__).parents[1] / "examples/shop"
PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider")

Function = tuple[str, str]  # its file and its bare name


def python(repo: Path, *arguments: str, codes: tuple[int, ...] = (0,)) -> str:
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=repo,
        env={**os.environ, "VINV_MODEL": "none"},
        capture_output=True,
        text=True,
    )
    if done.returncode not in codes:
        raise SystemExit(f"{' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def vinv(repo: Path, *arguments: str) -> Any:
    return json.loads(python(repo, "-m", "vinv", *arguments, "--json", codes=(0, 1)))


def ran_in_tests(repo: Path) -> set[Function]:
    python(repo, "-m", "coverage", "run", "--source=shop", *PYTEST)
    files = json.loads(python(repo, "-m", "coverage", "json", "-q", "-o", "-"))["files"]
    return {
        (file, name.rpartition(".")[2])
        for file, measured in files.items()
        for name, function in measured["functions"].items()
        if name and function["executed_lines"]
    }


def by_vulture(repo: Path) -> set[Function]:
    vulture = Vulture()
    vulture.scavenge([repo / "shop", repo / "tests"])
    return {
        (item.filename.relative_to(repo).as_posix(), item.name)
        for item in vulture.get_unused_code()
        if item.typ in ("function", "method", "property")
    }


def by_vinv(repo: Path, reachability: str) -> set[Function]:
    return {
        (each["file"], each["symbol"].rpartition(".")[2])
        for section in vinv(repo, "dead-code")["sections"]
        if section["reachability"] == reachability
        for each in section["definitions"]
    }


def show(title: str, listed: set[Function], ran: set[Function]) -> None:
    idle = ", ".join(sorted(name for _, name in listed - ran)) or "none"
    print(f"{title:44}{len(listed):>7}{len(listed & ran):>10}   {idle}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", default="10", help="seconds for `vinv run`")
    budget = parser.parse_args().budget
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder).resolve() / "shop"
        shutil.copytree(SHOP, repo, ignore=shutil.ignore_patterns(".v*", "*.db"))
        (repo / ".venv").symlink_to(sys.prefix)
        ran, wrong = ran_in_tests(repo), set[Function]()
        print(f"{'Functions':44}{'listed':>7}{'that ran':>10}   the others")
        show("Vulture", by_vulture(repo), ran)
        python(repo, "-m", "vinv", "trace", "--", sys.executable, *PYTEST)
        for captured in ("tests", "tests + run"):
            if captured != "tests":
                vinv(repo, "run", "--once", "--seed=1", f"--budget={budget}")
            for reachability in ("no-references", "reached-from-live-code"):
                listed = by_vinv(repo, reachability)
                show(f"vinv, {captured}: {reachability}", listed, ran)
                wrong |= listed & ran
    raise SystemExit(f"These ran: {sorted(wrong)}" if wrong else 0)


if __name__ == "__main__":
    main()
