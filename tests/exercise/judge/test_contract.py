import json

import pytest

from vinv.exercise.catalog import Catalog, Operation
from vinv.exercise.judge.contract import Contracts
from vinv.exercise.wire import Reply

USER = {
    "type": "object",
    "required": ["name", "password"],
    "properties": {
        "name": {"type": "string"},
        "password": {"type": "string", "writeOnly": True},
        "role": {"type": "string", "enum": ["a"], "nullable": True},
        "friends": {"type": "array", "items": {"$ref": "#/User"}},
    },
}


def check(body, schema):
    contracts = Contracts(Catalog(document={"openapi": "3.0.3", "User": USER}))
    headers = {"content-type": "application/json"}
    reply = Reply("answered", status=200, headers=headers, body=json.dumps(body).encode())
    operation = Operation("GET", "/", responses={"200": schema})
    return contracts.check(operation, reply, always=True), contracts.unreadable


@pytest.mark.parametrize(
    ("body", "summary"),
    [
        ({"name": "a", "role": None, "extra": 1}, None),
        ({}, "the body lacks the required `name`"),
        (
            {"name": "a", "friends": [{"name": 4}]},
            "`friends.*.name` is a number, where the schema declares string",
        ),
        ({"name": "a", "role": "s3cret"}, "`role` breaks the schema's `enum` of ['a']"),
    ],
)
def test_a_body_is_held_to_its_schema(body, summary):
    violation, _ = check(body, {"$ref": "#/User"})
    assert (violation and violation.summary) == summary


@pytest.mark.parametrize("schema", [{"$ref": "http://schemas.invalid/a"}, {"type": "whole"}])
def test_a_schema_that_cannot_be_used_blames_nobody(schema):
    assert check(1, schema) == (None, {"GET /"})
