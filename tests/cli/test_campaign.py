"""A library's way through the real commands: run, export, fix, replay and regress."""

import subprocess
import sys

from tests.campaign.hazards import APPS
from tests.cli.project import Project

FAULTY = "def initial(name: str) -> str:\n    return name[0]\n"


def test_a_repo_with_no_service(tmp_path):
    project = Project("library", tmp_path, APPS)
    for name in ("faulty", "sound", "rivals"):
        (project.root / f"kit/{name}.py").unlink()
    (source := project.root / "kit/__init__.py").write_text(FAULTY)

    code, report = project.json("run", "--once", "--budget", "600", "--seed", "1")
    (finding,) = report["findings"]
    assert (code, finding["unit"], finding["line"]) == (1, "kit.initial", 2)
    reasons = {oracle["name"]: oracle["reason"] for oracle in report["campaign"]["oracles"]}
    assert reasons["function"] == "" and "no HTTP service" in reasons["http"]
    assert sum(technique["defects"] for technique in report["campaign"]["techniques"]) == 1

    exported = project.root / "exported.py"
    exported.write_text(project.vinv("findings", "--format", "pytest").stdout)
    test = [sys.executable, "-B", "-c", "import exported as e; getattr(e, dir(e)[-1])()"]
    assert b"IndexError" in subprocess.run(test, cwd=project.root, capture_output=True).stderr

    source.write_text(FAULTY.replace("[0]", "[:1]"))
    assert subprocess.run(test, cwd=project.root).returncode == 0
    assert project.json("replay", finding["id"])[1]["outcome"] == "gone"

    source.write_text(FAULTY)
    code, regressed = project.json("regress")
    assert code == 1
    assert [(d["unit"], d["direction"]) for d in regressed["diffs"]] == [
        ("kit.initial", "degraded")
    ]
