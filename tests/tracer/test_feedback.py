import ast
import sys

from tests.tracer.support import trace, write_files

APP = """
        import datetime, decimal, enum, re
        from _vinv_probe import runs
        class Plan(enum.Enum):
            FREE = "free"
            PAID = "paid"
        def ask(function, *arguments):
            run = runs.begin("GET", feedback=True)
            function(*arguments)
            run.end(False)
            return run
"""


def answer(run, source):
    return ast.literal_eval(run(APP + source, feedback_socket="unused").process.stdout)


def test_operands_are_reported_as_evaluated(run_everywhere):
    source = """
        RATES = {"eu": 1, "us": 2}
        def handler(n, text):
            n * 3 + 1 == 22
            0 < n <= 9
            text not in ("a", "b"), text in RATES, n in range(10, 20)
            text.startswith(("x", "y")), text.endswith("z")
            re.fullmatch("[0-9]+", text), re.compile("^q").search(text)
            RATES.get(text), RATES["eu"]
            Plan.FREE != Plan.PAID, decimal.Decimal("1.5") > n, datetime.date(2020, 1, 2) == text
            [n] == [1], float("nan") < n
            match text:
                case "open" | "shut": pass
        print([comparison[1:] for comparison in ask(handler, 5, "t").comparisons])
    """
    assert answer(run_everywhere, source) == [
        *(("==", 16, 22), ("<", 0, 5), ("<=", 5, 9), ("in", "t", ("a", "b"))),
        *(("in", "t", ("eu", "us")), (">=", 5, 10), ("<", 5, 20), ("startswith", "t", ("x", "y"))),
        *(("endswith", "t", "z"), ("match", "t", "[0-9]+"), ("match", "t", "^q")),
        *(("in", "t", ("eu", "us")), ("!=", "free", "paid"), (">", 1.5, 5)),
        *(("==", "2020-01-02", "t"), ("in", "t", ("open", "shut"))),
    ]


def test_every_way_through_a_condition_has_its_own_arms(run_everywhere):
    source = """
        def handler(a, b, c):
            if a and b: return 1 if c else 2
        inputs = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (1, 1, 1), (1, 1, 1)]
        print(len({frozenset(ask(handler, *given).arms) for given in inputs}))
    """
    assert answer(run_everywhere, source) == 4


def test_keys_exceptions_and_functions_are_gathered(run_source):
    source = """
        def parse(text):
            return int(text)
        def handler(body):
            body["name"], body.get("password"), "age" in body
            try:
                body["missing"]
            except KeyError:
                pass
            try:
                parse("x")
            except ValueError:
                pass
        run = ask(handler, {"name": 1})
        errors = [type(error).__name__ for error in run.exceptions]
        print(([key for _, key in run.lookups], errors, sorted(run.entered)))
    """
    keys, errors, entered = answer(run_source, source)
    assert keys == ["name", "password", "age", "missing"]
    assert errors == ["KeyError", "ValueError"]
    assert entered == ["main.handler", "main.parse"]


def test_secret_operands_are_left_out_and_loops_are_bounded(run_source):
    source = """
        API_KEY = "canary-key"
        ADMIN_TOKENS = {"canary-token"}
        def equal(a, b):
            return a == b
        def handler(headers):
            given = headers.get("x")
            given == API_KEY, given in ADMIN_TOKENS, headers["Authorization"] == "canary-header"
            equal(given, API_KEY)
            for n in range(1000):
                n == -1
        print([c[2:] for c in ask(handler, {"x": "guess", "Authorization": ""}).comparisons])
    """
    assert answer(run_source, source) == [(n, -1) for n in range(8)]


def test_connections_are_refused_and_named(tmp_path):
    source = """
        import socket, subprocess, sys, urllib.request
        from _vinv_probe import network, runs
        if len(sys.argv) == 1:
            with socket.create_server(("127.0.0.1", 7001)), socket.create_server(("127.0.0.1", 7002)):
                sys.exit(subprocess.call([sys.executable, "main.py", "client"]))
        run = runs.begin("GET", feedback=True)
        with socket.create_server(("127.0.0.1", 0)) as own:
            socket.create_connection(own.getsockname()).close()
        socket.create_connection(("localhost", 7001)).close()
        for url in ("http://127.0.0.1:7002/", "http://payments.invalid/charge"):
            try:
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5)
            except OSError as error:
                assert network.is_blocked(error)
        assert not network.is_blocked(ConnectionRefusedError())
        print(*run.blocked)
    """  # noqa: E501
    write_files(tmp_path, {"main.py": source})
    loopback_only = ("--dev-bind", "/", "/", "--unshare-net", sys.executable, "main.py")
    traced = trace(
        tmp_path, *loopback_only, python="bwrap", block_network=True, allowed_ports=(7001,)
    )
    assert traced.process.stdout == "127.0.0.1:7002 payments.invalid:80\n"
