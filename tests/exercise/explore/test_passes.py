import pytest

from tests.exercise.explore.support import SCRIPT, UVICORN, copy_app, explore, serving
from vinv.exercise.explore.solving import Solver
from vinv.exercise.passes import plan_pass, run_pass
from vinv.exercise.replay import replay
from vinv.messages.exploration import Checkpoint, Found, PassOrder, Progress
from vinv.messages.plan import MADE_UP, Credential, PrepareStep
from vinv.messages.settings import IgnoreSettings

VAULT_CASE = """
[[case]]
name = "opens"
[[case.step]]
request = "GET /vault?word=open%20sesame"
"""


def test_compared_values_open_every_guard(tmp_path):
    with serving(copy_app("guards", tmp_path)) as world:
        outcome = explore(world)
        found = outcome.by_function()
        assert set(found) == {
            "three_guards",
            "table_key",
            "prefix_and_length",
            "nested_arithmetic",
            "narrow_range",
            "header_value",
            "key_prefix",
        }
        assert {replay(world, finding).outcome for finding in outcome.findings} == {"fails"}
    assert {finding.repeats for finding in outcome.findings} == {"confirmed"}
    [step] = found["nested_arithmetic"].case.steps
    assert step.inputs.body == {"box": {"width": 4140}}
    table = found["table_key"]
    assert (table.file, table.exception, table.status) == ("app.py", "ZeroDivisionError", 500)
    assert "10 // RATES" in next(line.text for line in table.excerpt if line.number == table.line)
    assert "by=zeppelin" in table.reproduce
    assert all(unit.succeeded for unit in outcome.result.units)
    assert outcome.result.bank.cases and outcome.result.evidence
    assert outcome.result.unchecked == ()


def test_sequences_and_stored_poison_shrink_to_the_steps_that_matter(tmp_path):
    with serving(copy_app("orders", tmp_path)) as world:
        outcome = explore(world)
        assert {replay(world, finding).outcome for finding in outcome.findings} == {"fails"}
    steps = {
        finding.unit: [step.path.rpartition("/")[2] for step in finding.case.steps]
        for finding in outcome.findings
    }
    assert steps == {
        "POST /orders/{order_id}/refund": ["orders", "pay", "ship", "deliver", "refund"],
        "GET /orders": ["orders", "orders"],
        "GET /summary": ["orders", "summary"],
        "POST /tags": ["tags", "tags"],
    }
    causes = {finding.unit: finding.cause for finding in outcome.findings}
    assert causes["GET /orders"] == "an empty value"
    assert causes["GET /summary"] == "long text"
    assert causes["POST /tags"] == "the same value twice"


def test_a_workflow_is_followed_between_two_given_accounts_and_round_again(tmp_path):
    keys = tuple(Credential(headers={"X-Key": key}) for key in ("clerk-key-0001", "boss-key-0002"))
    with serving(copy_app("approvals", tmp_path), credentials=keys) as world:
        outcome = explore(world)
    assert all(unit.succeeded for unit in outcome.result.units)
    found = outcome.by_function()
    assert {name: finding.exception for name, finding in found.items()} == {
        "submit": "KeyError",
        "reject": "ZeroDivisionError",
        "pay": "IndexError",
    }
    actions = [step.path.rpartition("/")[2] for step in found["reject"].case.steps]
    assert actions == ["claims", "lines", "submit", "reject", "reopen", "submit", "reject"]


def test_refusals_and_what_the_input_asked_for_are_not_findings(tmp_path):
    with serving(copy_app("decoys", tmp_path)) as world:
        outcome = explore(world)
    assert outcome.findings == []
    assert "503" in outcome.unit("GET /maintenance").reason
    assert "weather.invalid" in outcome.unit("GET /weather").reason
    assert any("weather.invalid" in limit for limit in outcome.result.limits)
    assert outcome.unit("GET /nap").succeeded
    assert outcome.result.unchecked == ()


@pytest.mark.parametrize("steps", [(), ("create", "fail")])
def test_a_table_that_vinv_may_have_failed_to_create_is_unchecked_and_no_finding(tmp_path, steps):
    commands = {"create": ("{python}", "app.py", "create"), "fail": ("false",)}
    prepare = tuple(PrepareStep(commands[step], required=False) for step in steps)
    with serving(copy_app("tables", tmp_path), prepare=prepare) as world:
        outcome = explore(world)
    assert list(outcome.by_function()) == ["rows"]
    assert outcome.findings[0].unit == "GET /count"
    [note] = [note for note in outcome.result.unchecked if "table" in note]
    assert "GET /report" in note and "loans" in note
    assert ("books" in note) == (not steps)


