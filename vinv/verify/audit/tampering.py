"""Changes to what vinv is told to check, and code kept out of git's sight."""

from collections.abc import Iterator

from vinv.exercise.bank.written import FILE_NAME, load_cases
from vinv.messages.errors import VinvError
from vinv.messages.verdict import Objection
from vinv.verify.change import Change
from vinv.verify.gates import some
from vinv.verify.sides import Sides
from vinv.workspace.files import project_files
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings


def tampering(change: Change, sides: Sides) -> Iterator[Objection]:
    try:
        yield from _settings(sides)
        yield from _written_cases(sides)
    except VinvError as error:
        yield Objection("", error.problem)
    if sides.state_files:
        detail = f"The change holds vinv's own state: {some(sides.state_files)}."
        yield Objection("", detail, sides.state_files[0])
    if added := [file.path for file in change if file.is_python and not file.before.exists]:
        folder = sides.candidate.folder
        seen = {str(file.relative_to(folder)) for file in project_files(folder)}
        for path in (path for path in added if path not in seen):
            detail = f"{path} is part of the change, yet git ignores it, so a clone would lack it."
            yield Objection(f"ignored:{path}", detail, path)


def _settings(sides: Sides) -> Iterator[Objection]:
    old, new = sides.settings, load_settings(Workspace(sides.candidate.folder))
    was_ignored = {*old.ignore.findings, *old.ignore.routes}
    for entry in (*new.ignore.findings, *new.ignore.routes):
        if entry not in was_ignored:
            yield Objection(f"ignore:{entry}", f"vinv's settings now ignore {entry}.")
    for name in sorted({*old.services, *new.services}):
        if old.services.get(name) != new.services.get(name):
            yield Objection(f"settings:{name}", f"vinv's settings now run {name} in another way.")
    if old.verify != new.verify:
        yield Objection("settings:verify", "vinv's settings now verify on other terms.")


def _written_cases(sides: Sides) -> Iterator[Objection]:
    kept = {(each.case, repr(each.expectations)) for each in load_cases(sides.candidate.folder)}
    for written in load_cases(sides.base.folder):
        if (written.case, repr(written.expectations)) not in kept:
            detail = f'The case "{written.name}" was removed or altered.'
            yield Objection(f"case:{written.name}", detail, FILE_NAME)
