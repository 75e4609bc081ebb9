"""The standard library alone, so that it runs on every Python."""

import json
import re
import sys
from urllib.parse import parse_qsl
from wsgiref.simple_server import make_server

import stock


def read_item(environ, item_id):
    return "200 OK", stock.price_of(int(item_id))


def tidy(environ):
    try:
        return stock.price_of(0)
    except KeyError:
        return "500 Sorry", None


def search(environ):
    query = dict(parse_qsl(environ["QUERY_STRING"]))
    return "200 OK", [query.get("term"), environ.get("HTTP_X_SHOP"), list(environ)]


def order(environ):
    body = environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
    return "200 OK", stock.city_of(json.loads(body))


ROUTES = {
    ("GET", r"^/items/(?P<item_id>\d+)$"): read_item,
    ("GET", "^/tidy$"): tidy,
    ("GET", "^/search$"): search,
    ("POST", "^/orders$"): order,
}


def app(environ, start_response):
    status, answer = "404 Not Found", None
    for (method, pattern), view in ROUTES.items():
        match = re.match(pattern, environ["PATH_INFO"])
        if match and method == environ["REQUEST_METHOD"]:
            status, answer = view(environ, **match.groupdict())
    start_response(status, [])
    return [json.dumps(answer).encode()]


make_server("127.0.0.1", int(sys.argv[1]), app).serve_forever()
