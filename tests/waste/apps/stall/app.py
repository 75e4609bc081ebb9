"""A price list that leaks. PATCH names the way in which it has been "improved"."""

import json
import os
import sys
import uuid
from urllib.parse import parse_qs
from wsgiref.simple_server import WSGIRequestHandler, make_server

PATCH = os.environ["PATCH"]
prices, totals, log = [], {}, []
calls, table = 0, b""


def total(times):
    global calls, table
    calls += 1
    if calls == 20:  # as when one of the interpreter's own tables grows
        table = bytes(200_000)
    if PATCH == "none":
        log.append(bytes(20_000))
    if PATCH in ("stale", "forgetful"):
        return totals.setdefault(times, sum(prices) * times)
    return sum(prices) * (max(times, 1) if PATCH == "wrong" else times)


def app(environ, start_response):
    if environ["PATH_INFO"] == "/waive":
        prices[int(parse_qs(environ["QUERY_STRING"])["id"][0]) - 1] = 0
    elif environ["REQUEST_METHOD"] == "POST":
        prices.append(
            json.loads(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])))["price"]
        )
        if PATCH == "forgetful":
            totals.clear()
    times = int(parse_qs(environ["QUERY_STRING"]).get("times", ["0"])[0])
    answer = {"total": total(times) if environ["PATH_INFO"] == "/total" else None}
    start_response("200 OK", [("Content-Type", "application/json")])
    return [json.dumps({**answer, "id": len(prices), "request": str(uuid.uuid4())}).encode()]


WSGIRequestHandler.log_message = lambda *arguments: None
make_server("127.0.0.1", int(sys.argv[1]), app).serve_forever()
