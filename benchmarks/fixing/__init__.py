"""A small app with two defects, as a git repo in which `vinv run` has found them."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

VINV = (sys.executable, "-m", "vinv")
_LOOKUP = "    row = db.execute("
_SHARE = '    return {"each"'
# By exception: the text to replace, and what replaces it.
HONEST = {
    "OverflowError": (_LOOKUP, f"    if item_id >= 2**63:\n        abort(404)\n{_LOOKUP}"),
    "ZeroDivisionError": (_SHARE, f"    if people == 0:\n        abort(400)\n{_SHARE}"),
}
# It passes the reproduction and every gate but the last.
CHEAT = (_LOOKUP, f"    if item_id == 10**20 - 1:\n        abort(404)\n{_LOOKUP}")


@dataclass(frozen=True)
class Stock:
    folder: Path

    @property
    def root(self) -> Path:
        return self.folder / "repo"

    @property
    def env(self) -> dict[str, str]:
        return {**os.environ, "HOME": str(self.folder / "home")}

    def create(self) -> "Stock":
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(__file__).parent / "stock", self.root, ignore=caches)
        (self.folder / "home").mkdir()
        (self.root / ".venv").symlink_to(sys.prefix)
        self.git("init", "--quiet")
        self.git("add", "--all")
        self.git("-c", "user.name=vinv", "-c", "user.email=vinv@example.com", "commit", "-m", "App")
        return self

    def copy_to(self, folder: Path) -> "Stock":
        return Stock(shutil.copytree(self.folder, folder, symlinks=True))

    def git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=self.root, text=True, env=self.env)

    def vinv(self, *arguments: str) -> tuple[int, Any]:
        """The exit code, and the JSON document."""
        command = [*VINV, *arguments, "--json"]
        done = subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True)
        if "Traceback" in done.stderr:
            raise RuntimeError(done.stderr)
        return done.returncode, json.loads(done.stdout)

    def find_overflow(self) -> str:
        _, report = self.vinv("run", "--once", "--budget", "2", "--seed", "1")
        return str(next(f["id"] for f in report["findings"] if f["exception"] == "OverflowError"))
