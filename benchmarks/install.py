"""Installs vinv in each way that the README allows, and runs it outside the checkout.

Each run is followed by strace, and must name no address beyond loopback. Exits 1 if one fails.
"""

import argparse
import ipaddress
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from uv import find_uv_bin

from benchmarks.size.cost import new_repo
from tests.cli.project import APPS

ROOT = Path(__file__).resolve().parents[1]
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
NO_COMPILER = {"CC": "/bin/false"}
_ADDRESS = re.compile(r'inet_addr\("([^"]+)"\)|inet_pton\(AF_INET6, "([^"]+)"')


def run(*command: object, env: dict[str, str] | None = None) -> None:
    words = list(map(str, command))
    done = subprocess.run(words, env=os.environ | (env or {}), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr}")


def sources(work: Path) -> dict[str, str]:
    """Of the last commit."""
    run("git", "clone", "--quiet", ROOT, work / "clone")
    run(find_uv_bin(), "build", "--out-dir", work / "dist", work / "clone")
    return {
        "wheel": str(next(work.glob("dist/*.whl"))),
        "sdist": str(next(work.glob("dist/*.tar.gz"))),
        "git": f"git+{(work / 'clone').as_uri()}",
    }


def install(tool: str, python: str, source: str, folder: Path, env: dict[str, str]) -> Path:
    uv = find_uv_bin()
    if tool == "uv tool":
        places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
        run(uv, "tool", "install", "--python", python, source, env=env | places)
    else:
        run(uv, "venv", "--seed", "--no-project", "--python", python, folder)
        run(folder / "bin/pip", "install", "--no-compile", source, env=env)
    return folder / "bin/vinv"


def outside_addresses(log: Path) -> set[str]:
    named = {ipaddress.ip_address(v4 or v6) for v4, v6 in _ADDRESS.findall(log.read_text())}
    if not named:
        raise SystemExit("strace saw no connection at all, so its silence shows nothing.")
    return {str(each) for each in named if not (each.is_loopback or each.is_unspecified)}


def faults_of(vinv: Path, repo: Path, recorder: str) -> list[str]:
    log = repo.with_suffix(".strace")
    watch = ["strace", "-f", "--seccomp-bpf", "-A", "-o", log, "-e", "connect,sendto,sendmsg"]

    def ask(*arguments: str) -> dict:
        done = subprocess.run([*watch, vinv, *arguments, "--json"], cwd=repo, capture_output=True)
        return json.loads(done.stdout or "{}")

    checks = {
        "run": ask("run", "--once", "--budget=2", "--seed=1").get("findings"),
        "search": ask("search", "share").get("results"),
        "report": ask("report").get("file"),
        f"the {recorder} recorder": f'"{recorder}"' in json.dumps(ask("doctor")),
    }
    reached = [f"it reached {address}" for address in sorted(outside_addresses(log))]
    return [f"{name} failed" for name, held in checks.items() if not held] + reached


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pythons", nargs="+", default=PYTHONS)
    parser.add_argument("--all", action="store_true", help="both installers for each, not in turns")
    options, failed = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        ways = itertools.product(options.pythons, sources(work).items())
        for number, (python, (kind, source)) in enumerate(ways):
            tools = ("pip", "uv tool")
            for tool in tools if options.all else [tools[number % 2]]:
                folder = Path(tempfile.mkdtemp(dir=work))
                env, recorder = (NO_COMPILER, "python") if kind == "sdist" else ({}, "c")
                vinv = install(tool, python, source, folder / "env", env)
                repo = new_repo(folder / "app", {"notes.py": (APPS / "notes/notes.py").read_text()})
                faults = faults_of(vinv, repo, recorder)
                print(f"{python:6}{kind:7}{tool:9}{'; '.join(faults) or 'works'}", flush=True)
                failed |= bool(faults)
    sys.exit(failed)


if __name__ == "__main__":
    main()
