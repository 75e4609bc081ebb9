import uuid

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel
from sqlalchemy import select

from app.db import Note
from app.security import CurrentUser, Database

router = APIRouter(prefix="/notes")


class Draft(BaseModel):
    title: str


class Saved(Draft):
    id: uuid.UUID


@router.post("/", response_model=Saved, status_code=201)
def create_note(session: Database, user: CurrentUser, draft: Draft):
    note = Note(title=draft.title, owner_id=user.id)
    session.add(note)
    session.commit()  # breaks: DataError
    return note


@router.get("/", response_model=list[Saved])
def list_notes(session: Database, user: CurrentUser):
    return session.scalars(select(Note).where(Note.owner_id == user.id)).all()


@router.get("/{note_id}", response_model=Saved)
def read_note(session: Database, user: CurrentUser, note_id: uuid.UUID):
    note = session.get(Note, note_id)
    if note is None or note.owner_id != user.id:
        raise HTTPException(404, "No such note")
    return note
