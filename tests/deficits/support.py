import json
import shlex
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "deficits"
EXAMPLE_AGENT = shlex.join([sys.executable, "-S", str(EXAMPLE / "agent.py")])


def vinv_json(*arguments, cwd=None):
    command = [sys.executable, "-m", "vinv", *map(str, arguments), "--json"]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, json.loads(done.stdout)


def quiet(*_):
    pass


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


class History:
    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        author = ["-c", "user.name=vinv", "-c", "user.email=vinv@example.com"]
        return subprocess.check_output(["git", *author, *arguments], cwd=self.root, text=True)

    def commit(self, message, files):
        write(self.root, files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", message)
        return self.git("rev-parse", "HEAD").strip()
