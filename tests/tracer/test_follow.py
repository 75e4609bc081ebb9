import collections

PRELUDE = """
        from _vinv_probe import runs
        def work(how):
            return how
"""


def runs_of_work(traced):
    return {int(call.arguments["how"]): call.run for call in traced.of("work")}


def test_threads_pools_and_tasks_keep_their_run(run_everywhere):
    traced = run_everywhere(f"""{PRELUDE}
        import asyncio, concurrent.futures, multiprocessing.pool, threading
        executor = concurrent.futures.ThreadPoolExecutor(1)
        pool = multiprocessing.pool.ThreadPool(1)
        async def later(how):
            await asyncio.sleep(0)
            work(how)
        async def request(base):
            run = runs.begin(str(base))
            await handler(base)
            run.end(False)
        async def handler(base):
            await asyncio.gather(later(base + 1), asyncio.to_thread(work, base + 2))
            await asyncio.get_running_loop().run_in_executor(executor, work, base + 3)
            thread = threading.Thread(target=work, args=(base + 4,))
            thread.start()
            thread.join()
            pool.map(work, [base + 5])
        async def serve():
            await asyncio.gather(request(10), request(20))
        asyncio.run(serve())
        executor.submit(work, 0).result()
        pool.close()
    """)
    expected = {base + how: str(base) for base in (10, 20) for how in range(1, 6)}
    assert runs_of_work(traced) == {**expected, 0: None}
    assert {call.caller for call in traced.of("work") if call.run} == {"main.handler", "main.later"}


def test_work_that_outlives_its_run_still_counts_as_run(run_source):
    traced = run_source(f"""{PRELUDE}
        import asyncio
        async def background():
            await asyncio.sleep(0)
            work(1)
        async def request():
            run = runs.begin("request")
            task = asyncio.create_task(background())
            await asyncio.sleep(0)
            run.end(False)
            await task
        asyncio.run(request())
    """)
    assert runs_of_work(traced) == {1: None}
    assert ("main.py", 8) in traced.lines[None]


def test_greenlets_keep_their_run(run_source):
    traced = run_source(f"""
        from gevent import monkey; monkey.patch_all()
        import gevent, greenlet, threading{PRELUDE}
        def request(base):
            run = runs.begin(str(base))
            gevent.sleep(0)
            gevent.spawn(work, base + 1).join()
            greenlet.greenlet(work).switch(base + 2)
            thread = threading.Thread(target=work, args=(base + 3,))
            thread.start()
            thread.join()
            run.end(False)
        gevent.joinall([gevent.spawn(request, 10), gevent.spawn(request, 20)], raise_error=True)
    """)
    assert runs_of_work(traced) == {b + how: str(b) for b in (10, 20) for how in (1, 2, 3)}
    assert traced.process.stderr == ""


def test_child_processes_are_traced(run_everywhere):
    traced = run_everywhere(f"""{PRELUDE}
        import asyncio, multiprocessing, os, sys
        async def child():
            process = await asyncio.create_subprocess_exec(sys.executable, "-c", "import main; main.work(5)")
            await process.wait()
        if __name__ == "__main__":
            work(0)
            if not os.fork():
                work(1)
                os._exit(0)
            os.wait()
            for how, method in enumerate(("fork", "spawn", "forkserver"), 2):
                process = multiprocessing.get_context(method).Process(target=work, args=(how,))
                process.start()
                process.join()
            asyncio.run(child())
            work(6)
    """)  # noqa: E501
    assert sorted(call.arguments["how"] for call in traced.of("main.work")) == list("0123456")


def test_busy_threads_lose_nothing(run_everywhere):
    traced = run_everywhere(f"""{PRELUDE}
        import sys, threading
        sys.setswitchinterval(1e-6)
        def spin(how):
            for _ in range(1000):
                work(how)
        for how in range(4):
            threading.Thread(target=spin, args=(how,)).start()
    """)
    counts = collections.Counter(call.arguments["how"] for call in traced.of("work"))
    assert (counts, traced.dropped) == (dict.fromkeys("0123", 1000), 0)


def test_a_copied_context_keeps_the_call_that_copied_it(run_everywhere):
    """With enough variables of the app's own, the probe's lies at every depth of the mapping."""
    traced = run_everywhere(f"""{PRELUDE}
        import contextvars
        def copy(variable):
            work(0)
            copied = contextvars.copy_context()
            if variable:
                variable.set(object())
            work(0)
            return copied
        def restore(copied):
            for variable, value in copied.items():
                variable.set(value)
            work(1)
        def use(variable):
            copied = copy(variable)
            work(2)
            contextvars.Context().run(restore, copied)
            copied.run(work, 3)
            work(2)
            copied.run(work, 3)
        for _ in range(200):
            use(contextvars.ContextVar("theirs"))
            use(None)
    """)
    callers = {(call.arguments["how"], call.caller) for call in traced.of("work")}
    assert callers == {
        ("0", "main.copy"),
        ("1", "main.copy"),
        ("2", "main.use"),
        ("3", "main.copy"),
    }
