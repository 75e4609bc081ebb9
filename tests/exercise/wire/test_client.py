import contextlib
import gzip
import json
import socket
import tempfile
import threading
import time
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vinv.exercise.wire import Client, Request
from vinv.exercise.wire.response import MAX_RESPONSE_BYTES, ResponseReader
from vinv.messages.service import ServiceAccess

OK = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok"
CHUNKED = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"
PATIENT = 60


@contextlib.contextmanager
def client_of(*answers, **access):
    """Each answer deals with one request. It is bytes to send, None to hang up, or a function."""
    waiting, seen = list(answers), []

    def serve(connection, number):
        with connection, contextlib.suppress(OSError):
            while request := connection.recv(65536):
                seen.append((number, request))
                answer = waiting.pop(0)
                if answer is None or (callable(answer) and answer(connection, request)):
                    return
                connection.sendall(b"" if callable(answer) else answer)

    def accept():
        with contextlib.suppress(OSError):
            for number in range(100):
                threading.Thread(target=serve, args=(listener.accept()[0], number)).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        port = listener.getsockname()[1]
        with contextlib.closing(Client(ServiceAccess("api", port, **access))) as client:
            yield client, seen


def then_close(data):
    return lambda connection, _: connection.sendall(data) or True


def get(client, timeout=PATIENT, method="GET"):
    return client.send(Request(method, "/"), timeout)


@pytest.fixture(autouse=True)
def connections_never_grow_old(monkeypatch):
    monkeypatch.setattr("vinv.exercise.wire.client._MAX_IDLE_S", PATIENT)


def test_one_connection_serves_many_requests_but_not_after_a_500():
    with client_of(OK, OK.replace(b"200", b"500"), OK) as (client, seen):
        assert [get(client).status for _ in range(3)] == [200, 500, 200]
        assert [number for number, _ in seen] == [0, 0, 1]


def test_a_read_on_a_stale_connection_is_repeated():
    with client_of(OK, None, OK) as (client, _):
        assert [get(client).outcome for _ in range(2)] == ["answered"] * 2


def test_a_write_is_never_sent_again():
    with client_of(OK, None, OK) as (client, seen):
        assert [get(client, method="POST").outcome for _ in range(2)] == ["answered", "dropped"]
        assert len(seen) == 2


@pytest.mark.parametrize(
    ("answer", "outcome", "status", "body"),
    [
        (b"HTTP/1.0 200 OK\r\n\r\nuntil the end", "answered", 200, b"until the end"),
        (b"HTTP/1.1 103 Early Hints\r\nlink: x\r\n\r\n" + OK, "answered", 200, b"ok"),
        (b"HTTP/1.1 100 Continue\r\n\r\n", "answered", 100, b""),
        (b"HTTP/1.1 204 No Content\r\n\r\nstray", "answered", 204, b""),
        (OK + OK, "answered", 200, b"ok"),
        (
            b"HTTP/1.0 200 OK\r\ncontent-encoding: gzip\r\n\r\n" + gzip.compress(b"z", mtime=0),
            "answered",
            200,
            b"z",
        ),
        (OK[:-1], "dropped", 200, b"o"),
        (CHUNKED + b"1\r\na\r\n", "dropped", 200, b"a"),
        (b"", "dropped", 0, b""),
        (b"-ERR unknown command\r\n", "dropped", 0, b""),
    ],
)
def test_how_answers_end(answer, outcome, status, body):
    with client_of(then_close(answer)) as (client, _):
        reply = get(client)
        assert (reply.outcome, reply.status, reply.body) == (outcome, status, body)


def test_head_waits_for_no_body():
    with client_of(OK[:-2], OK) as (client, _):
        assert (get(client, method="HEAD").status, get(client).body) == (200, b"ok")


def test_silence_is_a_timeout_and_a_late_answer_goes_to_nobody():
    with client_of(b"", OK) as (client, seen):
        assert get(client, timeout=0.2).outcome == "timeout"
        while not seen:
            time.sleep(0.01)
        assert get(client).status == 200
        assert [number for number, _ in seen] == [0, 1]


def test_an_endless_stream_is_cut_off_and_is_no_hang():
    def flood(connection, _):
        connection.sendall(CHUNKED)
        while True:
            connection.sendall(b"10000\r\n" + bytes(65536) + b"\r\n")

    events = CHUNKED.replace(b"OK\r\n", b"OK\r\ncontent-type: text/event-stream\r\n")
    with client_of(flood, events) as (client, _):
        for reply in (get(client), get(client)):
            assert (reply.outcome, reply.truncated) == ("answered", True)
            assert len(reply.body) < 1.1 * MAX_RESPONSE_BYTES
            assert reply.seconds < PATIENT


def test_nothing_listening_is_unreachable():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with contextlib.closing(Client(ServiceAccess("api", unused.getsockname()[1]))) as client:
            assert (get(client).outcome, client.requests) == ("unreachable", 0)


def test_feedback_joins_its_own_request_even_if_it_is_large_or_follows_noise():
    def probe(path, connection, request):
        number = int(request.partition(b"x-vinv-request: ")[2].split()[0])
        frames = [
            b"not json",
            json.dumps({"type": "Feedback", "request": number - 1, "handler": "late"}).encode(),
            json.dumps({"type": "Feedback", "request": number, "arms": [7] * 300_000}).encode(),
        ]
        with socket.socket(socket.AF_UNIX) as line:
            line.connect(path)
            line.sendall(b"".join(len(frame).to_bytes(4) + frame for frame in frames))
        connection.sendall(OK)

    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/s"
        with client_of(partial(probe, path), feedback_socket=path) as (client, _):
            feedback = get(client).feedback
    assert (feedback.handler, len(feedback.arms)) == (None, 300_000)


def test_a_route_table_is_waited_for_once_the_probe_has_promised_it(monkeypatch):
    monkeypatch.setattr("vinv.exercise.wire.client._FEEDBACK_WAIT_S", 0.0)

    def probe(path, connection, request):
        number = int(request.partition(b"x-vinv-describe: ")[2].split()[0])
        connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
        time.sleep(0.2)
        table = {"type": "RouteTable", "request": number, "framework": "slow", "routes": []}
        frame = json.dumps(table).encode()
        with socket.socket(socket.AF_UNIX) as line:
            line.connect(path)
            line.sendall(len(frame).to_bytes(4) + frame)

    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/s"
        with client_of(partial(probe, path), feedback_socket=path) as (client, _):
            assert client.describe(PATIENT).framework == "slow"


@given(st.lists(st.binary(min_size=1), max_size=4), st.integers(1, 40))
def test_a_response_reads_the_same_however_it_is_split(chunks, size):
    data = CHUNKED + b"".join(b"%x\r\n%s\r\n" % (len(c), c) for c in chunks) + b"0\r\n\r\n"
    reader = ResponseReader("GET")
    for start in range(0, len(data), size):
        assert not reader.complete
        reader.feed(data[start : start + size])
    assert (reader.complete, reader.reply("answered").body) == (True, b"".join(chunks))
