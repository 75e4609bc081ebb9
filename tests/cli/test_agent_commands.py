"""`scenarios`, `dead-code` and `ask` through the real command. Only the agent is scripted."""

from tests.agents.scripted import ScriptedAgent
from tests.cli.project import Project

DOOR = "GET /doors/{name}/{code}"
INTO_THE_DOOR = [
    {"request": "POST /doors"},
    {"request": DOOR, "path": {"name": {"$from": "0 body /name"}, "code": "sesame"}},
]
KEY = "a-key-from-the-env"


def succeeded(project):
    _, report = project.json("run", "--once", "--budget=3", "--seed=1")
    limits = " ".join(report["services"][0]["limits"])
    return {unit["id"] for unit in report["units"] if unit["succeeded"]}, limits


def test_a_scenario_is_kept_if_it_gets_in_and_expires_when_it_stops(tmp_path):
    project = Project("vault", tmp_path)
    (project.root / ".env").write_text(f"CELLAR_KEY={KEY}\n")
    written = {
        DOOR: INTO_THE_DOOR,
        "GET /cellar": [{"request": "GET /cellar", "headers": {"X-Key": KEY}}],
        "GET /attic": [{"request": "GET /attic"}],
        "GET /loft": [{"request": "GET /loft", "query": {"password": "from-the-source"}}],
        "GET /shed": [{"request": "GET /shed", "as": "root"}],
        "GET /barn": [{"request": "POST /doors"}],
    }
    scenarios = [{"endpoint": unit, "steps": steps} for unit, steps in written.items()]
    agent = ScriptedAgent(tmp_path / "agent", {"scenarios": scenarios})
    assert succeeded(project)[0] == {"POST /doors"}

    code, result = project.json("scenarios", "--agent-command", agent.command)
    assert code == 0
    assert {each["unit"]: each["detail"] or each["outcome"] for each in result["attempts"]} == {
        DOOR: "kept",
        "GET /cellar": "it holds a credential, which vinv does not store",
        "GET /attic": "step 0, GET /attic, got 409",
        "GET /loft": "it holds a credential, which vinv does not store",
        "GET /shed": "step 0: 'root' is not one of anonymous, user, other-user, admin",
        "GET /barn": "its last step is not GET /barn",
    }
    assert "def open_door" in agent.prompts[0]
    stored = (path for path in (project.root / ".vinv").rglob("*") if path.is_file())
    assert not [path for path in stored if KEY.encode() in path.read_bytes()]
    assert DOOR in succeeded(project)[0]

    verdict = {"section": 1, "verdict": "delete", "reason": "Unused.\x1b[2J"}
    judge = ScriptedAgent(tmp_path / "judge", {"verdicts": [verdict]})
    listed = project.vinv("dead-code", "--agent-command", judge.command)
    assert listed.returncode == 0
    assert "vault.forgotten" in listed.stdout and "says delete: Unused.\\x1b" in listed.stdout
    evidence = project.vinv("ask", "--no-agent", "contents")
    assert evidence.returncode == 0 and f"One call, during {DOOR}" in evidence.stdout
    project.vinv("index")
    assert f"`{DOOR}` ran `vault.open_door`" in (project.root / ".vinv/vinv.md").read_text()

    project.edit("vault.py", "sesame", "barley")
    assert f"The scenario for {DOOR} has expired" in succeeded(project)[1]
