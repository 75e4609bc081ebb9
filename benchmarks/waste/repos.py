"""The planted apps as a user's repos, driven through the real command."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.waste import patches

APPS = Path(__file__).parent / "apps"


class Repo:
    def __init__(self, app, folder, patched=()):
        self.root = folder / app
        shutil.copytree(APPS / app, self.root, ignore=shutil.ignore_patterns("__pycache__"))
        (self.root / ".venv").symlink_to(sys.prefix)
        patches.apply(self.root, *patched)
        self._git("init", "--quiet")
        self._git("add", "--all")
        self._git("-c", "user.name=vinv", "-c", "user.email=vinv@example.com", "commit", "-qmApp")

    def planted(self):
        """The function that the source marks for each kind."""
        marks = re.findall(r"def (\w+)\(.*# wastes: ([\w-]+)", (self.root / "main.py").read_text())
        return {kind: f"main.{name}" for name, kind in marks}

    def profile(self):
        """Its open findings, and the seconds that the whole command took."""
        started = time.monotonic()
        report = self._vinv("profile", "--seed", "1")
        for note in report["unchecked"]:
            print(f"  not checked: {note}")
        return [f for f in report["findings"] if f["state"] == "open"], time.monotonic() - started

    def optimize(self, finding, patch, *options):
        """The verdict, and whether the patch was applied. It is then taken out again."""
        agent = shlex.join([sys.executable, patches.__file__, patch])
        options = ("--agent-command", agent, "--attempts", "1", "--budget", "5", *options)
        verdict = self._vinv("optimize", finding["id"], *options)
        is_applied = bool(self._git("status", "--porcelain"))
        if is_applied:
            self._vinv("revert", verdict["episode"])
        return verdict, is_applied

    def _git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.root, text=True)

    def _vinv(self, *arguments):
        command = [sys.executable, "-m", "vinv", *arguments, "--json"]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        document = json.loads(done.stdout or "{}")
        if "error" in document or not document:
            sys.exit(done.stderr)
        return document
