"""A user's repo in a temporary folder, driven through the real `vinv` command."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

APPS = Path(__file__).parent / "apps"
VINV = [sys.executable, "-m", "vinv"]


def eventually(look, within_s=120):
    deadline = time.monotonic() + within_s
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return seen


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Project:
    def __init__(self, app, folder, apps=APPS):
        self.root = folder / f"my {app} é"
        shutil.copytree(apps / app, self.root, ignore=shutil.ignore_patterns("__pycache__"))
        (self.root / ".venv").symlink_to(sys.prefix)
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        self.output = folder / "output.txt"
        self.env = {**os.environ, "TMPDIR": str(self.temporary)}
        self.git("init", "--quiet")
        self.git("add", "--all")
        self.git("-c", "user.name=vinv", "-c", "user.email=vinv@example.com", "commit", "-m", "App")

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.root, text=True)

    def vinv(self, *arguments):
        done = subprocess.run(
            [*VINV, *arguments], cwd=self.root, env=self.env, capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *arguments):
        done = self.vinv(*arguments, "--json")
        return done.returncode, json.loads(done.stdout)

    @contextmanager
    def running(self, *arguments):
        """`vinv run` in the background, in a process group of its own as under a shell."""
        with self.output.open("w") as output:
            process = subprocess.Popen(
                [*VINV, "run", *arguments],
                cwd=self.root,
                env=self.env,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            yield process
        finally:
            process.kill()
            process.wait()

    def wait_for_output(self, text, times=1):
        try:
            eventually(lambda: self.output.read_text().count(text) >= times)
        except AssertionError:
            raise AssertionError(f"no {text!r} in:\n{self.output.read_text()}") from None

    def actors(self):
        return {actor["name"]: actor for actor in self.json("status")[1]["actors"]}

    def saved_report(self):
        return json.loads((self.root / ".vinv/reports/findings.json").read_text())

    def edit(self, file, old, new):
        text = (self.root / file).read_text()
        assert old in text
        (self.root / file).write_text(text.replace(old, new))

    def planted(self):
        """The lines that the app's source marks with `# breaks:`."""
        return sorted(
            (path.relative_to(self.root).as_posix(), number, mark[1])
            for path in map(self.root.joinpath, self.git("ls-files", "*.py").splitlines())
            for number, line in enumerate(path.read_text().splitlines(), start=1)
            if (mark := re.search(r"# breaks: (\w+)", line))
        )


def open_sites(report):
    findings = [finding for finding in report["findings"] if finding["state"] == "open"]
    return sorted((each["file"], each["line"], each["exception"]) for each in findings)
