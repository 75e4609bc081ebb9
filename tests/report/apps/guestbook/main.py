import importlib
import sqlite3

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

MARKUP = "</script><img src=x onerror=alert(1)>\x1b[31m"

app = FastAPI()
marked = importlib.import_module("<b>marked")


class Note(BaseModel):
    text: str


def shout(text):
    if len(text) < 0:
        return "never"
    sqlite3.connect(":memory:").execute("SELECT 1")
    return text.upper()


def forgotten():
    return "nothing calls this"


@app.post("/notes", status_code=201)
def add_note(note: Note):
    return {"length": len(shout(note.text)), "api_token": "tide" + "pool-7"}


@app.get("/<i>\x1b[31m")
def markup():
    return {"said": marked.echo(MARKUP)}


@app.get("/inherited")
def inherited():
    raise ValueError(MARKUP)


@app.get("/average")
def average():
    scores = [1]
    return sum(scores) / len(scores)


@app.exception_handler(RequestValidationError)
async def refuse(request, error):
    # The default answer repeats the input, and crashes on the non-finite numbers of some passes.
    problems = [{key: each[key] for key in ("loc", "msg", "type")} for each in error.errors()]
    return JSONResponse({"detail": problems}, status_code=422)
