import shlex
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.agents.scripted import ScriptedAgent
from tests.analysis.support import capture, project
from vinv.index.answers.critic import objection
from vinv.index.build import refresh
from vinv.messages.agent import AgentChoice
from vinv.messages.answers import Citation, Claim, Observation
from vinv.operations.ask import ask

FILES = {
    ".env": "MAIL_PASSWORD=plainwords\n",
    "auth.py": """\
def check_password(given):
    password = "hunter-two-2"
    return len(given) >= 12 and given == password
""",
    "main.py": "import auth\nfor each in ('a', 'b', 'c'):\n    auth.check_password(each)\n",
}
QUESTION = "where do we check the password?"
CITED = {"file": "auth.py", "line": 3, "last_line": 3, "quote": "len(given) >= 12"}


def traced(root):
    workspace = project(root, FILES)
    capture(workspace, "main.py")
    refresh(workspace)
    return workspace


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return traced(tmp_path_factory.mktemp("ask"))


def citing(text, **changes):
    return {"text": text, "citations": [CITED | changes]}


def test_with_no_agent_the_answer_is_the_evidence(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    answer = ask(workspace, QUESTION, AgentChoice(), print)
    assert (answer.agent, answer.evidence.code[0].symbol) == (None, "auth.check_password")
    totals, call = answer.evidence.observations
    assert totals.text.startswith("Calls 3,") and "returned False" in call.text
    assert "No coding agent" in answer.notes[-1]


def test_only_claims_that_their_citations_bear_out_stand(workspace, tmp_path):
    true = [
        citing("`check_password` wants 12 characters, on line 3.", file="./auth.py"),
        citing("It is in the source.", line=2, quote='password = "hunter-two-2"'),
        {"text": "It ran 3 times.", "observations": ["O1"]},
    ]
    false = {
        "cites nothing": {"text": "Trust me."},
        "not a source file": citing("See.", file=".env", line=1, last_line=1, quote="MAIL"),
        "no lines": citing("See.", line=30, last_line=31),
        "quote is not in": citing("See.", line=1, last_line=2),
        "quotes nothing": citing("See.", quote=" "),
        "number 16": citing("It wants 16 characters."),
        "line 1 is not": citing("See auth.py:1."),
        "`bcrypt`": citing("It uses `bcrypt`."),
        "no observation O9": {"text": "It ran.", "observations": ["O9"]},
        "number 400": {"text": "It ran 400 times.", "observations": ["O1"]},
    }
    agent = ScriptedAgent(tmp_path / "agent", {"claims": [*true, *false.values()]})
    answer = ask(workspace, f"{QUESTION} plainwords", agent.choice, print)
    assert [claim.text for claim in answer.claims] == [claim["text"] for claim in true]
    for reason, struck in zip(false, answer.struck, strict=True):
        assert reason in struck.reason
    (prompt,) = agent.prompts
    assert "def check_password" in prompt
    assert "hunter" not in prompt and "plainwords" not in prompt


def test_what_was_seen_of_older_source_supports_nothing(tmp_path):
    workspace = traced(tmp_path / "repo")
    (workspace.root / "auth.py").write_text(FILES["auth.py"].replace("12", "14"))
    refresh(workspace)
    claims = [{"text": "It ran 3 times.", "observations": ["O1"]}, citing("It checks the length.")]
    agent = ScriptedAgent(tmp_path / "agent", {"claims": claims})
    answer = ask(workspace, QUESTION, agent.choice, print)
    assert not answer.claims
    assert "before the source changed" in answer.struck[0].reason
    assert "today" in answer.struck[1].reason


def test_an_agent_that_fails_leaves_the_evidence(workspace):
    failing = AgentChoice(command=shlex.join([sys.executable, "-c", "exit('no credit')"]))
    answer = ask(workspace, QUESTION, failing, print)
    assert answer.evidence.code and "no credit" in answer.notes[-1]


@given(st.integers(0, 10**9), st.integers(2, 1000))
def test_a_number_may_be_rounded_but_not_changed(thousandths, error):
    value = thousandths / 1000
    seen = {"O": Observation("O", "f", "f.py", "c", f"mean time {value:.3f} ms")}

    def against(number):
        return objection(Claim(f"It takes {number}ms.", observations=("O",)), lambda _: [], seen)

    assert not against(f"{value:,.1f}") and not against(round(value))
    assert against(round(value) + error)


@given(st.text(), st.text(), st.integers(), st.integers())
def test_the_critic_takes_any_claim(text, quote, first, last):
    lines = ['key = "***"', "total = 1_000"]
    said = objection(Claim(text, (Citation("f.py", first, last, quote),)), lambda _: lines, {})
    assert said or 1 <= first <= last <= 2
