from pathlib import Path

from tests.tracer.support import batches, trace, write_files
from vinv.messages.tracing import Crashed, Raised, RunEnded, RunStarted, SourceFile
from vinv.tracer import spool
from vinv.tracer.launch import recorder_in_use
from vinv.tracer.probe._vinv_probe import binary
from vinv.tracer.source import executable
from vinv.tracer.spool import Outcome


def test_a_binary_left_by_another_release_is_not_said_to_be_in_use(monkeypatch):
    monkeypatch.delenv("VINV_RECORDER", raising=False)
    assert recorder_in_use() == "c"
    monkeypatch.setattr(binary, "INTERFACE", binary.INTERFACE + 1)
    assert recorder_in_use() == "python"


def test_values_are_summarised(run_everywhere):
    traced = run_everywhere(r"""
        class Thing(str): pass
        def same(value):
            return value
        def many(a, /, b, *c, d, e=5, f=6, g=7): pass
        for value in (None, True, -7, -2**63, 2**63, -2**70, 1.5, "", "é\ud800", b"abc", "x" * 5000,
                      [1, 2], {}, Thing(), "abc", "abd", "".join("abc")):
            same(value)
        many(1, 2, 3, d=4.5)
    """)
    calls = traced.of("same")
    assert [call.result for call in calls] == [call.arguments["value"] for call in calls]
    assert [call.result for call in calls[:14]] == [
        *("None", "True", "-7", str(-(2**63)), "<int, 64 bits>", "<negative int, 71 bits>", "1.5"),
        *("''", "<str, 2 chars>", "<bytes, 3 long>", "<str, 5000 chars>", "<list, 2 items>"),
        *("<dict, 0 items>", "<__main__.Thing>"),
    ]
    first, other, again = (call.record["values"][0] for call in calls[14:])
    assert first == again != other
    (many,) = traced.of("many")
    assert list(many.arguments.values()) == ["1", "2", "<tuple, 1 items>", "4.5", "5", "6"]


def test_callers_timing_and_outcomes(run_everywhere):
    traced = run_everywhere("""
        import time
        def leaf(n):
            if n < 0:
                raise ValueError(f"{n} is negative")
        def numbers():
            leaf(1)
            yield 1
            leaf(2)
            yield 2
        def relay():
            leaf(-1)
        def top():
            for _ in numbers():
                leaf(3)
            next(numbers())
            time.sleep(0.02)
            try:
                relay()
            except ValueError:
                leaf(4)
        top()
    """)
    assert [(call.arguments["n"], call.caller[5:]) for call in traced.of("leaf")] == [
        *(("1", "numbers"), ("3", "top"), ("2", "numbers"), ("3", "top")),
        *(("1", "numbers"), ("-1", "relay"), ("4", "top")),
    ]
    assert [c.outcome for c in traced.of("numbers")] == [Outcome.RETURNED, Outcome.INTERRUPTED]
    (top,), (relay,) = traced.of("top"), traced.of("relay")
    assert (relay.result, relay.record["parent"]) == ("raised ValueError", top.record["id"])
    assert relay.record["start"] - top.record["start"] >= 20_000_000
    assert top.record["duration"] >= 20_000_000 + relay.record["duration"]
    assert [(e.line, e.message) for e in traced.all(Raised)] == [(4, "-1 is negative")]
    assert not traced.all(Crashed)


def test_each_run_has_its_own_lines(run_everywhere):
    traced = run_everywhere("""
        from _vinv_probe import runs
        def share(total, people):
            each = total / people
            return each
        for people in (2, 0):
            run = runs.begin("GET")
            try:
                share(10, people)
            except ZeroDivisionError as error:
                run.end(True, 500, 'GET "0"', error)
            run.end(False, 200, "GET 2")
        runs.begin("never ends")
    """)
    assert {("main.py", 3), ("main.py", 4)} <= traced.lines["GET 2"]
    assert {line for _, line in traced.lines['GET "0"']} == {3, 7, 8, 10}
    passed, failed = traced.all(RunEnded)
    assert (passed.failed, passed.status, passed.error) == (False, 200, None)
    assert 1 << 20 < passed.rss < 1 << 30
    assert (failed.failed, failed.error.message) == (True, "division by zero")
    frame = failed.error.frames[-1]
    assert (frame.line, frame.symbol) == (3, "main.share")
    assert frame.values == {"total": "10", "people": "0"}
    assert [event.name for event in traced.all(RunStarted)] == ["GET", "GET", "never ends"]


def test_a_functions_first_line_counts_only_once_it_starts(run_source):
    traced = run_source("""
        from _vinv_probe import runs
        def numbers():
            "Its docstring."
            yield 1
            yield 2
        def same(value): return value
        for name, use in (("made", same), ("started", next)):
            run = runs.begin(name)
            use(numbers())
            run.end(False)
    """)
    assert {line for _, line in traced.lines["made"]} == {9, 10}
    assert {line for _, line in traced.lines["started"]} == {4, 9, 10}


def test_uncaught_errors_are_recorded_wherever_they_end(run_everywhere):
    source = """
        import multiprocessing, sys, threading
        def fail(kind):
            raise kind("stopped")
        if __name__ == "__main__":
            for worker, kind in ((threading.Thread, KeyError), (multiprocessing.Process, OSError)):
                started = worker(target=fail, args=(kind,))
                started.start()
                started.join()
            sys.excepthook = lambda *_: None
            fail(ValueError)
    """
    crashes = [crash.error for crash in run_everywhere(source, check=False).all(Crashed)]
    assert sorted(crash.exception for crash in crashes) == ["KeyError", "OSError", "ValueError"]
    assert {crash.frames[-1].symbol for crash in crashes} == {"main.fail"}


