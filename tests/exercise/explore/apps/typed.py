"""An app with a schema, one answer that breaks it, and an upload."""

from fastapi import FastAPI, HTTPException, UploadFile
from fastapi.responses import JSONResponse
from pydantic import BaseModel

app = FastAPI()


class Stock(BaseModel):
    count: int
    shelf: str | None = None


@app.get("/stock", response_model=Stock)
async def stock(archived: bool = False):
    return JSONResponse({"count": None if archived else 3, "shelf": None})


@app.post("/imports")
async def upload(sheet: UploadFile):
    return {"characters": len((await sheet.read()).decode())}


class Basket(BaseModel):
    cents: int
    coupon: str | None = None


@app.post("/quotes")
async def quote(basket: Basket):
    """Its first request is refused for a made-up coupon, and the first success has none."""
    if basket.coupon == "FREEBIE":
        raise LookupError
    if basket.coupon:
        raise HTTPException(422, "Unknown coupon")
    return {}
