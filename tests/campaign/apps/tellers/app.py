"""Planted races and faults under /faulty, and correct handlers like them under /sound."""

import asyncio
import threading
import urllib.request

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

app = Starlette()
counts = {"faulty": 0, "sound": 0, "faulty-async": 0, "sound-async": 0, "optimistic": 0}
seats = {"free": 2}
lock, other_lock = threading.Lock(), threading.Lock()
RATES = "http://rates.invalid/"


def route(method, path):
    return lambda handler: app.add_route(path, handler, [method])


@route("POST", "/faulty/count")
def faulty_count(request):
    seen = counts["faulty"]
    counts["faulty"] = seen + 1
    return JSONResponse({"count": counts["faulty"]})


@route("POST", "/sound/count")
def sound_count(request):
    with lock:
        counts["sound"] += 1
    return JSONResponse({"count": counts["sound"]})  # both may read back the newer value


@route("POST", "/sound/optimistic")
def optimistic_count(request):
    seen = counts["optimistic"]
    with lock:
        if counts["optimistic"] != seen:
            raise HTTPException(409)
        counts["optimistic"] = seen + 1
    return JSONResponse({"count": seen + 1})


@route("POST", "/faulty/async")
async def faulty_async(request):
    seen = counts["faulty-async"]
    await asyncio.sleep(0)
    counts["faulty-async"] = seen + 1
    return JSONResponse({"count": seen + 1})


@route("POST", "/sound/async")
async def sound_async(request):
    await asyncio.sleep(0)
    seen = counts["sound-async"]
    counts["sound-async"] = seen + 1  # no other task can run between these lines
    return JSONResponse({"count": seen + 1})


@route("POST", "/faulty/seat")
def faulty_seat(request):
    if seats["free"] <= 0:
        raise HTTPException(409)
    with lock:
        seats["free"] -= 1
    return JSONResponse("booked")


@route("POST", "/faulty/left")
def faulty_left(request):
    with lock:
        side = "left"
        with other_lock:
            return JSONResponse(side)


@route("POST", "/faulty/right")
def faulty_right(request):
    with other_lock:
        side = "right"
        with lock:
            return JSONResponse(side)


@route("GET", "/faulty/rate")
def faulty_rate(request):
    try:
        answer = urllib.request.urlopen(RATES)
    except OSError:
        answer = None
    return JSONResponse({"rate": answer.status})


@route("GET", "/sound/rate")
def sound_rate(request):
    try:
        return JSONResponse({"rate": urllib.request.urlopen(RATES).status})
    except OSError as error:
        raise HTTPException(502) from error
