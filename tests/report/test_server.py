import http.client
import json
import socket
from urllib.parse import urlsplit

import pytest
from anyio.from_thread import start_blocking_portal

from vinv.exercise.bank.written import load_cases
from vinv.messages.errors import VinvError
from vinv.report.server import MAX_BODY, ReportServer
from vinv.workspace.layout import Workspace

DRAFT = json.dumps({"name": "lists", "request": "GET /items"})


class Served:
    def __init__(self, root, url):
        self.root, address = root, urlsplit(url)
        self.address, self.port = address.hostname, address.port
        self.token = address.query.removeprefix("token=")

    def ask(self, method, path, body=None, **changed):
        """As its own page asks, but for the `changed` headers."""
        own = {"authorization": f"Bearer {self.token}", "origin": f"http://127.0.0.1:{self.port}"}
        headers = {name: value for name, value in (own | changed).items() if value is not None}
        connection = http.client.HTTPConnection(self.address, self.port, timeout=120)
        try:
            connection.request(method, path, body, headers)
            answer = connection.getresponse()
            return answer.status, answer.read().decode()
        finally:
            connection.close()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("served")
    server = ReportServer(Workspace(root), 0)
    with start_blocking_portal() as portal:
        serving = portal.start_task_soon(server.serve)
        yield Served(root, server.url)
        serving.cancel()


def test_the_printed_address_opens_the_page(served):
    status, page = served.ask("GET", f"/?token={served.token}", authorization=None, origin=None)
    assert (served.address, status) == ("127.0.0.1", 200)
    assert '"live":true' in page and served.token not in page


@pytest.mark.parametrize(
    ("method", "path"), [("GET", "/"), ("GET", "/changes"), ("POST", "/cases")]
)
@pytest.mark.parametrize(
    ("changed", "refusal"),
    [
        ({"authorization": None}, 401),
        ({"authorization": "Bearer é"}, 401),
        ({"host": "rebound.example", "origin": "http://rebound.example"}, 403),
        ({"host": "127.0.0.1:1", "origin": None}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_anyone_else_is_refused(served, method, path, changed, refusal):
    status, answer = served.ask(method, path, DRAFT if method == "POST" else None, **changed)
    assert (status, list(json.loads(answer))) == (refusal, ["error"])
    assert not any(case.name == "lists" for case in load_cases(served.root))


def test_a_write_needs_an_origin_and_the_token_in_a_header(served):
    assert served.ask("POST", "/cases", DRAFT, origin=None)[0] == 403
    assert served.ask("POST", f"/cases?token={served.token}", DRAFT, authorization=None)[0] == 401
    assert served.ask("POST", "/cases", DRAFT.replace("lists", "kept"))[0] == 200
    assert [case.name for case in load_cases(served.root)] == ["kept"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"\xff", 400, "not a case"),
        ('{"name": "a"}', 400, "`request`"),
        ('{"name": "a", "request": "GET /a/{id}"}', 422, "{id} must be both"),
        (" " * (MAX_BODY + 1), 413, "64 kB"),
    ],
    ids=["bytes", "incomplete", "mistaken", "huge"],
)
def test_a_bad_case_is_refused_with_its_cause(served, body, status, cause):
    got, answer = served.ask("POST", "/cases", body)
    assert got == status and cause in json.loads(answer)["error"]


def test_changes_are_sent_only_when_there_are_some(served):
    revision = json.loads(served.ask("GET", "/changes")[1])["revision"]
    assert served.ask("GET", f"/changes?since={revision}") == (200, "{}")


def test_a_port_that_is_taken_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(VinvError, match="in use"):
        ReportServer(Workspace(tmp_path), taken.getsockname()[1])
