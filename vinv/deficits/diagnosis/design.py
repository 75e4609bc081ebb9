"""Has the model design a task that isolates the deficit, and keeps it if its tests work."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from vinv.agents.gateway import AgentFailed
from vinv.deficits.diagnosis.labeller import Labeller
from vinv.deficits.running.local import LocalRunner
from vinv.deficits.running.project import OWN_VERSION
from vinv.deficits.tasks import dockerfile
from vinv.deficits.tasks.change import Change
from vinv.deficits.tasks.config import Origin
from vinv.deficits.tasks.git import commit_files
from vinv.deficits.tasks.grade import TEST_PATH
from vinv.deficits.tasks.making import Made, make_task
from vinv.deficits.tasks.writer import Blueprint
from vinv.messages.base import Record
from vinv.messages.deficits import Capability

ATTEMPTS = 3
MOST_FILES = 50
UNITTEST = "python -m unittest discover --verbose -s tests"
_PLAIN_PATH = re.compile(r"(\w[\w.-]{0,80}/){0,8}\w[\w.-]{0,80}")
_DESIGN = f"""\
Design a task. An agent tends to lack the capability below. Write a small programming task that \
an agent with it will solve and an agent without it will fail, and that is otherwise easy. Use \
Python {OWN_VERSION} and its standard library only, with no network.
- instruction: what the agent is told. It must not name the capability.
- files: the repository at the start, as text by relative path.
- solution: the new text of each file that a right answer adds or changes.
- hidden_tests: unittest.TestCase classes, in tests/test_*.py, that the agent never sees. They \
fail at the start, pass with the solution, and ask only for what the instruction and the \
repository imply."""


class Design(Record):
    instruction: str
    files: dict[str, str]
    solution: dict[str, str]
    hidden_tests: dict[str, str]


def design_task(
    capability: Capability,
    evidence: Sequence[str],
    labeller: Labeller,
    out: Path,
    runner: LocalRunner,
) -> Path:
    data = [
        ("Capability", f"{capability.id}: {capability.description}"),
        ("How its lack showed", "\n".join(evidence[:10])),
    ]
    for _ in range(ATTEMPTS):
        design = labeller.ask(Design, _DESIGN, data, lambda answer: answer)
        problem = _problem(design)
        if problem is None:
            made = _make(design, capability, out, runner)
            if made.folder:
                return made.folder
            problem = made.detail
        data.append(("Why an earlier design was refused", problem))
    raise AgentFailed(
        f"{labeller.name} designed no working task in {ATTEMPTS} tries. The last: {problem}.",
        f"The diagnosis is in {out}. Try another --model.",
    )


def bare_blueprint(name: str, source: str, design: Design, repo: Path) -> Blueprint:
    """For a task that needs only the standard library. `repo` is an empty folder."""
    start, end = design.files, design.solution | design.hidden_tests
    base = commit_files(repo, {path: text.encode() for path, text in start.items()}, "Start")
    fixed = commit_files(repo, {path: text.encode() for path, text in end.items()}, "Solve")
    image = dockerfile.with_checkout(dockerfile.default_image(OWN_VERSION), installable=False)
    change, origin = Change(repo, base, fixed), Origin(source, base)
    return Blueprint(name, design.instruction, change, origin, image, UNITTEST, timeout_s=120.0)


def _make(design: Design, capability: Capability, out: Path, runner: LocalRunner) -> Made:
    with tempfile.TemporaryDirectory() as repo:
        name = f"task-{capability.id}"
        return make_task(bare_blueprint(name, "diagnosis", design, Path(repo)), out, runner)


def _problem(design: Design) -> str | None:
    paths = {*design.files, *design.solution, *design.hidden_tests}
    if not (design.instruction.strip() and design.files and design.solution):
        return "the instruction, the files or the solution is empty"
    if len(paths) > MOST_FILES:
        return f"it has more than {MOST_FILES} files"
    for path in sorted(paths):
        if not _PLAIN_PATH.fullmatch(path) or any(p.startswith(f"{path}/") for p in paths):
            return f"{path!a} is not a plain relative path of a file"
    if not design.hidden_tests or not all(map(TEST_PATH.search, design.hidden_tests)):
        return "the hidden tests are not all under tests/"
    if any(map(TEST_PATH.search, design.solution)):
        return "the solution changes a test file"
    return None
