import pytest

from tests.analysis.support import capture, edit, project
from vinv.analysis.coverage import coverage
from vinv.messages.codec import to_json
from vinv.messages.errors import VinvError
from vinv.messages.report import Coverage
from vinv.operations import runtime

BY_SYMBOL = [
    runtime.values_of,
    runtime.slice_of,
    runtime.coverage_of,
    runtime.callers_of,
    runtime.blast_radius,
    runtime.why_did_this_run,
]
EVERY_QUERY = [
    *BY_SYMBOL,
    lambda workspace, symbol: runtime.relevant_to(workspace, [symbol]),
    lambda workspace, _: runtime.rank_suspects(workspace),
    lambda workspace, _: runtime.coverage_of(workspace),
]


def symbols(entries):
    return [entry.symbol.removeprefix("shop.") for entry in entries]


def types(profile):
    return {kind.type: (kind.count, kind.range) for kind in profile.types}


def test_values_count_each_type_with_its_range(shop):
    answer = runtime.values_of(shop, "discount")
    total, coupon = answer.arguments
    assert (answer.calls, total.name, coupon.name) == (3, "total", "coupon")
    assert types(total) == {"int": (3, "3 to 10")}
    assert (total.common[0].value, total.common[0].count) == ("10", 2)
    assert types(coupon) == {"None": (1, ""), "str": (2, "length 4 to 5")}
    assert types(answer.returns) == {"int": (2, "3 to 20"), "float": (1, "5.0")}
    assert [(c.value, c.count) for c in runtime.values_of(shop, "average").raises] == [
        ("ZeroDivisionError", 1)
    ]


def test_slice_shows_a_failed_call_then_a_good_one(shop):
    failed, passed = runtime.slice_of(shop, "average").chains
    assert (failed.run, failed.run_failed) == ("tests/test_shop.py::test_empty", True)
    assert symbols(failed.frames)[-2:] == ["cart.Cart.typical", "prices.average"]
    assert failed.frames[-1].line == 10
    assert failed.raised == "ZeroDivisionError: division by zero"
    assert (passed.run_failed, passed.returned) == (False, "3.0")
    assert passed.frames[-1].values == {"prices": "<list, 2 items>"}


def test_slice_finds_the_call_behind_a_wrong_answer(shop):
    chain = runtime.slice_of(shop, "discount").chains[0]
    assert (chain.run, chain.run_failed) == ("tests/test_shop.py::test_staff", True)
    assert symbols(chain.frames) == ["cart.checkout", "cart.Cart.total", "prices.discount"]
    assert (chain.frames[-1].values["total"], chain.returned) == ("10", "20")
    assert runtime.slice_of(shop, "Cart.total").chains[0].events == ("log WARNING: adding up",)


def test_a_caught_exception_is_an_error_of_the_call_but_not_a_failed_run(shop):
    (chain,) = runtime.slice_of(shop, "parse").chains
    assert chain.raised.startswith("ValueError: invalid literal")
    assert not chain.run_failed
    assert runtime.coverage_of(shop, "parse").errors == 1
    assert "prices.parse" not in symbols(runtime.rank_suspects(shop).suspects)


def test_callers_and_blast_radius(shop):
    callers = runtime.callers_of(shop, "average")
    assert [(c.symbol, c.calls, c.errors) for c in callers.callers] == [
        ("shop.cart.Cart.typical", 2, 1)
    ]
    assert runtime.callers_of(shop, "checkout").outside_calls == 3
    above = runtime.blast_radius(shop, "discount").callers
    assert [(r.symbol, r.hops) for r in above] == [
        ("shop.cart.Cart.total", 1),
        ("shop.cart.checkout", 2),
    ]
    below = runtime.blast_radius(shop, "Cart.total", "down")
    assert (symbols(below.callers), symbols(below.callees)) == ([], ["prices.discount"])


