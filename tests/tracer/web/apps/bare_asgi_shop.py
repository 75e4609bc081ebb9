"""No framework: a table of its own, a mapping of its own, and a catch-all."""

import json
import re
from urllib.parse import parse_qs

import stock


class NotFoundError(Exception):
    status = 404


class Options:
    def __init__(self, scope):
        self._values = {k: v[0] for k, v in parse_qs(scope["query_string"].decode()).items()}

    def get(self, name):
        return self._values.get(name)


async def read_item(scope, receive, item_id):
    return 200, stock.price_of(int(item_id))


async def refuse(scope, receive):
    raise NotFoundError


async def tidy(scope, receive):
    try:
        return stock.price_of(0)
    except KeyError:
        return 500, None


async def search(scope, receive):
    return 200, [Options(scope).get("term"), [name.decode() for name, _ in scope["headers"]]]


async def order(scope, receive):
    body = b""
    while not body:
        body = (await receive())["body"]
    return 200, stock.city_of(json.loads(body))


class View:
    async def post(self, scope, receive):
        return 405, None

    async def put(self, scope, receive):
        return 405, None


class Basket(View):
    async def put(self, scope, receive):
        return 200, None

    async def __call__(self, scope, receive):
        return await getattr(self, scope["method"].lower())(scope, receive)


class Router:
    def __init__(self, routes):
        self.routes = [(re.compile(pattern), view) for pattern, view in routes]

    @property
    def trap(self):
        raise SystemExit("looking for routes must not run the app's code")

    async def __call__(self, scope, receive, send):
        try:
            status, answer = await self.dispatch(scope, receive)
        except Exception as error:
            status, answer = getattr(error, "status", 500), None
        await send({"type": "http.response.start", "status": status})
        await send({"type": "http.response.body", "body": json.dumps(answer).encode()})

    async def dispatch(self, scope, receive):
        for pattern, view in self.routes:
            if match := pattern.match(scope["path"]):
                return await view(scope, receive, **match.groupdict())
        raise NotFoundError


def logged(inner):
    async def middleware(scope, receive, send):
        await inner(scope, receive, send)

    return middleware


pages = [("/refuse$", refuse), ("/tidy$", tidy), ("/search$", search), ("/orders$", order)]
app = logged(Router([(r"/items/(?P<item_id>\d+)$", read_item), ("/basket$", Basket()), *pages]))
