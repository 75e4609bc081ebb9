"""Four ways to say which columns an upload needs, each with a fault in one cell."""

import csv
import io
from datetime import date

from fastapi import FastAPI, HTTPException, UploadFile
from pydantic import BaseModel, ValidationError

app = FastAPI(docs_url=None, redoc_url=None)
REQUIRED_COLUMNS = ["sku", "boxes", "weight"]


class Visit(BaseModel):
    guest: str
    day: date
    seats: int


async def text_of(file):
    return io.StringIO((await file.read()).decode(errors="replace"), newline="")


def whole(cell):
    if not (cell and cell.isascii() and cell.isdigit() and len(cell) < 9):
        raise HTTPException(400, "Not a whole number.")
    return int(cell)


@app.post("/stock")
async def stock(file: UploadFile):
    reader = csv.DictReader(await text_of(file))
    if reader.fieldnames != REQUIRED_COLUMNS:
        raise HTTPException(400, "Not a stock sheet.")
    return [whole(row["weight"]) / whole(row["boxes"]) for row in reader]


@app.post("/rates")
async def rates(file: UploadFile):
    reader = csv.DictReader(await text_of(file))
    rows = list(reader)
    if not {"zone", "plan"} <= set(reader.fieldnames or ()):
        raise HTTPException(400, "Not a table of rates.")
    return [{}[row["zone"]] for row in rows if row["plan"] == "legacy-2019"]


@app.post("/marks")
async def marks(file: UploadFile):
    rows = [
        {key: cell for key, cell in row.items() if key}
        for row in csv.DictReader(await text_of(file))
    ]
    return ["ABCDEFGHIJKLMNOP"[whole(row.get("mark"))] for row in rows]


@app.post("/visits")
async def visits(file: UploadFile):
    try:
        made = [Visit.model_validate(row) for row in csv.DictReader(await text_of(file))]
    except ValidationError:
        raise HTTPException(400, "Not a list of visits.") from None
    return [100 // visit.seats for visit in made]