def test_why_names_the_tests_and_the_way_in(shop):
    why = runtime.why_did_this_run(shop, "discount")
    assert [(t.run.partition("::")[2], t.failed) for t in why.triggers] == [
        ("test_staff", 1),
        ("test_half", 0),
        ("test_plain", 0),
    ]
    assert [entry.path for entry in why.entry_points] == [
        ("shop.cart.checkout", "shop.cart.Cart.total", "shop.prices.discount")
    ]


def test_relevance_stays_among_connected_calls(shop):
    everything = runtime.relevant_to(shop, ["discount", "refund"])
    assert symbols(everything.symbols) == ["cart.Cart.total", "cart.checkout", "cart.Cart.__init__"]
    assert "shop.prices.refund exists" in everything.notes[0]
    assert len(runtime.relevant_to(shop, ["discount"], max_hops=2).symbols) == 2
    assert runtime.relevant_to(shop, ["discount"], budget=1).omitted == 2


def test_coverage_counts_unloaded_modules_but_not_tests_or_environments(shop):
    for path in ("env/lib/other.py", "tests/helpers.py", "docs/conf.py", "shop/migrations/m.py"):
        (shop.root / path).parent.mkdir(parents=True, exist_ok=True)
        (shop.root / path).write_text("def other():\n    return 1\n")
    (shop.root / "env/pyvenv.cfg").touch()
    (shop.root / "shop/broken.py").write_text("def (")
    overview = runtime.coverage_of(shop)
    assert coverage(shop, overview.capture.id) == Coverage(27, 32, 8, 11)
    assert symbols(overview.never_ran) == ["prices.refund", "reports.total", "reports.yearly"]

    edit(shop, "shop/reports.py", "def yearly", "def monthly(): pass\ndef yearly")
    assert runtime.coverage_of(shop).symbols_total == 12


def test_coverage_of_a_function_lists_the_lines_it_missed(shop):
    capture(shop, "-c", "from shop.prices import discount; discount(1, 'HALF')")
    answer = runtime.coverage_of(shop, "discount")
    assert (answer.calls, answer.lines_run, answer.missed_lines) == (1, 2, (4, 5, 6))


@pytest.mark.parametrize(
    "name",
    [
        "typical",
        "Cart.typical",
        "shop.cart.Cart.typical",
        "shop.cart:Cart.typical",
        "shop/cart.py::Cart::typical",
        "cart.py:15",
        " typical() ",
    ],
)
def test_ways_to_name_a_symbol(traced_shop, name):
    assert runtime.callers_of(traced_shop, name).symbol == "shop.cart.Cart.typical"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("discuont", "Did you mean shop.prices.discount"),
        ("count", "Did you mean shop.prices.discount"),
        ("Cart", "shop.cart.Cart.total"),
        ("Yearly", "shop.reports.yearly"),
        ("cart.py", "shop.cart.checkout"),
        ("test_plain", "not tests or other languages"),
        ("'; DROP TABLE edges; --", "No function is named"),
        ("cart.py:999", "No function is named"),
        ("", "1 to 300 characters"),
        ("x" * 10_000, "1 to 300 characters"),
    ],
    ids=range(10),
)
def test_an_unknown_symbol_gets_help(traced_shop, name, said):
    with pytest.raises(VinvError) as raised:
        runtime.values_of(traced_shop, name)
    assert said in str(raised.value)


def test_an_ambiguous_name_lists_its_meanings(shop):
    capture(shop, "-c", "import shop.cart, shop.reports; shop.reports.total()")
    with pytest.raises(VinvError, match=r"(?s)any of 2 functions.*shop\.reports\.total"):
        runtime.values_of(shop, "total")


@pytest.mark.parametrize("query", BY_SYMBOL)
@pytest.mark.parametrize("name", ["refund", "yearly"])
def test_a_symbol_that_never_ran_is_said_to_be_so(traced_shop, query, name):
    answer = query(traced_shop, name)
    assert answer.calls == 0
    assert "exists, but was not seen to run" in answer.notes[0]