def test_allocations_are_opt_in(run_source):
    source = "def grow():\n    return bytes(3_000_000)\ngrow()"
    assert run_source(source).calls[0].record["allocated"] == 0
    measured = run_source(source, allocations=True).calls[0].record["allocated"]
    assert 3_000_000 <= measured < 3_010_000


def test_only_the_users_own_files_are_traced(tmp_path):
    function = "def f():\n    return 1\nf()\n"
    write_files(
        tmp_path,
        {
            "src/shop/__init__.py": function,
            "by_path.py": function,
            "any name/pyvenv.cfg": "",
            "any name/lib/vendored.py": function,
            "main.py": """
                import importlib.util, sys
                sys.path += ["src", "any name/lib"]
                import shop, vendored
                spec = importlib.util.spec_from_file_location("plugin", "by_path.py")
                spec.loader.exec_module(importlib.util.module_from_spec(spec))
            """,
        },
    )
    traced = trace(tmp_path, "main.py")
    assert [call.symbol for call in traced.calls] == ["shop.f", "plugin.f"]
    assert executable(tmp_path, Path("src/shop/__init__.py")) in traced.all(SourceFile)
    assert executable(tmp_path, Path("any name/lib/vendored.py")) is None
    assert not (tmp_path / "src/shop/__pycache__").exists()


def test_bytecode_is_cached_by_source(tmp_path):
    def run(body):
        main = "import sys, lib; print(lib.f(), '_vinv_probe.rewrite' in sys.modules)"
        write_files(tmp_path, {"lib.py": f"def f():\n    return {body}\n", "main.py": main})
        traced = trace(tmp_path, "main.py", cache_dir=str(tmp_path / ".vinv/cache"))
        assert traced.of("lib.f")
        return traced.process.stdout.split()

    assert [run(1), run(1), run(2)] == [["1", "True"], ["1", "False"], ["2", "True"]]
    entries = list((tmp_path / ".vinv/cache").iterdir())
    assert len(entries) == 2
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-9])
    assert run(2) == ["2", "True"]


def test_a_huge_file_is_not_parsed_to_count_its_lines(tmp_path):
    (tmp_path / "table.py").write_text("ROW = 1\n" * 200_000)
    assert executable(tmp_path, Path("table.py")) is None


def test_interleaved_runs_each_keep_every_line_once(run_source, tmp_path):
    steps = "".join(f"    yield {n}\n" for n in range(300))
    source = f"""def steps():\n{steps}
import contextvars
from _vinv_probe import runs
contexts = [contextvars.copy_context() for _ in range(2)]
begun = [context.run(runs.begin, str(n)) for n, context in enumerate(contexts)]
for _ in range(2):
    generators = [steps(), steps()]
    for _ in range(300):
        for context, generator in zip(contexts, generators):
            context.run(next, generator)
for run in begun:
    run.end(False)
"""
    traced = run_source(source, spool_dir=tmp_path / "spool")
    assert traced.lines["0"] == traced.lines["1"] == {("main.py", n) for n in range(2, 302)}
    (writer,) = spool.writers(tmp_path / "spool")
    assert sum((b.lines["run"] > 0).sum() for b in batches(tmp_path / "spool", writer)) == 600


def test_a_run_may_have_any_name(run_source):
    names = ["", 'a "b" \\ \n\x7f', "é☃😀", "x" * 301, "\n" * 400]
    traced = run_source(f"""
        from http import HTTPStatus
        from _vinv_probe import runs
        for name in {names!a}:
            runs.begin(name).end(False, HTTPStatus.OK)
    """)
    kept = [name[:300] for name in names]
    assert [event.name for event in traced.all(RunStarted)] == kept
    assert [(run.name, run.status) for run in traced.all(RunEnded)] == [(n, 200) for n in kept]


def test_a_class_is_not_taken_for_the_one_that_had_its_address(run_source):
    traced = run_source("""
        import gc
        def take(thing): pass
        for number in range(20):
            take(type(f"Kind{number}", (), {})())
            gc.collect()
    """)
    things = [call.arguments["thing"] for call in traced.of("take")]
    assert things == [f"<__main__.Kind{number}>" for number in range(20)]


def test_the_recorder_asked_for_is_the_one_in_use(run_everywhere, recorder):
    traced = run_everywhere("from _vinv_probe import recorder; print(recorder.NATIVE)")
    assert traced.process.stdout == f"{recorder == 'c'}\n"


def test_both_recorders_give_equal_text_the_same_hash(tmp_path, interpreter):
    source = """
        def take(text): pass
        for size in (*range(20), 255, 256, 4096, 4097):
            for letter in ("a", "é", "\\ud800", b"\\xff"):
                take(letter * size)
    """
    write_files(tmp_path, {"main.py": source})

    def summaries(recorder):
        traced = trace(tmp_path, "main.py", python=interpreter, env={"VINV_RECORDER": recorder})
        return [int(call.record["values"][0]) for call in traced.of("take")]

    assert summaries("c") == summaries("python")
