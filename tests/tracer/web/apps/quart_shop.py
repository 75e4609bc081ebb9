import stock
from quart import Quart, abort, request

app = Quart(__name__)


@app.get("/items/<int:item_id>")
async def read_item(item_id):
    return [stock.price_of(item_id)]


@app.get("/refuse")
async def refuse():
    abort(404)


@app.get("/tidy")
async def tidy():
    try:
        return stock.price_of(0)
    except KeyError:
        return {}, 500


@app.get("/search")
async def search():
    wanted = request.args.get("term"), request.headers.get("x-shop")
    return [wanted, request.cookies.get("basket"), list(request.headers.keys())]


@app.post("/orders")
async def order():
    return stock.city_of(await request.get_json())
