"""What holds for every framework and server."""

import json

import pytest

from tests.pythons import VERSIONS, find_python
from tests.tracer.web.support import SERVERS, Server, source_of

every_server = pytest.mark.parametrize("name", SERVERS)


@every_server
def test_routes_are_templates_joined_to_handlers(serve, name):
    routes = serve(name).routes()

    item = routes["GET /items/{item_id}"]
    assert source_of(item.handler).startswith(("def ", "async def "))
    assert [(f.location, f.name) for f in item.fields] == [("path", "item_id")]
    assert "POST /orders" in routes
    assert not any("static" in unit or "files" in unit for unit in routes)
    assert serve(name).ask("/items/1").feedback.handler == item.handler.symbol


@every_server
def test_a_normal_answer_has_arms_and_no_fault(serve, name):
    answer = serve(name).ask("/items/1")

    assert (answer.status, answer.fault, answer.feedback.handler_ran) == (200, None, True)
    assert answer.feedback.arms


@every_server
def test_a_crash_names_the_innermost_line(serve, name):
    answer = serve(name).ask("/items/7")

    fault = answer.fault
    assert (answer.status, fault.exception, fault.raised_in) == (500, "KeyError", "stock")
    assert source_of(fault.frames[-1]) == "return PRICES[item_id]"
    assert fault.frames[-2].symbol == answer.feedback.handler
    assert (fault.escaped, fault.deliberate, fault.after_handler) == (True, False, False)


@every_server
def test_a_handlers_own_500_names_what_it_caught(serve, name):
    fault = serve(name).ask("/tidy").fault

    assert (fault.exception, fault.escaped, fault.deliberate) == ("KeyError", False, False)
    assert source_of(fault.frames[-1]) == "return PRICES[item_id]"


@every_server
@pytest.mark.parametrize("path", ["/refuse", "/no/such/page"])
def test_a_refusal_is_no_defect(serve, name, path):
    answer = serve(name).ask(path)

    assert answer.status == 404
    assert answer.fault is None or answer.fault.deliberate


@every_server
def test_the_app_never_sees_our_header(serve, name):
    body = serve(name).ask("/search").body.lower()

    assert b"host" in body
    assert b"vinv-request" not in body.replace(b"_", b"-")


@every_server
def test_keys_asked_of_query_headers_and_cookies(serve, name):
    expected = {("query", "term"), ("header", "x-shop"), ("cookie", "basket")}
    if name.startswith("bare"):
        expected.remove(("cookie", "basket"))
    if name == "bare-asgi":
        expected.remove(("header", "x-shop"))

    assert expected <= serve(name).ask("/search").asked
    assert expected <= serve(name).ask("/search?other=1").asked


@every_server
def test_keys_asked_of_nested_json(serve, name):
    answer = serve(name).ask("/orders", document={"address": {}, "lines": [{}]})

    asked = {key for location, key in answer.asked if location == "json"}
    assert asked == {"address", "address.city", "lines", "lines.*.sku"}


@pytest.mark.parametrize("version", VERSIONS)
def test_every_python(version):
    with Server(SERVERS["bare-wsgi"], python=find_python(version)) as server:
        schema = server.routes()["GET /items/{item_id}"].fields[0].schema

        assert json.loads(schema)["type"] == "integer"
        assert source_of(server.ask("/items/7").fault.frames[-1]) == "return PRICES[item_id]"
        assert server.ask("/tidy").fault.exception == "KeyError"
        assert ("query", "term") in server.ask("/search").asked
