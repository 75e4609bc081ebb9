import json
import sqlite3
from contextlib import closing

from tests.cli.project import Project


def leave_unconfirmed(project, people):
    """As a pass leaves a finding when its time runs out, with a case that may not fail."""
    with closing(sqlite3.connect(project.root / ".vinv/ledger.db")) as ledger, ledger:
        [(document,)] = ledger.execute("SELECT document FROM findings")
        finding = json.loads(document) | {"repeats": "unconfirmed"}
        finding["case"]["steps"][0]["inputs"] = json.dumps({"query": {"people": people}})
        ledger.execute("UPDATE findings SET document = ?", (json.dumps(finding).encode(),))
    return finding["id"]


def test_an_unconfirmed_finding_is_confirmed_by_failing_but_not_fixed_by_passing(tmp_path):
    project = Project("sharing", tmp_path)
    assert project.vinv("run", "--once", "--budget", "10", "--seed", "1").returncode == 1

    def standing():
        [finding] = project.json("findings")[1]["findings"]
        return finding["state"], finding["repeats"]

    passing = project.vinv("replay", leave_unconfirmed(project, people=4))
    assert (passing.returncode, standing()) == (2, ("open", "unconfirmed"))
    assert "never seen to fail" in passing.stdout + passing.stderr

    failing = project.vinv("replay", leave_unconfirmed(project, people=0))
    assert (failing.returncode, standing()) == (1, ("open", "confirmed"))
