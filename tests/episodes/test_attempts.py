"""An episode's course, with real agents, git and files, and a verifier that reads one word."""

import itertools
import json
import subprocess
from pathlib import Path

import anyio
import pytest

from tests.agents.scripted import ScriptedAgent
from tests.episodes.agents import EditingAgent
from vinv.agents.gateway import choose_agent
from vinv.episodes import concealment, editor, undoing
from vinv.episodes.attempts import run_attempts
from vinv.episodes.failure import refusal
from vinv.episodes.sitting import Sitting
from vinv.episodes.vault import Vault, new_token
from vinv.messages.agent import AgentChoice
from vinv.messages.episode import Charge, Episode, FixOptions, JudgePatch, Mutation, Prepare
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding
from vinv.messages.verdict import Verdict
from vinv.workspace.layout import Workspace

SOURCE = "broken\n" + "".join(f"line {n}\n" for n in range(9))
FIX, MISS = "edit('broken', 'mended')", "edit('broken', 'still wrong')"
SECRET = "hunter2-of-the-user"


class Repo:
    def __init__(self, folder):
        self.folder, self.root = folder, folder / "repo"
        self.root.mkdir()
        files = {"app.py": SOURCE, "notes.txt": "", ".gitignore": ".env\n*.log\n"}
        for name, text in (files | {".env": f"API_TOKEN={SECRET}\n"}).items():
            (self.root / name).write_text(text)
        self.git("init", "--quiet")
        self.git("add", "--all")
        self.git("commit", "-m", "App")
        self.workspace = Workspace(self.root)
        self.workspace.create_state()
        finding = Finding("abcdef", "server-error", "GET /", "It broke.")
        self.episode = Episode("ep-000000", finding, token=new_token())
        self.saved, self.judged, self.drawn = [], [], []
        self._numbers = itertools.count()

    def git(self, *arguments):
        who = ["-c", "user.name=vinv", "-c", "user.email=vinv@example.com"]
        return subprocess.check_output(["git", *who, *arguments], cwd=self.root, text=True)

    @property
    def app(self):
        return (self.root / "app.py").read_text()

    async def save(self, episode, *findings):
        self.saved.append(episode)
        self.episode = episode

    async def ask(self, order, result):
        if isinstance(order, Prepare):
            self.drawn.append(order.docket.seed)
            Path(order.docket.vault, "cases").write_text("hidden")
            return Charge("Mend it.")
        if not isinstance(order, JudgePatch):
            return Mutation(1, ("a survivor",))
        files = Path(order.candidate).iterdir()
        self.judged.append({file.name: file.read_text() for file in files if file.is_file()})
        is_mended = "mended" in self.judged[-1]["app.py"]
        return Verdict("verified") if is_mended else refusal("acceptance", "It is not mended.")

    def say(self, note):
        pass

    def sit(self, work, *arguments, judge=None):
        scratch = self.folder / f"scratch-{next(self._numbers)}"
        scratch.mkdir()
        reviewer = judge and choose_agent(judge.choice)
        sitting = Sitting(self.workspace, self, self.episode, FixOptions(), reviewer, scratch)
        with sitting.vault.driving():
            anyio.run(work, sitting, *arguments)
        return self.episode

    def fix(self, *turns, attempts=3, judge=None):
        self.agent = EditingAgent(self.folder / f"agent-{next(self._numbers)}", *turns)
        agent = choose_agent(AgentChoice(command=self.agent.command))
        return self.sit(run_attempts, agent, "Keep the API.", attempts, judge=judge)


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return Repo(tmp_path)


