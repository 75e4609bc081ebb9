from msgspec.structs import replace

from tests.analysis.support import PYTEST, capture, edit, fix_empty, project
from vinv.analysis import observed
from vinv.cli.render_findings import notice
from vinv.operations import runtime

CRASH = ("-c", "from shop.prices import average; average([])")
WEB = {
    "web.py": """
        import flask

        app = flask.Flask(__name__)

        @app.get("/share/<int:people>")
        def share(people):
            return str(10 / people)

        @app.get("/busy")
        def busy():
            flask.abort(503)
    """,
    "traffic.py": """
        import sys
        from web import app

        for path in sys.argv[1:]:
            app.test_client().get(path).close()
    """,
}


def newest_findings(workspace):
    return observed.findings(workspace, runtime.captures(workspace).captures[0].id)


def test_an_exception_from_the_app_is_a_finding_and_a_failed_assertion_is_not(shop):
    (finding,) = newest_findings(shop)
    assert (finding.kind, finding.exception) == ("crash", "ZeroDivisionError")
    assert (finding.file, finding.line, finding.symbol) == (
        "shop/prices.py",
        10,
        "shop.prices.average",
    )
    assert finding.reproduce == "pytest tests/test_shop.py::test_empty"
    assert {line.number: line.text for line in finding.excerpt}[10].endswith("len(prices)")


def test_a_fault_keeps_its_id_in_a_script_and_when_its_line_moves(shop):
    (in_test,) = newest_findings(shop)
    edit(shop, "shop/prices.py", "def discount", "\n\ndef discount")
    (in_script,) = observed.findings(shop, capture(shop, *CRASH))
    assert (in_script.id, in_script.line) == (in_test.id, 12)
    assert in_script.reproduce.startswith("python -c ")


def test_a_finding_is_gone_only_once_its_test_has_passed(shop):
    earlier = list(newest_findings(shop))
    fix_empty(shop)
    assert observed.gone(shop, capture(shop, *PYTEST, "-k", "typical"), earlier) == []
    assert observed.gone(shop, capture(shop, *PYTEST, "-k", "empty"), earlier) == earlier


def test_a_scripts_crash_is_gone_once_the_same_command_ends_well(shop):
    earlier = list(observed.findings(shop, capture(shop, *CRASH)))
    assert observed.gone(shop, capture(shop, *CRASH), earlier) == []
    fix_empty(shop)
    assert observed.gone(shop, capture(shop, *CRASH), earlier) == earlier != []


def test_a_route_that_merely_missed_the_bad_input_is_not_fixed(tmp_path):
    web = project(tmp_path, WEB)
    traffic = ("/share/0", "/share/2", "/share/0", "/busy", "/missing")
    (finding,) = observed.findings(web, capture(web, "traffic.py", *traffic))
    assert (finding.kind, finding.status, finding.line) == ("server-error", 500, 7)
    assert finding.frames[-1].values == {"people": "0"}

    assert observed.gone(web, capture(web, "traffic.py", "/share/5"), [finding]) == []
    assert runtime.rank_suspects(web).failed_runs == 2
    edit(web, "web.py", "/ people", "/ max(1, people)")
    assert observed.gone(web, capture(web, "traffic.py", "/share/0"), [finding]) == [finding]
    assert runtime.rank_suspects(web).suspects == ()


def test_only_an_edit_that_bears_on_the_failed_request_can_fix_it(tmp_path):
    files = {
        "web.py": """
            import flask, limits, tax

            app = flask.Flask(__name__)

            @app.get("/share/<int:people>")
            def share(people):
                return str(10 / max(limits.FEWEST, people))

            @app.get("/tax")
            def taxed():
                return tax.rate()
        """,
        "limits.py": "FEWEST = 0",
        "tax.py": "def rate(): return 'low'",
    }
    web = project(tmp_path, WEB | files)
    (finding,) = observed.findings(web, capture(web, "traffic.py", "/share/0", "/tax"))
    edit(web, "tax.py", "low", "high")
    assert observed.gone(web, capture(web, "traffic.py", "/share/5"), [finding]) == []
    assert runtime.rank_suspects(web).failed_runs == 1
    edit(web, "limits.py", "0", "1")
    assert observed.gone(web, capture(web, "traffic.py", "/share/0"), [finding]) == [finding]
    assert "perhaps with other input" in notice(replace(finding, state="fixed")).plain


def test_a_missing_parameter_under_flasks_debugger_is_no_failure(tmp_path):
    script = """
        import flask
        from werkzeug.debug import DebuggedApplication
        from werkzeug.test import Client

        app = flask.Flask(__name__)
        app.debug = True

        @app.get("/days")
        def days():
            return str(int(flask.request.args["n"]))

        for path in ("/days", "/days?n=x"):
            with Client(DebuggedApplication(app)).get(path) as answer:
                assert answer.status_code == 500
    """
    web = project(tmp_path, {"debugged.py": script})
    (finding,) = observed.findings(web, capture(web, "debugged.py"))
    assert finding.exception == "ValueError"
    assert runtime.rank_suspects(web).failed_runs == 1


def test_exits_and_handled_errors_are_not_findings(shop):
    script = "import sys; from shop.prices import lenient; lenient('x'); sys.exit(3)"
    assert observed.findings(shop, capture(shop, "-c", script)) == ()
