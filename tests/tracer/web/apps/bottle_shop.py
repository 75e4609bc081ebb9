import sys

import stock
from bottle import Bottle, HTTPResponse, abort, request

app = Bottle()


@app.get("/items/<item_id:int>")
def read_item(item_id):
    return {"price": stock.price_of(item_id)}


@app.get("/refuse")
def refuse():
    abort(404)


@app.get("/tidy")
def tidy():
    try:
        return stock.price_of(0)
    except KeyError:
        return HTTPResponse(status=500)


@app.get("/search")
def search():
    wanted = request.query.get("term"), request.headers.get("x-shop")
    return {"asked": [wanted, request.cookies.get("basket"), list(request.headers)]}


@app.post("/orders")
def order():
    return {"city": stock.city_of(request.json)}


app.run(port=int(sys.argv[1]))