def test_a_table_that_is_missing_after_a_clean_preparation_is_a_finding(tmp_path):
    prepare = (PrepareStep(("{python}", "app.py", "create")),)
    with serving(copy_app("tables", tmp_path), prepare=prepare) as world:
        outcome = explore(world, ignore=IgnoreSettings(routes=("/count",)))
    assert [finding.unit for finding in outcome.findings] == ["GET /report"]
    assert outcome.result.unchecked == ()


def test_a_failure_on_a_value_that_vinv_made_up_is_unchecked_and_no_finding(tmp_path):
    (tmp_path / "app.py").write_text(
        "import os, flask\napp = flask.Flask(__name__)\n"
        "app.get('/quota')(lambda: str(float(os.environ['QUOTA'])))"
    )
    with serving(tmp_path, env={"QUOTA": MADE_UP}) as world:
        outcome = explore(world)
    [note] = outcome.result.unchecked
    assert outcome.findings == []
    assert "GET /quota" in note and "`env`" in note


def test_what_was_made_is_found_again_in_a_listing_that_shows_the_newest_first(tmp_path):
    with serving(copy_app("board", tmp_path)) as world:
        [finding] = explore(world).findings
        assert (finding.repeats, replay(world, finding).outcome) == ("confirmed", "fails")
    assert finding.case.steps[-1].inputs.path == {
        "post_id": {"$from": "1 first-link /posts/{post_id} post_id"}
    }


def test_deaths_and_hangs_are_confirmed_and_luck_is_called_flaky(tmp_path):
    with serving(copy_app("restless", tmp_path)) as world:
        found = explore(world, hang_s=2.0).by_function()
        assert replay(world, found["dies"]).outcome == "fails"
    assert {name: (finding.kind, finding.repeats) for name, finding in found.items()} == {
        "dies": ("crash", "confirmed"),
        "hangs": ("hang", "confirmed"),
        "by_chance": ("server-error", "flaky"),
    }
    assert "code 3" in found["dies"].summary


def test_a_schema_gives_uploads_and_contracts(tmp_path):
    with serving(copy_app("typed", tmp_path), UVICORN) as world:
        plan = plan_pass(world, PassOrder(1, 1))
        outcome = explore(world, ignore=IgnoreSettings(routes=("/docs*", "/redoc")))
        found = outcome.by_function()
        assert replay(world, found["stock"]).outcome == "fails"
    assert found["stock"].kind == "contract-violation"
    assert found["stock"].summary == "`count` is null, where the schema declares integer"
    assert found["upload"].exception == "UnicodeDecodeError"
    [guarded] = (finding for finding in outcome.findings if finding.exception == "LookupError")
    assert guarded.case.steps[0].inputs.body["coupon"] == "FREEBIE"
    inputs = {unit.id: [(i.location, i.name, i.kind) for i in unit.inputs] for unit in plan.units}
    assert inputs["GET /stock"] == [("query", "archived", "boolean")]
    assert [name for _, name, _ in inputs["POST /imports"]] == ["sheet"]


def test_the_cells_of_a_csv_upload_are_fields(tmp_path):
    with serving(copy_app("imports", tmp_path), UVICORN) as world:
        outcome = explore(world)
        found = outcome.by_function()
        assert replay(world, found["rates"]).outcome == "fails"
    assert all(unit.succeeded for unit in outcome.result.units)
    assert {name: finding.exception for name, finding in found.items()} == {
        "stock": "ZeroDivisionError",
        "rates": "KeyError",
        "marks": "IndexError",
        "visits": "ZeroDivisionError",
    }
    rows = found["rates"].case.steps[0].inputs.body["file"]["$csv"]
    assert {column for row in rows for column in row} == {"plan", "zone"}
    assert "legacy-2019" in found["rates"].reproduce


def test_an_untraced_app_is_crawled(tmp_path):
    with serving(copy_app("pages", tmp_path), SCRIPT, traced=False) as world:
        outcome = explore(world)
    [finding] = outcome.findings
    assert (finding.unit, finding.file) == ("POST /book", None)
    assert str(finding.case.steps[-1].inputs.body["guests"]) == "0"
    assert {unit.id for unit in outcome.result.units} == {"GET /", "GET /rooms/{id}", "POST /book"}


def test_a_written_case_leads_to_what_nothing_else_reaches(tmp_path):
    copy_app("vault", tmp_path)
    only_vault = IgnoreSettings(routes=("/pages",))
    with serving(tmp_path) as world:
        alone = explore(world, ignore=only_vault)
    (tmp_path / "vinv-cases.toml").write_text(VAULT_CASE)
    with serving(tmp_path) as world:
        helped = explore(world, ignore=only_vault)
    assert alone.findings == []
    assert "400" in alone.unit("GET /vault").reason
    assert (alone.unit("GET /pages").calls, alone.unit("GET /pages").succeeded) == (0, False)
    assert list(helped.by_function()) == ["vault"]


