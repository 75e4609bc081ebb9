import asyncio
import json
import sys

import stock
from tornado import web


class Item(web.RequestHandler):
    def get(self, item_id):
        self.write({"price": stock.price_of(int(item_id))})


class Refuse(web.RequestHandler):
    def get(self):
        raise web.HTTPError(404)


class Tidy(web.RequestHandler):
    def get(self):
        try:
            stock.price_of(0)
        except KeyError:
            self.set_status(500)


class Search(web.RequestHandler):
    def get(self):
        wanted = self.get_argument("term", None), self.request.headers.get("x-shop")
        self.write(json.dumps([wanted, self.get_cookie("basket"), list(self.request.headers)]))


class Orders(web.RequestHandler):
    def post(self):
        self.write(json.dumps(stock.city_of(json.loads(self.request.body))))


async def main():
    routes = [(r"/items/(?P<item_id>\d+)", Item), ("/refuse", Refuse), ("/tidy", Tidy)]
    app = web.Application([*routes, ("/search", Search), ("/orders", Orders)])
    app.listen(int(sys.argv[1]), "127.0.0.1")
    await asyncio.Event().wait()


asyncio.run(main())