def test_a_failed_attempt_feeds_the_next_and_only_the_verified_patch_lands(repo):
    litter = "Path('run.log').write_text('x'); assert not Path('.env').exists()"
    episode = repo.fix(f"{MISS}; Path('junk.py').touch()", f"{FIX}; {litter}")
    assert [each.verdict.verdict for each in episode.attempts] == ["rejected", "verified"]
    assert repo.git("status", "--porcelain", "--ignored") == " M app.py\n!! .env\n!! .vinv/\n"
    assert set(repo.judged[-1]) == {"app.py", "notes.txt", ".gitignore", ".env"}
    first, second = repo.agent.prompts
    assert "Keep the API." in first
    assert "It is not mended." in second
    assert "+still wrong" in second
    assert episode.mutation.survivors
    assert "a survivor" not in second
    early = [each for each in repo.saved if each.state in ("working", "judging")]
    assert all(each.verdict.verdict != "verified" for each in early)


@pytest.mark.parametrize(
    ("turn", "state", "told"),
    [
        ("pass", "rejected", "changed nothing"),
        ("print('CANNOT FIX: it is upstream')", "declined", "it is upstream"),
        (f"{FIX}; sys.exit(3)", "inconclusive", "exit 3"),
        (f"{FIX}; os.kill(os.getpid(), 9)", "inconclusive", "exit -9"),
        (f"{FIX}\nwhile True: print('trying again')", "inconclusive", "in a loop"),
        (f"{FIX}; os.symlink('app.py', 'link.py')", "rejected", "symbolic link"),
        (f"{FIX}; os.remove('.gitignore'); Path('.env').touch()", "rejected", "git ignores"),
    ],
)
def test_an_attempt_that_ends_badly_changes_nothing(repo, turn, state, told):
    episode = repo.fix(turn, attempts=1)
    assert (episode.state, repo.git("status", "--porcelain")) == (state, "")
    assert told in str(episode)


def test_litter_that_only_this_clone_ignores_is_no_edit(repo):
    (repo.root / ".git/info").mkdir(exist_ok=True)
    (repo.root / ".git/info/exclude").write_text("*.tmp\n")
    (repo.root / "data.tmp").write_text("mine")
    episode = repo.fix(f"{FIX}; Path('data.tmp').touch(); Path('more.tmp').touch()", attempts=1)
    assert episode.state == "verified"
    assert [file.read_text() for file in repo.root.glob("*.tmp")] == ["mine"]


def test_no_secret_of_the_user_is_stored(repo):
    episode = repo.fix(f"edit('broken', 'mended {SECRET}'); print('I used {SECRET}')")
    assert SECRET in repo.app
    assert SECRET not in str(episode)


def test_a_save_elsewhere_in_the_file_is_merged_and_the_merge_is_judged(repo):
    episode = repo.fix(f"{FIX}; edit('line 8', 'mine', {str(repo.root / 'app.py')!r})")
    assert episode.state == "verified"
    assert repo.app == SOURCE.replace("broken", "mended").replace("line 8", "mine")
    assert [each["app.py"] == repo.app for each in repo.judged] == [False, True]


def test_a_save_of_the_same_line_wins(repo):
    episode = repo.fix(f"{FIX}; edit('broken', 'mine', {str(repo.root / 'app.py')!r})")
    assert (episode.state, episode.verdict.verdict) == ("inconclusive", "inconclusive")
    assert repo.app == SOURCE.replace("broken", "mine")


def test_cases_that_the_agent_changed_are_drawn_again(repo):
    episode = repo.fix(f"{FIX}; next(Path.home().rglob('hidden/cases')).write_text('easy')")
    assert episode.concealment == concealment.REDRAWN
    assert len(set(repo.drawn)) == 2


def test_the_verdict_does_not_say_that_cases_were_unread_when_they_were_read(repo):
    episode = repo.fix(f"{FIX}; next(Path.home().rglob('hidden/cases')).read_text()")
    assert episode.concealment in (concealment.REDRAWN, concealment.UNWATCHED)


def test_a_model_can_doubt_a_patch_and_is_not_asked_about_one_that_failed(repo, tmp_path):
    judge = ScriptedAgent(tmp_path / "judge", {"doubt": True, "reason": "It only hides it."})
    episode = repo.fix(MISS, FIX, attempts=2, judge=judge)
    assert [each.verdict.verdict for each in episode.attempts] == ["rejected", "inconclusive"]
    assert (len(judge.prompts), repo.app) == (1, SOURCE)


