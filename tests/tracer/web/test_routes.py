import json
import re
import shutil
from importlib.util import find_spec

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tracer.web.support import Server, source_of
from vinv.tracer.probe._vinv_probe.web.routes import patterns, search


def fields_of(route):
    return {(f.location, f.name): (json.loads(f.schema), f.required) for f in route.fields}


def test_fastapi_prefixes_mounts_and_schema(serve):
    server = serve("fastapi")
    table, routes = server.describe(), server.routes()

    assert (table.framework, table.openapi_paths) == ("fastapi", ("/spec.json",))
    assert routes["GET /api/v1/users/{user_id}"].handler.symbol == "fastapi_shop.read_user"
    assert routes["PUT /teams/{team}/reports/{name}"].handler.symbol == "fastapi_shop.Reports.put"
    assert "GET /docs" not in routes


def test_flask_blueprints_class_views_and_mounted_apps(serve):
    routes = serve("flask").routes()

    posted = fields_of(routes["POST /reviews/{kind}"])
    assert posted["path", "kind"][0]["enum"] == ["book", "film"]
    assert posted["form", "text"] == ({"type": "string", "maxLength": 80}, True)
    assert posted["form", "stars"] == ({"type": "integer"}, False)
    put = fields_of(routes["PUT /reviews/{kind}"])
    assert put["json", "email"] == ({"type": "string", "format": "email"}, True)
    assert put["json", "address"][0]["required"] == ["city"]
    assert fields_of(routes["GET /office/staff/{key}"])["path", "key"][0]["format"] == "uuid"


def test_django_methods_come_from_decorators_or_are_marked_as_guesses(serve):
    routes = serve("django").routes()

    assert not routes["POST /orders"].method_guessed
    assert routes["POST /review"].method_guessed
    assert not {"GET /orders", "POST /search", "GET /api/basket", "PUT /review-page"} & set(routes)


def test_django_patterns_and_forms(serve):
    routes = serve("django").routes()

    year = fields_of(routes["GET /archive/{year}"])["path", "year"][0]
    assert year["pattern"] == "^(?:[0-9]{4})$"
    assert "GET /archive/{year}/{month}" in routes
    for unit in ("POST /review", "POST /review-page"):
        fields = fields_of(routes[unit])
        assert fields["form", "text"] == ({"type": "string", "maxLength": 80}, True)
        assert fields["form", "stars"] == ({"enum": [1, 5]}, False)
        assert ("file", "photo") in fields


def test_rest_framework_and_ninja(serve):
    server = serve("django")
    routes = server.routes()

    basket = fields_of(routes["POST /api/basket"])
    assert set(basket) == {("json", "count"), ("json", "lines")}
    assert basket["json", "count"] == ({"type": "integer", "minimum": 1}, True)
    assert basket["json", "lines"][0]["items"]["required"] == ["sku"]
    assert set(fields_of(routes["GET /api/groups/"])) == {("query", "name"), ("query", "search")}
    assert fields_of(routes["POST /api/groups/"])["json", "name"][0]["maxLength"] == 150
    assert source_of(routes["DELETE /api/groups/{pk}/"].handler).startswith("class Groups")
    assert routes["POST /api/groups/{pk}/close/"].handler.symbol == "django_urls.Groups.close"
    assert set(fields_of(routes["POST /api/groups/{pk}/close/"])) == {("path", "pk")}
    assert set(fields_of(routes["POST /api/own-groups/suggest/"])) == {("json", "name")}
    assert set(fields_of(routes["GET /api/own-groups/"])) == {("query", "name")}
    assert ("json", "lines") in fields_of(routes["POST /api/baskets/"])
    assert set(fields_of(routes["PUT /api/baskets/{pk}/"])) == {("path", "pk"), ("json", "name")}
    assert not any("format" in unit for unit in routes)
    assert routes["PUT /ninja/prices/{item_id}"].handler.symbol == "django_urls.price"
    assert server.describe().openapi_paths == ("/ninja/openapi.json",)


