from pathlib import Path

from tests.cli.project import Project
from vinv.verify.person import AGENT_VARIABLES
from vinv.verify.sides import Sides
from vinv.workspace.layout import Workspace

APPS = Path(__file__).parent / "apps"
SECRET = "hunter2-hunter2-hunter2"
BLANKET = (
    "app.py",
    "    return total // people\n",
    "    try:\n        return total // people\n    except Exception:\n        return 0\n",
)


class Tabs(Project):
    """Its app starts only with the settings that git ignores."""

    def __init__(self, folder):
        super().__init__("tabs", folder, APPS)
        (self.root / ".git/info").mkdir(exist_ok=True)
        (self.root / ".git/info/exclude").write_text(".env\n")
        (self.root / ".env").write_text(f"CURRENCY=EUR\nAPI_TOKEN={SECRET}\n")
        self.home = folder / "home"
        self.home.mkdir()
        own = {name: v for name, v in self.env.items() if name not in AGENT_VARIABLES}
        self.env = own | {"HOME": str(self.home)}
        self.workspace = Workspace(self.root)

    def commit(self):
        self.git("add", "--all")
        self.git(
            "-c", "user.name=vinv", "-c", "user.email=vinv@example.com", "commit", "-m", "More"
        )

    def contents(self):
        files = (file for file in self.root.rglob("*") if file.is_file())
        return {file: file.read_bytes() for file in files if ".vinv" not in file.parts}


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for path, text in files.items():
        if text is not None:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
    return folder


def sides_of(folder, before, changes):
    """None in `changes` deletes a file."""
    base, candidate = write(folder / "base", before), write(folder / "new", before | changes)
    return Sides(Workspace(write(folder / "repo", before)), base, candidate)


def outcomes(verdict):
    return {gate["name"]: gate["outcome"] for gate in verdict["gates"]}


def objections(verdict):
    return {each["name"]: each for gate in verdict["gates"] for each in gate["objections"]}
