import json
import random

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from vinv.exercise.catalog import load_catalog
from vinv.exercise.catalog.html import parse_page
from vinv.exercise.catalog.model import Operation
from vinv.exercise.inputs.values import valid_value
from vinv.messages.feedback import Field, Route, RouteTable
from vinv.messages.service import ServiceAccess

NODE = {"$ref": "#/components/schemas/Node"}
MODERN = {
    "openapi": "3.1.0",
    "servers": [{"url": "https://api.example.com/v2"}],
    "paths": {
        "/trees/{tree}": {
            "parameters": [{"in": "path", "name": "tree", "schema": {"type": "integer"}}],
            "put": {"requestBody": {"content": {"application/json": {"schema": NODE}}}},
            "patch": {"requestBody": {"$ref": "#/nowhere"}},
        }
    },
    "components": {
        "securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}},
        "schemas": {
            "Node": {
                "required": ["size", "children"],
                "properties": {
                    "size": {"type": ["integer", "null"], "exclusiveMinimum": 40},
                    "parent": {"anyOf": [NODE, {"type": "null"}]},
                    "children": {"type": "array", "items": NODE},
                },
            }
        },
    },
}
KEYWORDS = (
    "type properties items allOf anyOf oneOf required enum $ref minimum maxLength pattern format "
    "get post parameters requestBody content application/json schema in name body query /a/{b} "
    "responses 200 object array string integer #/paths # additionalProperties minItems examples"
)
words = st.sampled_from(KEYWORDS.split())
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4),
    max_leaves=25,
)


def load(data, routes=(), **access):
    table = RouteTable(0, "any", tuple(routes), ("/openapi.json",)) if routes else None
    return load_catalog(ServiceAccess("api", 1, **access), table, {"/openapi.json": data}.get)


@pytest.mark.parametrize(
    "data",
    [
        json.dumps(MODERN).encode(),
        b"\xef\xbb\xbf" + json.dumps(MODERN, indent=1).replace("\n", "\r\n").encode(),
        b"\xef\xbb\xbf" + yaml.safe_dump(MODERN).replace("\n", "\r\n").encode(),
    ],
    ids=["json", "saved-json", "saved-yaml"],
)
def test_recursive_schemas_are_read_and_a_broken_operation_stops_nothing(data):
    catalog = load(data)
    body = valid_value(catalog.operations["PUT /v2/trees/{tree}"].body, "", random.Random(0))
    assert body == {"size": 41, "children": [{"size": 41, "children": []}]}
    assert "PATCH /v2/trees/{tree}" in catalog.operations
    [limit] = catalog.limits
    assert "PATCH /trees/{tree}" in limit and "#/nowhere" in limit
    assert catalog.schemes["key"].name == "X-Key"


def test_the_route_table_keeps_its_names_and_gains_the_schema():
    asked = Field("query", "dry_run", '{"type": "boolean"}')
    catalog = load(json.dumps(MODERN).encode(), [Route("PUT", "/m/trees/{pk}", fields=(asked,))])
    [operation] = catalog.operations.values()
    assert operation.path_shape.properties["pk"].kind == "integer"
    assert list(operation.query.properties) == ["dry_run"]
    assert operation.body.required == {"size", "children"}
    assert catalog.match("PUT", "/m/trees/12") == (operation, {"pk": "12"})
    assert catalog.match("PUT", "/m/trees/oak") is None


def test_swagger_two_from_a_file(tmp_path):
    parameters = [
        {"in": "formData", "name": "title", "type": "string", "required": True},
        {"in": "formData", "name": "scan", "type": "file"},
    ]
    document = {
        "swagger": 2.0,
        "basePath": "/v1",
        "paths": {"/s": {"post": {"parameters": parameters}}},
    }
    (tmp_path / "api.yaml").write_text(yaml.safe_dump(document))
    operation = load(None, source_root=str(tmp_path), openapi="api.yaml").operations["POST /v1/s"]
    assert operation.encodings[0] == "multipart"
    assert operation.body.properties["scan"].kind == "file"
    assert operation.body.required == {"title"}


def test_a_named_document_that_cannot_be_used_says_why(tmp_path):
    levels = [f"n{n + 1}: &n{n + 1} [{', '.join([f'*n{n}'] * 9)}]" for n in range(12)]
    (tmp_path / "api.yaml").write_text("\n".join(["openapi: 3.0.0", "n0: &n0 x", *levels]))
    assert "nodes" in load(None, source_root=str(tmp_path), openapi="api.yaml").limits[0]
    assert "neither a file" in load(None, source_root=str(tmp_path), openapi="no.yaml").limits[0]


@given(junk, junk)
def test_any_document_gives_operations_whose_values_can_be_made(operation, schema):
    body = {"requestBody": {"content": {"application/json": {"schema": schema}}}}
    paths = {"/a/{b}": {"get": operation, "post": body}, "/c": operation}
    catalog = load(json.dumps({"openapi": "3.0.0", "paths": paths}).encode())
    assert {"GET /a/{b}", "POST /a/{b}"} <= catalog.operations.keys()
    for found in catalog.operations.values():
        json.dumps(valid_value(found.body, "", random.Random(0)))


def test_a_page_gives_its_own_links_and_forms():
    page = parse_page(
        """<A HREF="../2?tab=a&amp;b=1">x</A> <a href="//elsewhere.example/">y</a> <a href="#top">
        <FORM METHOD=Post enctype="multipart/form-data"><p class="has-error">
        <select name=size><option value=s><option value=m selected></select>
        <input type=radio name=to value=a><input type=radio name=to value=b>
        <input name=off disabled><textarea name=note required>Hi</textarea></FORM>""",
        "/rooms/1/edit",
    )
    [form] = page.forms
    assert (page.links, page.errors) == (["/rooms/2?tab=a&b=1"], 1)
    assert (form.method, form.action, form.encoding) == ("POST", "/rooms/1/edit", "multipart")
    assert [(c.name, c.value, c.options) for c in form.controls] == [
        ("size", "m", ["s", "m"]),
        ("to", None, ["a", "b"]),
        ("note", "Hi", []),
    ]


@given(
    st.lists(
        st.sampled_from(['<a href="', "<form ", "<![", "//[", "/x", '">', "<input name=a>"])
        | st.text(max_size=3)
    )
)
def test_any_text_is_a_page_whose_links_stay_in_the_app(pieces):
    assert all(link.startswith("/") for link in parse_page("".join(pieces), "/").links)


def test_nothing_is_required_of_what_holds_the_body():
    assert not Operation("POST", "/").shape_at(("body",)[:-1]).required


@pytest.mark.parametrize("text", ["", "\ud800\x00<", "<![bad", "<?xml encoding='latin-1'?>"])
def test_a_page_that_is_no_html_has_nothing_on_it(text):
    page = parse_page(text, "/")
    assert (page.links, page.forms) == ([], [])


def test_a_sloppy_form_keeps_its_controls():
    html = (
        "<div><table><FORM METHOD=post><tr><td><input name=a required></table></div>"
        "<p><textarea name=b> x &amp; é </textarea></form><input name=outside>"
    )
    [form] = parse_page(html, "/").forms
    assert [(c.name, c.value, c.required) for c in form.controls] == [
        ("a", None, True),
        ("b", "x & é", False),
    ]
