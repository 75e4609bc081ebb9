import subprocess
import sys

from tests.cli.project import VINV
from vinv.operations.dossier import dossier
from vinv.workspace.layout import Workspace

SCRIPT = """\
import os, signal

def serve():
    os.kill(os.getpid(), signal.SIGKILL)

def unused():
    return 1

serve()
"""


def test_a_function_that_never_returned_still_ran(tmp_path):
    (tmp_path / "vinv.toml").touch()
    (tmp_path / "app.py").write_text(SCRIPT)
    subprocess.run([*VINV, "trace", "--", sys.executable, "app.py"], cwd=tmp_path)
    subprocess.run([*VINV, "report"], cwd=tmp_path, check=True)
    functions = dossier(Workspace(tmp_path)).code_map.functions
    assert {each.name: each.ran for each in functions} == {"serve": True, "unused": False}
