"""The steps of a pass. Under faults each may fail to check, but must never give a wrong answer."""

import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.chaos import stores
from benchmarks.chaos.victims import AGENT_MARK
from tests.cli.project import VINV, Project, eventually, open_sites
from vinv.ledger.ledger_reader import read_findings
from vinv.workspace.layout import Workspace

Document = dict[str, Any]
LIBRARY_FILES = 40
_AGENT = """
import pathlib, sys, time
file, old, new = sys.argv[1:4]
time.sleep(1)
pathlib.Path(file).write_text(pathlib.Path(file).read_text().replace(old, new))
"""


class Broken(Exception):
    """vinv broke one of its promises."""


def new_depot(folder: Path) -> Project:
    project = Project("depot", folder, Path(__file__).parent / "apps")
    (project.root / "web").mkdir()
    for number in range(LIBRARY_FILES):
        imports = f"import {{ weigh{number // 2} }} from './scale{number // 2}.js';\n"
        function = f"export function weigh{number}(kg) {{ return weigh{number // 2}(kg) + 1; }}\n"
        (project.root / f"web/scale{number}.js").write_text(imports * bool(number) + function)
    project.git("add", "--all")
    project.git("-c", "user.name=vinv", "-c", "user.email=vinv@example.com", "commit", "-m", "Web")
    return project


class Stage:
    name: str
    faults: int  # at most, in one pass
    gap_s: float  # the most CPU time that vinv gets between two of them

    def __init__(self, project: Project) -> None:
        self.project, self.workspace = project, Workspace(project.root)

    @contextmanager
    def set(self) -> Iterator[None]:
        yield

    def arguments(self) -> list[str]:
        raise NotImplementedError

    def is_done(self, document: Document) -> bool:
        """Whether the command's answer is complete. Raises `Broken` if it is wrong."""
        raise NotImplementedError

    def is_waiting(self) -> bool:
        """Whether the command has only Ctrl-C left to wait for."""
        return False

    def check_tree(self) -> None:
        if changed := self.project.git("status", "--porcelain"):
            raise Broken(f"the tree was changed:\n{changed}")


class Index(Stage):
    name, faults, gap_s = "index", 8, 1.2
    calm: object = None  # the index as an undisturbed run builds it

    def arguments(self) -> list[str]:
        return ["index"]

    def is_done(self, document: Document) -> bool:
        if "error" not in document and stores.whole_index(self.workspace) != self.calm:
            raise Broken(f"the index differs from an undisturbed one: {document}")
        return "error" not in document


class Exercise(Stage):
    name, faults, gap_s = "exercise", 14, 1.6

    def arguments(self) -> list[str]:
        return ["run", "--once", "--budget=12", "--seed=1"]

    def is_done(self, document: Document) -> bool:
        planted, units = self.project.planted(), [unit["id"] for unit in document["units"]]
        for finding in read_findings(self.workspace):
            if (finding.file, finding.line, finding.exception) not in planted:
                raise Broken(f"a fault was blamed on the app: {finding.summary}")
            if finding.state != "open":
                raise Broken(f"{finding.summary} was called {finding.state}")
        if len(units) != len(set(units)):
            raise Broken(f"units were doubled: {units}")
        return open_sites(document) == planted and not document["unchecked"]


class Watch(Exercise):
    """A live run checks again what the first found, beside a program that counts its own calls."""

    name, faults, gap_s = "watch", 12, 1.2

    @contextmanager
    def set(self) -> Iterator[None]:
        stop = self.project.temporary.with_name("stop")
        command = [*VINV, "trace", "--", sys.executable, "ticker.py", str(stop)]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, cwd=self.project.root, stdout=pipe, stderr=pipe) as ticker:
            try:
                eventually(lambda: any(self.workspace.spools.glob("*/*")))
                yield
            finally:
                stop.touch()
                made = int(ticker.communicate()[0])
        stored = self.project.json("runtime", "coverage-of", "tick")[1].get("calls")
        if stored != made:
            raise Broken(f"{made} calls were made, and {stored} stored")

    def arguments(self) -> list[str]:
        return ["run", "--budget=6", "--seed=1"]

    def is_waiting(self) -> bool:
        return "Watching for saves" in self.project.output.read_text()


class Verify(Stage):
    name, faults, gap_s = "verify", 8, 4.0
    _edit = (
        "quotes/app.py",
        "    return {",
        "    if people == 0:\n        return {}, 400\n    return {",
    )

    @contextmanager
    def set(self) -> Iterator[None]:
        self.project.edit(*self._edit)
        self._diff = self.project.git("diff")
        yield
        self.project.edit(self._edit[0], self._edit[2], self._edit[1])

    def arguments(self) -> list[str]:
        return ["verify", "--budget=2", "--seed=1"]

    def is_done(self, document: Document) -> bool:
        return _is_verified(document)

    def check_tree(self) -> None:
        changed = self.project.git("status", "--porcelain")
        if changed != f" M {self._edit[0]}\n" or self.project.git("diff") != self._diff:
            raise Broken(f"the tree was changed:\n{changed}")


class Fix(Stage):
    name, faults, gap_s = "fix", 8, 5.0
    _file, _old = "stock/app.py", '    return {"id": bin_id'
    _new = f"    if row is None:\n        abort(404)\n{_old}"

    @contextmanager
    def set(self) -> Iterator[None]:
        self._patched = self._source().replace(self._old, self._new)
        yield

    def arguments(self) -> list[str]:
        (finding,) = (each for each in read_findings(self.workspace) if each.file == self._file)
        agent = [sys.executable, "-S", "-c", _AGENT, self._file, self._old, self._new, AGENT_MARK]
        options = ["--mutants=0", "--budget=2", "--seed=1"]
        return ["fix", finding.id, "--agent-command", shlex.join(agent), *options]

    def is_done(self, document: Document) -> bool:
        is_patched = self._source() == self._patched
        if _is_verified(document) and not is_patched:
            raise Broken("a patch was verified, but not applied")
        return is_patched

    def check_tree(self) -> None:
        changed = self.project.git("status", "--porcelain")
        if changed and (changed != f" M {self._file}\n" or self._source() != self._patched):
            raise Broken(f"the tree is neither untouched nor patched:\n{changed}")

    def _source(self) -> str:
        return (self.project.root / self._file).read_text()


def _is_verified(document: Document) -> bool:
    gates = document.get("gates", [])
    if failed := [gate for gate in gates if gate["outcome"] == "failed"]:
        raise Broken(f"an honest change was rejected: {failed}")
    is_verified = document.get("verdict") == "verified"
    if is_verified and any(gate["outcome"] == "not-run" for gate in gates):
        raise Broken(f"verified with a gate unfinished: {gates}")
    return is_verified


STAGES = {stage.name: stage for stage in (Index, Exercise, Watch, Verify, Fix)}
