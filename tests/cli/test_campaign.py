"""A library's way through the real commands: run, export, fix, replay, regress and verify."""

import subprocess
import sys

from tests.campaign.hazards import APPS
from tests.cli.project import Project
from tests.episodes.agents import EditingAgent

FAULTY = "def initial(name: str) -> str:\n    return name[0]\n"


def commit(project):
    project.git(
        "-c", "user.name=vinv", "-c", "user.email=vinv@example.com", "commit", "-am", "Edit"
    )


def test_a_repo_with_no_service(tmp_path):
    project = Project("library", tmp_path, APPS)
    for name in ("faulty", "sound", "rivals"):
        (project.root / f"kit/{name}.py").unlink()
    (project.root / "tests/test_kit.py").unlink()
    (source := project.root / "kit/__init__.py").write_text(FAULTY)
    commit(project)

    code, report = project.json("run", "--once", "--budget", "600", "--seed", "1")
    (finding,) = report["findings"]
    assert (code, finding["unit"], finding["line"]) == (1, "kit.initial", 2)
    reasons = {oracle["name"]: oracle["reason"] for oracle in report["campaign"]["oracles"]}
    assert reasons["function"] == "" and "no HTTP service" in reasons["http"]
    assert sum(technique["defects"] for technique in report["campaign"]["techniques"]) == 1

    exported = project.vinv("findings", "--format", "pytest").stdout
    test = [sys.executable, "-B", "-c", f"{exported}\n[*vars().values()][-1]()"]
    assert b"IndexError" in subprocess.run(test, cwd=project.root, capture_output=True).stderr

    agent = EditingAgent(tmp_path / "agent", "edit('[0]', '[:1]', 'kit/__init__.py')")
    code, verdict = project.json("fix", finding["id"], "--agent-command", agent.command)
    assert (code, verdict["verdict"]) == (0, "verified"), verdict
    assert "kit.initial('')" in agent.prompts[0]
    assert subprocess.run(test, cwd=project.root).returncode == 0
    assert project.json("replay", finding["id"])[1]["outcome"] == "gone"
    commit(project)

    source.write_text(FAULTY)
    code, regressed = project.json("regress")
    assert code == 1
    assert [(d["unit"], d["direction"]) for d in regressed["diffs"]] == [
        ("kit.initial", "degraded")
    ]

    code, verdict = project.json("verify")
    (failed,) = (gate for gate in verdict["gates"] if gate["outcome"] == "failed")
    assert (code, failed["name"]) == (1, "replay")
    assert "kit.initial now fails, and the base does not" in failed["detail"]


def test_a_console_script_is_no_service_and_its_crash_is_a_defect(tmp_path):
    project = Project("toolbox", tmp_path, APPS)
    code, report = project.json("campaign", "--oracle", "cli", "--budget", "600")
    assert (code, [service["name"] for service in report["services"]]) == (1, ["code"])
    assert not report["coverage"]["lines_total"]