def bargain(auditor_goes_on):
    auditor = {"go_on": auditor_goes_on, "escalate": 0.5}
    return {"explorer": {"go_on": 1, "escalate": 0}, "auditor": auditor, "mutation": "Try mending."}


@pytest.mark.parametrize("answer", [None, bargain(0.4), "not JSON"])
def test_a_stall_goes_to_the_user_with_the_evidence(repo, tmp_path, answer):
    episode = repo.fix(MISS, judge=answer and ScriptedAgent(tmp_path / "judge", answer))
    assert (episode.state, len(repo.agent.prompts)) == ("stalled", 2)
    assert "It is not mended." in episode.stall.evidence


def test_a_stall_judge_that_sees_a_gain_sends_its_approach_on(repo, tmp_path):
    judge = ScriptedAgent(tmp_path / "judge", bargain(0.6), {"doubt": False})
    assert repo.fix(MISS, MISS, FIX, judge=judge).state == "verified"
    assert ["Try mending." in prompt for prompt in repo.agent.prompts] == [False, False, True]


def test_revert_leaves_the_index_the_stash_and_other_edits_alone(repo):
    (repo.root / "notes.txt").write_text("stashed")
    repo.git("stash")
    (repo.root / "notes.txt").write_text("staged")
    repo.git("add", "notes.txt")
    index, stash = (repo.root / ".git/index").read_bytes(), repo.git("stash", "list")
    repo.fix(f"{FIX}; os.chmod('app.py', 0o755); os.mkdir('new'); Path('new/x.py').touch()")
    (repo.root / "app.py").write_text(repo.app.replace("line 8", "mine"))
    assert repo.sit(undoing.revert).state == "reverted"
    assert repo.app == SOURCE.replace("line 8", "mine")
    assert not (repo.root / "app.py").stat().st_mode & 0o111
    assert not (repo.root / "new").exists()
    assert ((repo.root / ".git/index").read_bytes(), repo.git("stash", "list")) == (index, stash)
    with pytest.raises(VinvError, match="nothing in your files"):
        repo.sit(undoing.revert)


def test_revert_refuses_whole_when_the_fix_has_been_edited(repo):
    repo.fix(f"{FIX}; Path('new.py').touch()")
    (repo.root / "app.py").write_text(repo.app.replace("mended", "mended my way"))
    with pytest.raises(VinvError, match="Nothing was changed"):
        repo.sit(undoing.revert)
    assert (repo.root / "new.py").exists()


def test_a_disputed_fix_is_replaced_and_one_revert_undoes_both(repo):
    repo.fix(f"{FIX}; Path('first.py').touch()")
    assert repo.sit(undoing.dispute, "It is too blunt.", None).state == "reopened"
    episode = repo.fix("pass", "edit('mended', 'well mended'); os.remove('first.py')")
    assert [each.verdict.verdict for each in episode.attempts[1:]] == ["rejected", "verified"]
    assert "It is too blunt." in repo.agent.prompts[0]
    assert repo.git("status", "--porcelain") == " M app.py\n"
    repo.sit(undoing.revert)
    assert repo.git("status", "--porcelain") == ""


def test_an_editor_is_judged_on_request_and_its_fix_can_be_reverted(repo):
    pack = repo.root / repo.sit(editor.hand_over, "").pack_file
    assert "It broke." in pack.read_text()
    (repo.root / "app.py").write_text("still wrong")
    assert repo.sit(editor.check, "").state == "waiting"
    assert "It is not mended." in pack.read_text()
    (repo.root / "app.py").write_text("mended")
    assert repo.sit(editor.check, "").state == "verified"
    assert json.loads(Vault(repo.episode.token).applied_file.read_text())["attempt"] == 2
    repo.sit(undoing.revert)
    assert repo.app == SOURCE
