from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from shop import customers, db, orders, products


@asynccontextmanager
async def lifespan(app):
    db.create_tables()
    yield


app = FastAPI(title="Shop", lifespan=lifespan)
app.include_router(customers.router)
app.include_router(products.router)
app.include_router(orders.router)


@app.exception_handler(RequestValidationError)
def explain_invalid_request(request, error):
    # The default answer repeats the input, passwords included.
    problems = [{key: each[key] for key in ("loc", "msg", "type")} for each in error.errors()]
    return JSONResponse({"detail": problems}, status_code=422)
