"""A repo shaped like a production template, with no environment and no vinv.toml."""

from pathlib import Path

from tests.cli.project import Project, open_sites

TEMPLATE = Path(__file__).parents[1] / "apps" / "template"
PROTECTED = ("GET /users/me", "GET /users/", "POST /notes/", "GET /notes/{note_id}")


def test_it_is_built_started_and_entered_as_both_kinds_of_user(tmp_path):
    project = Project(TEMPLATE.name, tmp_path, TEMPLATE.parent)
    (project.root / ".venv").unlink()
    project.git(
        "-c", "user.name=vinv", "-c", "user.email=vinv@example.com", "commit", "-am", "Bare"
    )

    code, report = project.json("run", "--once", "--budget", "20", "--seed", "1")

    assert [(each["name"], each["state"]) for each in report["services"]] == [("backend", "served")]
    assert {"user", "admin"} <= {each["name"] for each in report["identities"] if each["logged_in"]}
    succeeded = {unit["id"].replace("/api/v1", "") for unit in report["units"] if unit["succeeded"]}
    assert succeeded >= set(PROTECTED)
    assert code == 1
    assert {site[:2] for site in open_sites(report)} >= {site[:2] for site in project.planted()}
    assert project.git("status", "--porcelain") == ""
    assert list(project.root.glob(".vinv/cache/envs/*/lib/python3.14"))
    stored = (file for file in (project.root / ".vinv").rglob("*") if file.is_file())
    assert not [file for file in stored if b"canary-4e1b7c09d2" in file.read_bytes()]
