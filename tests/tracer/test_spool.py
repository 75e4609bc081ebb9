import mmap
import random
import subprocess
import sys
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tracer.support import batches, environment, read_capture, write_files
from vinv.messages.errors import VinvError
from vinv.messages.tracing import SourceFile
from vinv.tracer import spool
from vinv.tracer.probe._vinv_probe import _native, layout, pure

COUNTER = """
    import mmap, sys
    def step(number):
        return number
    with open("finished", "r+b") as file:
        finished = memoryview(mmap.mmap(file.fileno(), 8)).cast("Q")
    print(flush=True)
    for number in range(1, int(sys.argv[1]) + 1):
        finished[0] = step(number)
"""


def start_counter(root, spool_dir, recorder, count, wrapper=(), **options):
    write_files(root, {"main.py": COUNTER, "finished": "\0" * 8})
    env = environment(root, spool_dir, {"VINV_RECORDER": recorder}, **options)
    command = [*wrapper, sys.executable, "main.py", str(count)]
    return subprocess.Popen(command, cwd=root, env=env, stdout=subprocess.PIPE)


def numbers_in(spool_dir, **options):
    (writer,) = spool.writers(spool_dir)
    return np.concatenate([b.calls["values"][:, 0] for b in batches(spool_dir, writer, **options)])


def test_fifty_sigkills_lose_no_finished_call(tmp_path, recorder):
    moments = random.Random(0)
    for attempt in range(50):
        spool_dir = tmp_path / f"spool-{attempt}"
        options = {"cache_dir": str(tmp_path / "cache")}
        with start_counter(tmp_path, spool_dir, recorder, 10**6, **options) as process:
            process.stdout.readline()
            with (tmp_path / "finished").open("r+b") as file, mmap.mmap(file.fileno(), 8) as shared:
                while not any(shared[:]):
                    time.sleep(0.001)
                time.sleep(moments.uniform(0, 0.01))
                process.kill()
                process.wait()
                finished = int.from_bytes(shared[:], sys.byteorder)
        numbers = numbers_in(spool_dir)
        assert len(numbers) - finished in (0, 1)
        assert np.array_equal(numbers, np.arange(1, len(numbers) + 1))
        for segment in spool_dir.iterdir():
            segment.unlink()


def test_reading_while_it_is_written_gives_each_call_once(tmp_path, recorder):
    spool_dir, numbers, offset = tmp_path / "spool", [], 0
    with start_counter(tmp_path, spool_dir, recorder, 60_000) as process:
        process.stdout.readline()
        (writer,) = spool.writers(spool_dir)
        while True:
            ended = process.poll() is not None
            batch = spool.read(spool_dir, writer, offset, limit=777)
            if ended and batch.end == offset:
                break
            offset = batch.end
            numbers += batch.calls["values"][:, 0].tolist()
            spool.discard(spool_dir, writer, offset)
    assert numbers == list(range(1, 60_001))
    assert spool.backlog(spool_dir) == 0


@pytest.mark.parametrize("limit", [0, 100_000])
def test_the_size_cap_stops_recording_and_counts_the_drops(tmp_path, recorder, limit):
    spool_dir = tmp_path / "spool"
    with start_counter(tmp_path, spool_dir, recorder, 5000, spool_limit=limit) as process:
        assert process.wait() == 0
    assert sum(path.stat().st_size for path in spool_dir.iterdir()) <= max(limit, 64)
    assert_all_accounted_for(read_capture(spool_dir), 5000)


def test_a_full_disk_does_not_hurt_the_app(tmp_path, recorder):
    small, kept = tmp_path / "small", tmp_path / "kept"
    wrapper = [
        *("bwrap", "--dev-bind", "/", "/", "--size", "300000", "--tmpfs", small),
        *("sh", "-c", '"$@" && cp -r small kept', "sh"),
    ]
    with start_counter(tmp_path, small, recorder, 5000, wrapper) as process:
        assert process.wait() == 0
    assert_all_accounted_for(read_capture(kept), 5000)


def assert_all_accounted_for(capture, calls):
    assert len(capture.calls) < calls
    other_records = 10  # the file, and its lines
    assert calls <= len(capture.calls) + capture.dropped <= calls + other_records


def test_recording_resumes_when_there_is_room_and_names_what_it_missed(run_source):
    source = """
        import glob, os, time
        from _vinv_probe import config
        with open(f"{config.spool_dir}/filler", "wb") as filler:
            filler.write(bytes(200_000))
        def step(): pass
        for _ in range(1000): step()
        with open("late.py", "w") as file:
            file.write("def late(): pass")
        import late
        os.unlink(filler.name)
        time.sleep(0.6)
        late.late()
    """
    traced = run_source(source, spool_limit=200_000)
    assert traced.dropped > 0
    assert traced.of("late.late")


def test_a_batch_never_splits_an_event(run_source, tmp_path):
    source = "".join(f"def f{n}(): pass\nf{n}()\n" for n in range(30))
    whole = run_source(source, spool_dir=tmp_path / "spool")
    (writer,) = spool.writers(tmp_path / "spool")
    events = [e for batch in batches(tmp_path / "spool", writer, limit=1) for e in batch.events]
    assert events == whole.events == whole.all(SourceFile)


def test_a_segment_of_another_version_is_refused(run_source, tmp_path):
    run_source("x = 1", spool_dir=tmp_path / "spool")
    (segment,) = (tmp_path / "spool").iterdir()
    segment.write_bytes(layout.MAGIC + b"\x63" + segment.read_bytes()[9:])
    with pytest.raises(VinvError, match="another release"):
        read_capture(tmp_path / "spool")


@given(st.binary(max_size=400), st.lists(st.integers(0, 2**63 - 1), max_size=40))
def test_both_recorders_encode_events_alike(text, ids):
    assert _native.encode_event(text, ids) == pure.encode_event(text, ids)


@given(st.lists(st.tuples(st.integers(0, 6), st.binary(max_size=20)), max_size=6))
def test_scribbled_slots_never_break_the_reader(tmp_path_factory, slots):
    body = b"".join((bytes([kind]) + data).ljust(layout.SLOT, b"\0") for kind, data in slots)
    header = layout.HEADER.pack(layout.MAGIC, layout.VERSION, 64 + len(body), 0, 0, 1, 0)
    folder = tmp_path_factory.mktemp("spool")
    (folder / "1-a.0.spool").write_bytes(header + body)
    assert spool.read(folder, "1-a").end == len(slots)
