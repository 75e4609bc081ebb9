import sqlite3

from fastapi import FastAPI, HTTPException
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

service = FastAPI()
db = sqlite3.connect("notes.db", check_same_thread=False, isolation_level=None)
db.execute("CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, stars INTEGER)")


class Note(BaseModel):
    urgent: bool | None = False


@service.post("/notes", status_code=201)
async def add_note(note: Note):
    stars = 1 + note.urgent  # breaks: TypeError
    return {"id": db.execute("INSERT INTO notes (stars) VALUES (?)", (stars,)).lastrowid}


@service.get("/notes/{note_id}")
async def read_note(note_id: int):
    query = "SELECT stars FROM notes WHERE id = ?"
    row = db.execute(query, (note_id,)).fetchone()  # breaks: OverflowError
    if row is None:
        raise HTTPException(404)
    return {"id": note_id, "stars": row[0]}


@service.get("/share")
async def share(people: int = 2):
    return {"each": 100 // people}  # breaks: ZeroDivisionError


@service.get("/export")
async def export():
    raise HTTPException(503, "Exports are switched off.")


@service.exception_handler(RequestValidationError)
async def refuse(request, error):
    # The default answer repeats the input, and crashes on the non-finite numbers of some passes.
    problems = [{key: each[key] for key in ("loc", "msg", "type")} for each in error.errors()]
    return JSONResponse({"detail": problems}, status_code=422)
