import shutil
import subprocess
from pathlib import Path

import pytest

from tests.tracer.support import trace, write_files


@pytest.fixture
def behaviour(tmp_path):
    shutil.copytree(Path(__file__).parent / "apps/behaviour", tmp_path, dirs_exist_ok=True)
    # As deep as Python allows, so that one more block does not compile.
    loops = "".join(f"{' ' * depth}for _ in [1]:\n" for depth in range(1, 21))
    nested = f"def deepest():\n{loops}{' ' * 21}return 'deep'\n"
    write_files(tmp_path, {"nested.py": nested, "broken.py": "def (:\n"})
    return tmp_path


def untraced(root, python, *arguments):
    return subprocess.run([python, "-B", *arguments], cwd=root, capture_output=True, text=True)


def observable(process):
    return process.returncode, process.stdout.splitlines(), process.stderr.splitlines()


def test_a_program_cannot_tell(behaviour, interpreter, recorder):
    expected = untraced(behaviour, interpreter, "main.py", "x")
    assert "show_alarm_is_not_swallowed 20" in expected.stdout
    for feedback_socket in (None, "unused"):
        options = {"env": {"VINV_RECORDER": recorder}, "feedback_socket": feedback_socket}
        traced = trace(behaviour, "main.py", "x", python=interpreter, check=False, **options)
        assert observable(traced.process) == observable(expected)
        assert traced.of("basics.divide")


@pytest.mark.parametrize(
    "ending", ["pass", "raise SystemExit(3)", "raise SystemExit('why')", "raise KeyboardInterrupt"]
)
@pytest.mark.parametrize("start", [("job.py",), ("-m", "job")])
def test_a_main_module_ends_as_it_would(tmp_path, interpreter, start, ending):
    source = f"import atexit\ndef end():\n    {ending}\natexit.register(print, 'bye')\nend()\n"
    write_files(tmp_path, {"job.py": source})
    traced = trace(tmp_path, *start, python=interpreter, check=False)
    assert observable(traced.process) == observable(untraced(tmp_path, interpreter, *start))
    assert traced.of("job.end")


def test_recursion_goes_as_deep_but_for_a_few_frames(run_everywhere, interpreter, tmp_path):
    traced = run_everywhere("""
        def descend(depth, text):
            try:
                return descend(depth + 1, text)
            except RecursionError:
                return depth
        print(descend(0, "x"))
    """)
    depth = int(traced.process.stdout)
    assert 0 <= int(untraced(tmp_path, interpreter, "main.py").stdout) - depth <= 8
    assert len(traced.of("descend")) >= depth - 2


def test_source_is_read_as_python_reads_it(tmp_path):
    (tmp_path / "old.py").write_bytes(b"# coding: latin-1\r\ndef f():\r\n    return '\xe9'\r\n")
    (tmp_path / "main.py").write_bytes(b"\xef\xbb\xbfimport old\r\nprint(ord(old.f()))\r\n")
    traced = trace(tmp_path, "main.py")
    assert traced.process.stdout == "233\n"
    assert traced.lines[None] == {("main.py", 1), ("main.py", 2), ("old.py", 2), ("old.py", 3)}


def test_functions_can_be_pickled_by_value(run_source):
    traced = run_source("""
        import cloudpickle, pickle
        def double(password):
            return password * 2
        def count():
            yield double(4)
        print(*pickle.loads(cloudpickle.dumps(count))())
    """)
    assert traced.process.stdout == "8\n"


def test_a_pickled_function_runs_under_the_other_recorder(run_source, recorder):
    traced = run_source(f"""
        import cloudpickle, os, subprocess, sys
        def count():
            yield 1
        other = {{**os.environ, "VINV_RECORDER": {"python" if recorder == "c" else "c"!r}}}
        load = (
            "import pickle, sys; from _vinv_probe import runs; runs.begin('run');"
            "print(*pickle.load(sys.stdin.buffer)())"
        )
        subprocess.run([sys.executable, "-c", load], input=cloudpickle.dumps(count), env=other)
    """)
    assert traced.process.stdout == "1\n"


def test_finalizers_may_run_in_the_middle_of_setting_a_context_variable(
    run_everywhere, monkeypatch
):
    monkeypatch.setenv("PYTHONMALLOC", "debug")  # so that freed memory is never right by luck
    traced = run_everywhere("""
        import contextvars, gc
        variable = contextvars.ContextVar("theirs")
        class Cycle:
            def __init__(self):
                self.me = self
            def __del__(self):
                litter.append(fill())
        litter, padding = [], []
        def fill():
            return [b"x" * size for size in range(2, 160, 4)]
        for number in range(500):
            gc.collect(0)
            Cycle()
            padding.append([[] for _ in range(100)])
            gc.set_threshold(gc.get_count()[0] + number % 7)
            variable.set(number)
            fill()
            gc.set_threshold(700)
            assert variable.get() == number
        gc.collect()
    """)
    assert len(traced.of("Cycle.__del__")) == 500
