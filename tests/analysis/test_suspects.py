from hypothesis import given
from hypothesis import strategies as st

from tests.analysis.support import PYTEST, capture, fix_empty, fix_staff, project
from vinv.analysis.suspects import ochiai
from vinv.operations.runtime import rank_suspects


def test_the_faulty_functions_lead_with_their_lines_and_messages(shop):
    answer = rank_suspects(shop)
    crash, wrong = sorted(answer.suspects[:2], key=lambda suspect: suspect.symbol)
    assert (answer.failed_runs, answer.passed_runs) == (2, 4)
    assert (crash.symbol, crash.line, crash.on_stack) == ("shop.prices.average", 10, 1)
    assert crash.messages == ("ZeroDivisionError: division by zero",)
    assert (wrong.symbol, wrong.lines[0].text) == ("shop.prices.discount", "return total * 2")
    assert (wrong.failed, wrong.passed, wrong.ochiai) == (1, 2, 0.408)
    assert wrong.messages[0].startswith("AssertionError: assert 20 == 0")
    assert not any(suspect.file.startswith("tests/") for suspect in answer.suspects)
    assert rank_suspects(shop, 1).omitted == len(answer.suspects) - 1


def test_failures_stand_until_a_later_capture_sees_them_pass(shop):
    first = rank_suspects(shop).capture.id
    capture(shop, "-c", "from shop.prices import refund; refund(1)")
    assert (rank_suspects(shop).capture.id, rank_suspects(shop).failed_runs) == (first, 2)

    fix_empty(shop)
    capture(shop, *PYTEST, "-k", "test_empty")
    answer = rank_suspects(shop)
    assert (answer.capture.id, answer.failed_runs, answer.stale) == (first, 1, True)
    assert answer.suspects[0].symbol == "shop.prices.discount"
    assert answer.suspects[0].lines[0].text == ""
    assert "shop.prices.average" not in [suspect.symbol for suspect in answer.suspects]

    fix_staff(shop)
    last = capture(shop, *PYTEST, "-k", "test_staff")
    answer = rank_suspects(shop)
    assert (answer.capture.id, answer.suspects) == (last, ())
    assert "has passed since" in answer.notes[0]
    assert rank_suspects(shop, capture=first).failed_runs == 2


def test_a_crashed_script_is_ranked_by_its_stack(tmp_path):
    script = """
        def harmless():
            return 1

        def inner(n):
            return 1 / n

        def outer():
            return inner(harmless() - 1)

        outer()
    """
    workspace = project(tmp_path, {"job.py": script})
    capture(workspace, "job.py")
    answer = rank_suspects(workspace)
    assert [s.symbol for s in answer.suspects] == ["job.inner", "job.outer", "job.harmless"]
    assert "no passed run" in answer.notes[0]


@given(st.integers(1, 10**6), st.integers(0, 10**6), st.integers(0, 10**6))
def test_ochiai_rises_with_failures_and_falls_with_passes(failed, passed, missed):
    score = ochiai(failed, passed, failed + missed)
    assert 0 < score <= 1
    assert (score == 1) == (passed == missed == 0)
    assert ochiai(failed, passed + 1, failed + missed) < score
    assert ochiai(failed - 1, passed, failed + missed) < score


def test_unrelated_crashes_under_traffic_all_rank_above_what_every_request_runs(tmp_path):
    handlers = "".join(f"def handler_{n}(x):\n    return 1 / x\n" for n in range(8))
    script = f"""{handlers}
from _vinv_probe import runs
def middleware(handler, x):
    return handler(x)
for n in range(8):
    for x in range(10):
        run = runs.begin(f"GET /{{n}}")
        try:
            middleware(globals()[f"handler_{{n}}"], x)
            run.end(False, 200)
        except ZeroDivisionError as error:
            run.end(True, 500, error=error)
"""
    workspace = project(tmp_path, {"web.py": script})
    capture(workspace, "web.py")
    *_, last = suspects = rank_suspects(workspace).suspects
    assert last.symbol == "web.middleware"
    assert last.ochiai == max(suspect.ochiai for suspect in suspects)


def ranked_after(tmp_path, files, runs):
    """Each of `runs` is how many there are, whether they fail, and the functions that they call."""
    script = f"""
from _vinv_probe import runs
{"; ".join(f"from {name} import *" for name in files)}
for count, failed, called in {runs!r}:
    for _ in range(count):
        run = runs.begin(called)
        for name in called.split():
            globals()[name]()
        run.end(failed)
"""
    sources = {
        f"{name}.py": "".join(
            f"def {function}():\n    return 1\n" for function in functions.split()
        )
        for name, functions in files.items()
    }
    workspace = project(tmp_path, {**sources, "drive.py": script})
    capture(workspace, "drive.py")
    return [suspect.symbol for suspect in rank_suspects(workspace).suspects]


def test_code_that_every_failure_ran_leads_rarer_code_that_one_failure_missed(tmp_path):
    runs = [(3, True, "shared rare"), (1, True, "shared"), (8, False, "shared"), (200, False, "")]
    assert ranked_after(tmp_path, {"a": "shared rare"}, runs) == ["a.shared", "a.rare"]


def test_two_unrelated_faults_both_lead_the_much_used_code_that_they_share(tmp_path):
    runs = [(2, True, "shared one"), (2, True, "shared two"), (100, False, "shared")]
    ranked = ranked_after(tmp_path, {"a": "shared one", "b": "two"}, [*runs, (200, False, "")])
    assert ranked == ["a.one", "b.two", "a.shared"]


def test_much_used_code_is_more_suspect_beside_the_most_suspect_line(tmp_path):
    runs = [(1, True, "far near rare"), (20, False, "far near"), (5, False, "near")]
    ranked = ranked_after(tmp_path, {"a": "far", "b": "near rare"}, [*runs, (200, False, "")])
    assert ranked == ["b.rare", "b.near", "a.far"]


def ranked_in(tmp_path, source, failing, passing=()):
    """Each expression is one run, which fails if it raises."""
    script = f"""
from _vinv_probe import runs
from a import *
for expression in {[*passing, failing]!r}:
    run = runs.begin(expression)
    try:
        eval(expression)
        run.end(False)
    except Exception as error:
        run.end(True, error=error)
"""
    workspace = project(tmp_path, {"a.py": source, "drive.py": script})
    capture(workspace, "drive.py")
    return [suspect.symbol[2:] for suspect in rank_suspects(workspace).suspects]


def test_of_equals_the_last_to_run_leads_unless_another_gave_the_none_that_failed(tmp_path):
    source = "def early():\n    return None\ndef late():\n    return 1\n"
    for name, failing, expected in [
        ("zero", "early(), late(), 1 / 0", ["late", "early"]),
        ("none", "early() + late()", ["early", "late"]),
    ]:
        assert ranked_in(tmp_path / name, source, failing, ["1"]) == expected


def test_a_missing_attribute_points_to_the_constructor(tmp_path):
    source = """
        class Cart:
            def __init__(self):
                self.items = []
            def total(self):
                return self.discount
    """
    assert ranked_in(tmp_path, source, "Cart().total()", ["1"]) == ["Cart.__init__", "Cart.total"]


def test_a_line_that_only_the_failed_run_skips_is_evidence(tmp_path):
    source = """
        def choose(wanted):
            if wanted:
                wanted = 1
            return wanted
        def finish():
            return 1
    """
    passing = ["choose(1), finish()", "1"] * 10
    assert ranked_in(tmp_path, source, "choose(0), finish(), 1 / 0", passing)[0] == "choose"