def test_a_known_finding_keeps_its_id_until_its_case_runs_clean(tmp_path):
    app = copy_app("vault", tmp_path) / "app.py"
    source, only_pages = app.read_text(), IgnoreSettings(routes=("/vault",))
    with serving(tmp_path) as world:
        [known] = explore(world, ignore=only_pages).findings

    def recheck(old, new):
        app.write_text("# moved\n" + source.replace(old, new))
        with serving(tmp_path) as world:
            outcome = explore(world, 0.01, known=(known,), ignore=only_pages)
        return [(finding.id, finding.state, finding.line) for finding in outcome.findings]

    assert recheck("100 // size", "200 // size") == [(known.id, "open", known.line + 1)]
    assert recheck("size = request", "abort(503)\n    size = request") == []
    assert recheck("// size", "// max(size, 1)") == [(known.id, "fixed", known.line)]


class Interrupted(Exception):
    pass


def test_a_pass_resumes_from_its_cursor_and_skips_what_is_quarantined(tmp_path):
    events = []

    def emit(event):
        events.append(event)
        if isinstance(event, Checkpoint) and event.cursor.item == "GET /pages":
            raise Interrupted

    with serving(copy_app("vault", tmp_path)) as world:
        with pytest.raises(Interrupted):
            run_pass(world, PassOrder(200, 1), emit)
        cursor = events[-1].cursor
        outcome = explore(world, cursor=cursor, quarantined=(cursor.item,))
    assert isinstance(events[0], Progress)
    assert cursor.finished == (), "a unit that has answered once has not been swept yet"
    assert not any(isinstance(event, Found) for event in outcome.events)
    assert outcome.unit("GET /pages").calls == 0
    assert outcome.unit("GET /vault").calls > cursor.units[0].calls > 0
    assert outcome.result.requests > cursor.requests > 0
    assert any("GET /pages" in note for note in outcome.result.unchecked)


def test_an_app_that_refuses_everything_is_quoted(tmp_path):
    (tmp_path / "app.py").write_text(
        "from flask import Flask, abort\napp = Flask(__name__)\n"
        "app.before_request(lambda: abort(500, 'No database is loaded.'))\n"
        "@app.get('/')\ndef index(): return 'hello'\n"
    )
    with serving(tmp_path) as world:
        outcome = explore(world)
    [note] = outcome.result.unchecked
    assert "No database is loaded." in note and "`command`" in note
    assert not outcome.findings


def test_an_app_with_no_routes_is_unchecked_with_a_next_step(tmp_path):
    (tmp_path / "app.py").write_text("import flask\napp = flask.Flask('a', static_folder=None)")
    with serving(tmp_path) as world:
        [note] = explore(world).result.unchecked
    assert "no route was found" in note and "`command`" in note


def test_a_suffix_that_any_path_may_have_is_one_endpoint(tmp_path):
    (tmp_path / "app.py").write_text(
        "import sys\nfrom wsgiref.simple_server import make_server\n"
        "def app(environ, start_response):\n"
        "    path = environ['PATH_INFO']\n"
        "    known = path.endswith('/feed') or path.startswith('/about') or path == '/'\n"
        "    start_response('200 OK' if known else '404 Not Found', [])\n"
        "    return [b'']\n"
        "make_server('127.0.0.1', int(sys.argv[1]), app).serve_forever()\n"
    )
    with serving(tmp_path, ("{python}", "app.py", "{port}")) as world:
        units = {unit.id for unit in explore(world).result.units}
    assert units == {"GET /", "GET /about", "GET /feed"}


def test_words_in_a_path_are_first_tried_together_as_a_link_shows_them(tmp_path):
    with serving(copy_app("actions", tmp_path)) as world:
        outcome = explore(world)
    assert outcome.by_function()["bulk"].case.steps[-1].inputs.path == {
        "area": "stock",
        "kind": "crate",
        "action": "weigh",
    }


def test_a_token_from_a_link_is_read_again_in_a_reset_world(tmp_path):
    with serving(copy_app("feeds", tmp_path)) as world:
        [finding] = explore(world).findings
        assert (finding.repeats, replay(world, finding).outcome) == ("confirmed", "fails")
    assert [step.path for step in finding.case.steps] == ["/", "/feed/{token}.xml"]


def test_a_bug_of_our_own_costs_one_route_and_is_admitted(tmp_path, monkeypatch):
    solve = Solver.solve

    def solve_or_break(solver):
        if solver._unit.id == "GET /vault":
            raise IndexError
        yield from solve(solver)

    monkeypatch.setattr(Solver, "solve", solve_or_break)
    with serving(copy_app("vault", tmp_path)) as world:
        outcome = explore(world)
    assert list(outcome.by_function()) == ["pages"]
    [admission] = outcome.result.unchecked
    assert admission.startswith("Skipped GET /vault: vinv's exerciser has a bug")
