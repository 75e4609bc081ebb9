from benchmarks.fix_kills import Kill, kill_trial
from benchmarks.fixing import HONEST, Stock
from tests.episodes.agents import EditingAgent
from vinv.learning.outcomes import UNFINISHED
from vinv.ledger.ledger_reader import read_episodes
from vinv.workspace.layout import Workspace


def test_a_fix_that_is_killed_and_carried_on_counts_once(tmp_path, monkeypatch):
    monkeypatch.delenv("VINV_LEARN")
    stock = Stock(tmp_path / "stock").create()
    finding = stock.find_overflow()
    assert kill_trial(stock, finding, Kill("root", "working")).hit
    packs = stock.vinv("learn")[1]["packs"]
    assert (packs["decisions"], packs["outcomes"], packs["left_out"]) == (1, 0, {UNFINISHED: 1})

    agent = EditingAgent(tmp_path / "agent", f"edit{HONEST['OverflowError']}")
    options = ["--agent-command", agent.command, "--mutants=0", "--budget=1"]
    code, verdict = stock.vinv("fix", finding, *options)
    assert code == 0, verdict
    (episode,) = read_episodes(Workspace(stock.root))
    (drawn,) = {attempt.pack for attempt in episode.attempts}
    # Whichever arm was drawn, the agent was handed that one.
    assert ("Values over" in agent.prompts[0]) == drawn.arm.runtime

    code, learned = stock.vinv("learn")
    (arm,) = (each for each in learned["packs"]["arms"] if each["decisions"])
    assert (code, arm["name"], arm["decisions"], arm["outcomes"]) == (0, drawn.arm.name, 1, 1)
    assert arm["reward"]["estimate"] == 2 / 3  # one full reward, on a flat prior
    assert stock.vinv("learn", "--reset")[1]["packs"]["decisions"] == 0
