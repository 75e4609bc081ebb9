import socket

import pytest

from tests.tracer.web.support import SERVERS, Server, source_of
from vinv.messages.feedback import Feedback

LOOK_UP = "return PRICES[item_id]"


@pytest.mark.parametrize(
    ("name", "path", "headers"),
    [
        ("fastapi", "/items/7", {"x-tidy": "1"}),
        ("fastapi", "/status/500", {}),
        ("fastapi", "/group", {}),
        ("django", "/refuse?broken=1", {}),
    ],
)
def test_the_real_exception_is_found_behind_its_wrapping(serve, name, path, headers):
    answer = serve(name).ask(path, headers=headers)

    assert (answer.status, answer.fault.exception) == (500, "KeyError")
    assert not answer.fault.deliberate
    assert source_of(answer.fault.frames[-1]) == LOOK_UP


@pytest.mark.parametrize(
    ("name", "path", "status"),
    [
        ("fastapi", "/status/503", 503),
        ("fastapi", "/status/400", 400),
        ("fastapi", "/status/500?cause=false", 500),
        ("fastapi", "/sold-out", 409),
        ("fastapi", "/items/text", 422),
        ("flask", "/decode", 422),
    ],
)
def test_the_apps_own_answers_are_deliberate(serve, name, path, status):
    answer = serve(name).ask(path)

    assert (answer.status, answer.fault.deliberate) == (status, True)


def test_a_serializers_refusal_is_deliberate(serve):
    answer = serve("django").ask("/api/basket", document={"lines": [{}]})

    assert (answer.status, answer.fault.deliberate) == (400, True)
    assert {("json", "count"), ("json", "lines.*.sku")} <= answer.asked
    assert ("json", "id") not in answer.asked


def test_an_exception_caught_before_the_handler_does_not_explain_its_500(serve):
    answer = serve("flask").ask("/status/500")

    assert (answer.status, answer.fault) == (500, None)


def test_a_slip_that_a_catch_all_answers_with_200_is_a_defect(serve):
    answer = serve("flask").ask("/divide")

    assert (answer.status, answer.fault.exception) == (200, "ZeroDivisionError")
    assert not answer.fault.deliberate


@pytest.mark.parametrize(
    ("name", "path", "function"),
    [
        ("fastapi", "/invalid", "invalid"),
        ("fastapi", "/bad-header", "bad_header"),
        ("flask", "/invalid", "invalid"),
        ("flask", "/bad-header", "bad_header"),
        ("flask-gunicorn", "/bad-header", "bad_header"),
        ("flask-waitress", "/bad-header", "bad_header"),
        ("django", "/invalid", "invalid"),
        ("django-asgi", "/invalid", "invalid"),
        ("aiohttp", "/invalid", "invalid"),
    ],
)
def test_a_fault_with_no_user_frame_belongs_to_the_handler(serve, name, path, function):
    fault = serve(name).ask(path).fault

    assert f"def {function}(" in source_of(fault.frames[-1])
    assert (fault.after_handler, fault.deliberate) == (True, False)


@pytest.mark.parametrize(
    ("name", "path"),
    [("fastapi", "/background")]
    + [(name, "/stream") for name in ("fastapi", "flask", "flask-gevent", "django", "django-asgi")],
)
def test_a_fault_after_the_answer_began_is_reported(serve, name, path):
    fault = serve(name).ask(path).fault

    assert (fault.exception, fault.after_handler, fault.deliberate) == ("KeyError", True, False)
    assert source_of(fault.frames[-1]) == LOOK_UP


def test_a_stream_that_fails_before_a_middleware_has_passed_on_its_200(serve):
    fault = serve("fastapi").ask("/stream-nothing").fault

    assert (fault.exception, fault.deliberate) == ("OSError", False)


def test_a_connection_that_containment_refused_is_marked():
    with (
        socket.create_server(("127.0.0.1", 0)) as database,
        Server(SERVERS["fastapi"], block_network=True) as server,
    ):
        port = database.getsockname()[1]
        blocked, broken = server.ask(f"/outside?port={port}"), server.ask("/items/7")

    assert (blocked.fault.blocked, blocked.feedback.blocked) == (True, (f"127.0.0.1:{port}",))
    assert (broken.fault.blocked, broken.feedback.blocked) == (False, ())


@pytest.mark.parametrize("name", ["fastapi", "flask", "flask-waitress", "django", "aiohttp"])
def test_a_client_that_hangs_up_is_no_fault(serve, name):
    number = serve(name).start("/ticker")

    assert serve(name).wait_for(Feedback, number).fault is None


def test_a_templates_fault_is_at_the_line_that_rendered_it(serve):
    fault = serve("django").ask("/page").fault

    assert fault.exception == "NoReverseMatch"
    assert "Template(" in source_of(fault.frames[-1])


def test_an_inherited_methods_fault_belongs_to_the_users_class(serve):
    answer = serve("django").ask("/review-page")

    assert answer.fault.exception == "TemplateDoesNotExist"
    assert source_of(answer.fault.frames[-1]).startswith("class ReviewPage")
    assert answer.feedback.handler_ran


def test_ninja_reports_the_operation_that_broke(serve):
    answer = serve("django").ask("/ninja/prices/7", method="PUT")

    assert answer.feedback.handler == "django_urls.price"
    assert source_of(answer.fault.frames[-1]) == LOOK_UP


@pytest.mark.parametrize("name", ["fastapi", "flask", "django"])
def test_a_handler_behind_a_login_did_not_run(serve, name):
    feedback = serve(name).ask("/private").feedback

    assert feedback.handler.endswith(".private")
    assert not feedback.handler_ran


def test_a_handler_ran_once_its_decorator_let_the_request_in(serve):
    assert serve("flask").ask("/private?user=1").feedback.handler_ran
