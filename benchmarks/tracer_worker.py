"""One contender of `benchmarks.tracer`. It lies outside the traced folder, so it is not traced.

Each line on stdin is answered with CPU seconds: those of a batch of calls, or when serving, all
that the process has used.
"""

import sys
import threading
import time
from collections.abc import Callable

CALLS = 20_000


def profiler(name: str) -> tuple[Callable[[], object], Callable[[], object]]:
    if name == "cProfile":
        import cProfile

        profile = cProfile.Profile()
        return profile.enable, profile.disable
    if name == "viztracer":
        from viztracer import VizTracer

        tracer = VizTracer(log_func_args=True, log_func_retval=True, verbose=0)
        return tracer.start, tracer.stop
    if name.startswith("vinv"):
        from _vinv_probe import runs

        return lambda: runs.begin("calls"), lambda: runs.current().end(failed=False)
    return tuple, tuple


def time_calls(name: str) -> None:
    from pricing import discount

    start, stop = profiler(name)
    for _ in sys.stdin:
        start()
        before = time.process_time()
        for number in range(CALLS):
            discount(number, "SPRING")
        used = time.process_time() - before
        stop()
        print(used / CALLS, flush=True)


def serve(name: str, fd: int) -> None:
    import uvicorn

    def answer() -> None:
        for _ in sys.stdin:
            print(time.process_time(), flush=True)

    threading.Thread(target=answer, daemon=True).start()
    config = uvicorn.Config("shop:app", fd=fd, log_level="warning", timeout_keep_alive=600)
    config.load()
    if not name.startswith("vinv"):  # the probe makes each request a run by itself
        profiler(name)[0]()
    uvicorn.Server(config).run()


if len(sys.argv) > 2:
    serve(sys.argv[1], int(sys.argv[2]))
else:
    time_calls(sys.argv[1])
