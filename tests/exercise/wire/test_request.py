import csv
import io
import json
from urllib.parse import parse_qsl, unquote

import h11
from hypothesis import given
from hypothesis import strategies as st
from werkzeug.formparser import MultiPartParser

from vinv.exercise.wire import encode
from vinv.messages.case import Inputs

SMUGGLING = [
    "\r\nx: y",
    " HTTP/1.1\r\n\r\nGET /",
    "\x00",
    "\ud800x",
    "?a=#",
    "--vinv-boundary",
    '"',
]
texts = st.lists(st.text() | st.sampled_from(SMUGGLING), max_size=3).map("".join)
values = st.recursive(
    texts | st.none() | st.booleans() | st.integers(-(10**30), 10**30),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)
members = st.dictionaries(texts, values, max_size=3)


def received(method, template, inputs):
    """What a strict parser makes of it: exactly one request, with nothing left over."""
    server = h11.Connection(h11.SERVER, max_incomplete_event_size=2**20)
    server.receive_data(encode(method, template, inputs).to_bytes("host", ""))
    request, body = server.next_event(), b""
    while isinstance(event := server.next_event(), h11.Data):
        body += event.data
    assert isinstance(event, h11.EndOfMessage)
    assert server.trailing_data[0] == b""
    return request, body


@given(
    texts, values, members, members, values, st.sampled_from(["json", "form", "multipart", "raw"])
)
def test_no_value_breaks_out_of_its_place(literal, part, query, headers, body, encoding):
    inputs = Inputs({"part": part}, query, headers, body, encoding)
    request, _ = received("POST", f"/{literal}/{{part}}", inputs)
    assert len(request.headers) <= len(headers) + 3


@given(texts, st.dictionaries(texts.filter(bool), texts, max_size=3))
def test_path_and_query_arrive_as_they_were(part, query):
    request, _ = received("GET", "/a/{part}/b", Inputs({"part": part}, query))
    path, _, sent = request.target.decode().partition("?")
    assert [unquote(piece, errors="surrogatepass") for piece in path.split("/")] == [
        *("", "a", part, "b")
    ]
    assert dict(parse_qsl(sent, keep_blank_values=True, errors="surrogatepass")) == query


@given(values)
def test_json_arrives_as_it_was(body):
    _, sent = received("PUT", "/", Inputs(body=body, encoding="json"))
    assert json.dumps(json.loads(sent)) == json.dumps(body)


@given(
    texts.filter(lambda name: "\ud800" not in name),
    st.binary() | st.just(b"\r\n--vinv-boundary--\r\n"),
)
def test_a_file_arrives_whole_under_any_name(name, content):
    file = {"$file": {"name": f"x{name}", "content": content.decode("latin-1")}}
    inputs = Inputs(body={"file": file, "after": 1}, encoding="multipart")
    request, body = received("POST", "/", inputs)
    boundary = dict(request.headers)[b"content-type"].partition(b"=")[2]
    form, files = MultiPartParser().parse(io.BytesIO(body), boundary, len(body))
    assert (files["file"].read(), form["after"]) == (content, "1")


@given(st.lists(st.fixed_dictionaries({"a": texts, 'b,"': texts}), min_size=1, max_size=3))
def test_the_cells_of_a_table_arrive_as_they_were(rows):
    request, body = received("POST", "/", Inputs(body={"f": {"$csv": rows}}, encoding="multipart"))
    boundary = dict(request.headers)[b"content-type"].partition(b"=")[2]
    _, files = MultiPartParser().parse(io.BytesIO(body), boundary, len(body))
    text = files["f"].read().decode(errors="surrogatepass")
    assert list(csv.DictReader(io.StringIO(text, newline=""))) == rows


def test_inputs_cannot_set_the_headers_that_frame_a_request():
    headers = {"Content-Length": 0, "Host": "other", "Transfer-Encoding": "chunked"}
    request, body = received("POST", "/", Inputs(headers=headers, body=1, encoding="json"))
    assert (dict(request.headers)[b"host"], body) == (b"host", b"1")
