"""Generators, coroutines, `match` and the order of evaluation."""

import asyncio
import contextlib
import inspect
import signal
import time


def echo():
    received = yield
    try:
        while True:
            received = yield received * 2
    except KeyError:
        yield "thrown"
    finally:
        print("closed")


def delegate():
    return (yield from counted(2))


def counted(limit):
    yield from range(limit)
    return "done"


def show_generators():
    generator = echo()
    seen = [next(generator), generator.send(2), generator.throw(KeyError())]
    seen.append(inspect.getgeneratorlocals(generator))
    generator.close()
    outer = delegate()
    seen += [next(outer), outer.gi_yieldfrom.__name__, next(outer)]
    try:
        next(outer)
    except StopIteration as stop:
        seen.append(stop.value)
    return seen, inspect.isgeneratorfunction(echo), list((lambda: (yield 1))())


async def ticks():
    try:
        for number in range(5):
            await asyncio.sleep(0)
            yield number
    finally:
        print("ticks closed")


async def consume():
    async with contextlib.aclosing(ticks()) as numbers:
        first = [await anext(numbers), await anext(numbers)]
    task = asyncio.ensure_future(asyncio.sleep(60))
    task.cancel()
    ended = await asyncio.gather(task, return_exceptions=True)
    return first, [number async for number in ticks() if number > 2], ended


def show_async():
    return asyncio.run(consume()), inspect.isasyncgenfunction(ticks)


def classify(value):
    match value:
        case 0 | "zero":
            return "zero"
        case [1, *rest] if rest:
            return rest
        case {"kind": "a", **others}:
            return others
        case str() as text:
            return text
    return None


def show_match():
    return [classify(value) for value in (0, [1, 2], {"kind": "a", "b": 1}, "x", 2.5)]


def noted(value):
    print("evaluated", value)
    return value


def show_order():
    chained = noted(1) < noted(0) < noted(2)
    picked = noted("a") if noted(0) or noted("") else noted({"k": 1})[noted("k")]
    table = {"k": 1}
    table["k"] += 1
    return chained, picked, (found := noted(3)) in (3,), found, f"{table['k'] == 2=}"


def overridden():
    try:
        return "first"
    finally:
        print("finally")


def show_scopes():
    count = 0

    def bump():
        nonlocal count
        count += 1

    class Local(dict):
        size = count

        def get(self, key):
            return super().get(key, __class__.__name__)

    bump()
    return count, Local().get("a"), Local.get.__qualname__, overridden()


def work_until_interrupted():
    signal.setitimer(signal.ITIMER_REAL, 0.0005)
    deadline = time.monotonic() + 2
    while time.monotonic() < deadline:
        classify(0)


def show_alarm_is_not_swallowed():
    def ring(*_):
        raise LookupError

    signal.signal(signal.SIGALRM, ring)
    rung = 0
    for _ in range(20):
        try:
            work_until_interrupted()
        except LookupError:
            rung += 1
    return rung