@pytest.mark.parametrize("query", BY_SYMBOL)
def test_a_function_added_since_the_capture_is_said_to_be_new(shop, query):
    edit(shop, "shop/prices.py", "def refund", "def waive(): ...\ndef refund")
    answer = query(shop, "waive")
    assert (answer.symbol, answer.calls, answer.stale) == ("shop.prices.waive", 0, True)
    assert "added after the newest capture" in answer.notes[0]


@pytest.mark.parametrize("query", EVERY_QUERY)
def test_no_capture_is_an_error_that_says_how_to_make_one(tmp_path, query):
    with pytest.raises(VinvError, match="vinv trace -- pytest"):
        query(project(tmp_path, {}), "anything")
    assert not list(tmp_path.iterdir())


def test_a_capture_of_none_of_the_repos_code_is_an_error(tmp_path):
    workspace = project(tmp_path, {})
    capture(workspace, "-c", "pass")
    with pytest.raises(VinvError, match="ran none of the repo's code"):
        runtime.rank_suspects(workspace)


@pytest.mark.parametrize("query", EVERY_QUERY)
def test_an_edit_makes_answers_stale(shop, query):
    assert not query(shop, "discount").stale
    edit(shop, "shop/cart.py", "import logging", "import logging, os")
    answer = query(shop, "discount")
    assert (answer.stale, answer.capture.changed_files) == (True, ("shop/cart.py",))


def test_a_symbol_is_read_from_the_newest_capture_that_ran_it(shop):
    tests = runtime.captures(shop).captures[0].id
    script = capture(shop, "-c", "from shop.prices import average; average([1])", label="script")
    capture(shop, "-c", "from shop.prices import average; average([1])", label="replay")
    assert runtime.values_of(shop, "average").capture.id == script
    assert runtime.values_of(shop, "discount").capture.id == tests
    assert runtime.slice_of(shop, "average").capture.id == tests  # where it failed
    assert runtime.values_of(shop, "average", capture=tests[:5]).calls == 2
    assert runtime.values_of(shop, "discount", capture="script").calls == 0
    with pytest.raises(VinvError, match=f"Choose from .*{tests}"):
        runtime.values_of(shop, "average", capture="nothing")


def test_answers_stay_small_for_a_function_with_many_deep_callers(tmp_path):
    callers = "".join(f"def caller_{n}(): return hub({n}, 100)\n" for n in range(300))
    main = (
        "def hub(n, depth):\n    return hub(n, depth - 1) if depth else type(f'T{n}', (), {})()\n"
        f"{callers}for n in range(300): globals()[f'caller_{{n}}']()\n1 / 0"
    )
    workspace = project(tmp_path, {"main.py": main})
    capture(workspace, "main.py")
    assert max(len(to_json(query(workspace, "hub"))) for query in EVERY_QUERY) < 8000
    assert runtime.callers_of(workspace, "hub").omitted == 271


def test_a_reloaded_file_is_one_set_of_functions(tmp_path):
    script = """
        import importlib, pathlib, lib
        lib.work(1)
        pathlib.Path("lib.py").write_text("\\n\\ndef work(n):\\n    return n * 2\\n")
        importlib.reload(lib).work(5)
    """
    workspace = project(tmp_path, {"lib.py": "def work(n):\n    return n\n", "main.py": script})
    capture(workspace, "main.py")
    answer = runtime.values_of(workspace, "work")
    assert (answer.calls, answer.line, answer.stale) == (2, 3, False)
    assert types(answer.returns) == {"int": (2, "1 to 10")}


def test_a_function_that_never_returned_still_counts_as_a_caller(tmp_path):
    script = "import os\ndef work(): return 1\ndef serve():\n    work()\n    os._exit(0)\nserve()"
    workspace = project(tmp_path, {"main.py": script})
    capture(workspace, "main.py")
    assert "had not returned" in runtime.coverage_of(workspace, "serve").notes[0]
    assert symbols(runtime.slice_of(workspace, "work").chains[0].frames) == [
        "main.serve",
        "main.work",
    ]
    assert runtime.why_did_this_run(workspace, "work").entry_points[0].symbol == "main.serve"
