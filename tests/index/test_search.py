import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.analysis.support import PYTEST, SHOP, capture, edit, project
from tests.index.indexed import indexed
from vinv.index import words
from vinv.index.build import refresh
from vinv.index.search import search
from vinv.messages.errors import VinvError
from vinv.messages.index import Decision
from vinv.operations import graph
from vinv.operations import search as operations
from vinv.workspace import decisions

ACCOUNTS = {
    "accounts.py": '''
        SESSION_LIFETIME = 3600

        def verifyPassword(user, given):
            """Compare hashes in constant time."""

        def login_login_login(login):
            return login(login)

        def login(form):
            return form

        class Login:
            def login(self): ...
    ''',
    "tests/test_accounts.py": "def login(): ...\n",
}


@pytest.fixture(scope="module")
def accounts(tmp_path_factory):
    return indexed(tmp_path_factory.mktemp("accounts"), ACCOUNTS)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Imported as `shop`, which is not what the paths suggest."""
    files = {f"lib/{path}": text for path, text in SHOP.items() if "__init__" not in path}
    files["lib/conftest.py"] = ""
    files["lib/shop/audit.py"] = """
        from shop.prices import discount
        def recount(cart): return discount(cart.typical(), None)
        def yearly_audit(): return recount(None)
    """
    workspace = project(tmp_path_factory.mktemp("shop"), files)
    capture(workspace, *PYTEST)
    refresh(workspace)
    return workspace


def names(workspace, query, top_k=5):
    return [hit.symbol for hit in search(workspace, query, top_k).results]


def test_identifiers_split_into_words():
    assert words.split("parseHTTPHeader_v2 userIDs größe") == (
        ["parse", "http", "header", "v", "2", "user", "ids", "größe"]
    )


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("where do we verify passwords?", "accounts.verifyPassword"),
        ("comparing a hash", "accounts.verifyPassword"),
        ("VERIFYPASSWORD", "accounts.verifyPassword"),
        ("Login", "accounts.Login"),
        ("`Login.login()`", "accounts.Login.login"),
        ("accounts:login", "accounts.login"),
    ],
)
def test_the_first_hit(accounts, query, first):
    assert names(accounts, query)[0] == first


def test_every_exact_name_comes_before_any_other_hit_and_tests_last(accounts):
    hits = search(accounts, "login", 10).results
    assert [hit.exact for hit in hits[:5]] == [True] * 4 + [False]
    assert [hit.symbol for hit in hits[2:4]] == ["tests.test_accounts.login", "accounts.Login"]


def test_a_hit_shows_its_lines_and_a_constant_is_found_in_its_module(accounts):
    lines = (accounts.root / "accounts.py").read_text().splitlines()
    hit = search(accounts, "verifyPassword", 1).results[0]
    assert hit.definition.splitlines() == lines[hit.line - 1 : hit.last_line]
    assert hit.definition.startswith("def verifyPassword") and hit.runtime is None
    hit = search(accounts, "session lifetime", 1).results[0]
    assert (hit.kind, lines[hit.line - 1]) == ("module", "SESSION_LIFETIME = 3600")


@given(st.text(st.sampled_from("\"'*()^:-+{}\\%\0 ANDORlogin") | st.characters(), min_size=1))
def test_a_query_is_only_ever_text(accounts, text):
    assert "accounts.verifyPassword" in names(accounts, f"verify password NOT {text[:20]}", 20)
    assert len(names(accounts, text, 3)) <= 3


@pytest.mark.parametrize(("query", "top_k"), [(" ", 5), ("x" * 3000, 5), ("x", 0), ("x", 101)])
def test_limits_are_stated(accounts, query, top_k):
    with pytest.raises(VinvError, match="1 to "):
        anyio.run(operations.query, accounts, query, top_k)


def test_hits_carry_what_the_tracer_saw_and_its_name_for_them(shop):
    average = search(shop, "average", 1).results[0]
    assert average.symbol == "shop.prices.average"
    facts = average.runtime
    assert (facts.ran, facts.calls, facts.errors, facts.stale) == (True, 2, 1, False)
    assert not search(shop, "refund", 1).results[0].runtime.ran
    assert not search(shop, "recount", 1).results[0].runtime.ran
    assert search(shop, "test_plain", 1).results[0].runtime is None

    edit(shop, "lib/shop/prices.py", "-total", "0 - total")
    refresh(shop)
    assert search(shop, "average", 1).results[0].runtime.stale


def test_callers_are_marked_observed_static_or_guessed(shop):
    def marks(places):
        return {place.symbol.rpartition(".")[2]: place.edge for place in places}

    callers = anyio.run(graph.callers_of, shop, "discount").callers
    assert [(caller.calls, caller.edge) for caller in callers] == [(3, "observed"), (0, "static")]
    assert marks(callers) == {"total": "observed", "recount": "static"}
    above = marks(anyio.run(graph.blast_radius, shop, "discount", "up").callers)
    assert (above["checkout"], above["yearly_audit"]) == ("observed", "static")
    below = anyio.run(graph.blast_radius, shop, "yearly_audit", "down")
    assert marks(below.callees) == {
        "recount": "static",
        "discount": "static",
        "typical": "guessed",
        "average": "guessed",
    }
    assert (below.calls, below.total_callees, below.callers) == (0, 4, ())


def test_with_no_capture_callers_come_from_the_source_and_say_so(tmp_path):
    files = {"a.go": "package a\nfunc Open() {}\nfunc Run() { Open() }\n", "b.py": "def Run(): ..."}
    workspace = indexed(tmp_path, files)
    answer = anyio.run(graph.callers_of, workspace, "Open")
    assert [(caller.symbol, caller.edge) for caller in answer.callers] == [("a.Run", "static")]
    assert answer.capture is None and "source alone" in answer.notes[0]
    assert not anyio.run(graph.blast_radius, workspace, "a.Run", "up").callees
    for name, refusal in (("Run", "any of 2 functions"), ("Close", "Nothing has been traced")):
        with pytest.raises(VinvError, match=refusal):
            anyio.run(graph.callers_of, workspace, name)


def test_a_forgotten_decision_is_told_from_an_unknown_one(tmp_path, monkeypatch):
    monkeypatch.setattr(decisions, "KEPT", 2)
    workspace = indexed(tmp_path, {})
    ids = [f"{number:011x}-abcdef" for number in range(3)]
    for each in ids:
        decisions.remember(workspace, Decision(each, "lexical", 0, 1, ()))
    assert decisions.recall(workspace, ids[1]).id == ids[1]
    with pytest.raises(VinvError, match="too late"):
        decisions.recall(workspace, ids[0])
    for unknown in (decisions.new_id(), "../lock"):
        with pytest.raises(VinvError, match="No query"):
            decisions.recall(workspace, unknown)
