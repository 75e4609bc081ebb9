import asyncio
import socket

import stock
from fastapi import APIRouter, BackgroundTasks, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.endpoints import HTTPEndpoint
from starlette.routing import Route

app = FastAPI(openapi_url="/spec.json")


class SoldOutError(Exception):
    pass


class Item(BaseModel):
    price: int


@app.exception_handler(SoldOutError)
def answer_sold_out(request, error):
    return JSONResponse({}, 409)


@app.middleware("http")
async def tidy_errors(request, call_next):
    if "x-tidy" not in request.headers:
        return await call_next(request)
    try:
        return await call_next(request)
    except Exception:
        return JSONResponse({"error": "sorry"}, 500)


@app.get("/items/{item_id}")
def read_item(item_id: int):
    return stock.price_of(item_id)


@app.get("/refuse")
def refuse():
    raise HTTPException(404)


@app.get("/tidy")
async def tidy():
    try:
        return stock.price_of(0)
    except KeyError:
        return JSONResponse({}, 500)


@app.get("/search")
def search(request: Request):
    wanted = request.query_params.get("term"), request.headers.get("x-shop")
    return [wanted, request.cookies.get("basket"), list(request.headers)]


@app.post("/orders")
async def order(request: Request):
    return stock.city_of(await request.json())


@app.get("/status/{status}")
def wrap_error(status: int, cause: bool = True):
    if not cause:
        raise HTTPException(status)
    try:
        return stock.price_of(0)
    except KeyError:
        raise HTTPException(status) from None


@app.get("/sold-out")
def sold_out():
    raise SoldOutError


@app.get("/invalid", response_model=Item)
def invalid():
    return {"price": "free"}


@app.get("/bad-header")
def bad_header():
    return Response(headers={"x-note": "a\nb"})


@app.get("/background")
def background(tasks: BackgroundTasks):
    tasks.add_task(stock.price_of, 0)


@app.get("/stream")
def stream():
    return StreamingResponse(str(stock.price_of(item_id)) for item_id in (1, 0))


@app.get("/ticker")
def ticker():
    return StreamingResponse(stock.ticker())


@app.get("/stream-nothing")
async def stream_nothing():
    async def chunks():
        raise OSError("no stock file")
        yield

    return StreamingResponse(chunks())


@app.get("/outside")
def outside(port: int):
    socket.create_connection(("127.0.0.1", port))


@app.get("/group")
async def group():
    async def look_up():
        return stock.price_of(0)

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(look_up())


def signed_in():
    raise HTTPException(401)


@app.get("/private", dependencies=[Depends(signed_in)])
def private():
    return "secret"


@app.get("/wait/{name}")
def wait(name: str):
    stock.wait_for_release(name)


@app.get("/release/{name}")
async def release(name: str):
    stock.released.add(name)


@app.get("/nap")
async def nap():
    await asyncio.sleep(600)


@app.get("/deadlock")
async def deadlock():
    await asyncio.Event().wait()


@app.get("/spin")
async def spin():
    while True:
        pass


users = APIRouter(prefix="/users")


@users.get("/{user_id:int}")
def read_user(user_id: int):
    return user_id


class Reports(HTTPEndpoint):
    async def put(self, request):
        return JSONResponse("saved")


version = APIRouter(prefix="/v1")
version.include_router(users)
app.include_router(version, prefix="/api")
app.mount("/teams/{team}", Starlette(routes=[Route("/reports/{name:path}", Reports)]))
app.mount("/static", StaticFiles(directory="."))
