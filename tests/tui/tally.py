"""A small app with two defects, one of which speaks in markup and terminal escapes."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.cli.project import Project

MARKUP = "[red]```[a](command:b)\x1b]2;taken\x07"
AS_TEXT = "[red]```[a](command:b)\\x1b]2;taken\\x07"
GUARD = ("    return total //", "    if people == 0:\n        abort(400)\n    return total //")


@contextmanager
def tally(folder):
    """With a home of its own, since episodes keep their patches there."""
    with pytest.MonkeyPatch.context() as patch:
        (folder / "home").mkdir()
        patch.setenv("HOME", str(folder / "home"))
        yield Project("tally", folder, Path(__file__).parent / "apps")


def id_of(project, exception):
    findings = project.saved_report()["findings"]
    return next(each["id"] for each in findings if each["exception"] == exception)