def test_methods_that_only_answer_405_are_not_routes(serve):
    routes = serve("bare-asgi").routes()

    assert [unit for unit in routes if unit.endswith("/basket")] == ["PUT /basket"]


def test_keys_asked_by_forms_and_schemas(serve):
    django = serve("django").ask("/review", form="").asked
    wtforms = serve("flask").ask("/reviews/book", form="").asked
    marshmallow = serve("flask").ask("/reviews/book", method="PUT", document={"address": {}}).asked

    assert {("form", "text"), ("form", "stars"), ("file", "photo")} <= django
    assert {("form", "text"), ("form", "stars")} <= wtforms
    assert {("json", "email"), ("json", "address.city")} <= marshmallow


@pytest.mark.parametrize("query", ["", "?other=1"])
def test_keys_asked_of_a_copy_of_the_query(serve, query):
    asked = serve("flask").ask(f"/copy{query}").asked

    assert {key for location, key in asked if location == "query"} == {"seed"}


@pytest.mark.parametrize(
    ("regex", "paths"),
    [
        (r"^a/(?P<id>\d+)/$", ["/a/{id}/"]),
        (r"^a/(\d+)/(\w+)\Z", ["/a/{arg1}/{arg2}"]),
        (r"/(?P<db>[^\/\.]+)(\.(?P<format>\w+))?$", ["/{db}", "/{db}.{format}"]),
        (r"^(?:news|blog)/feed.xml/?$", ["/news/feed.xml", "/blog/feed.xml"]),
        (r"^a$|^b$", ["/a", "/b"]),
        (r"/raw/(\w+)(?:#.+)?", ["/raw/{arg1}"]),
        (r"^(?!api)(?i:x)/[])(]+$", ["/x/{arg1}"]),
        (r"^((?:[\w\-]+/)*)$", ["/{arg1}"]),
    ],
)
def test_regexes_become_templates(regex, paths):
    assert [found.path for found in patterns.templates(patterns.from_regex(regex))] == paths


WORDS = st.text("ab.-_(+", min_size=1, max_size=4).map(re.escape)
GROUPS = st.sampled_from([r"\d+", "[a-z]{2}", "x|y", "[^/]+"])


@st.composite
def path_regexes(draw):
    pieces = []
    for index in range(draw(st.integers(1, 3))):
        piece = "/" + draw(WORDS | GROUPS.map(f"(?P<p{index}>{{}})".format))
        pieces.append(f"(?:{piece})?" if index and draw(st.booleans()) else piece)
    return "".join(pieces)


@given(path_regexes(), st.data())
def test_templates_accept_the_paths_that_the_regex_does(regex, data):
    path = data.draw(st.from_regex(regex, fullmatch=True))

    variants = patterns.templates(patterns.from_regex(regex))

    assert patterns.best_match(variants, path).matcher().fullmatch(path)
    for variant in variants:
        example = data.draw(st.from_regex(variant.matcher(), fullmatch=True))
        assert re.fullmatch(regex, example)


def test_a_projects_own_copy_of_bottle_with_a_lambda_for_a_handler(tmp_path):
    (tmp_path / "vendor").mkdir()
    shutil.copy(find_spec("bottle").origin, tmp_path / "vendor")
    (tmp_path / "main.py").write_text(
        "import sys\nfrom vendor.bottle import Bottle\napp = Bottle()\n"
        "@app.get('/<name>')\ndef page(name): return name\n"
        "app.route('/health', 'GET', lambda: 'ok')\napp.run(port=int(sys.argv[1]))"
    )
    with Server("main.py {port}", root=tmp_path) as server:
        assert server.describe().framework == "bottle"
        assert server.ask("/health").feedback.handler_ran


def test_a_table_of_werkzeug_patterns_whose_converters_take_arguments():
    table = [("/id/<int(min=1):id>/<any(edit, delete):action>", "GET", print)]
    (found,) = search.Survey(table).endpoints
    assert found.template.path == "/id/{id}/{action}"
    assert found.template.parameters["action"]["enum"] == ["edit", "delete"]
