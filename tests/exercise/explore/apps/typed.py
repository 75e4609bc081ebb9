"""An app with a schema, one answer that breaks it, and an upload."""

from fastapi import FastAPI, UploadFile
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
