import asyncio
import sys

import stock
from aiohttp import web

routes = web.RouteTableDef()


@routes.get(r"/items/{item_id:\d+}")
async def read_item(request):
    return web.json_response(stock.price_of(int(request.match_info["item_id"])))


@routes.get("/refuse")
async def refuse(request):
    raise web.HTTPNotFound


@routes.get("/tidy")
async def tidy(request):
    try:
        return stock.price_of(0)
    except KeyError:
        return web.Response(status=500)


@routes.get("/search")
async def search(request):
    wanted = request.query.get("term"), request.headers.get("x-shop")
    return web.json_response([wanted, request.cookies.get("basket"), list(request.headers)])


@routes.post("/orders")
async def order(request):
    return web.json_response(stock.city_of(await request.json()))


@routes.get("/ticker")
async def ticker(request):
    response = web.StreamResponse()
    await response.prepare(request)
    while True:
        await response.write(b"tick")
        await asyncio.sleep(0.02)


@routes.get("/invalid")
async def invalid(request):
    return None


app = web.Application()
app.add_routes(routes)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]))
