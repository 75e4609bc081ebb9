import os
from typing import Annotated

from dotenv import load_dotenv
from fastapi import Depends, HTTPException
from pydantic import Field
from sqlalchemy import ForeignKey, create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

load_dotenv()
engine = create_engine(os.environ["DATABASE_URL"])


class Base(DeclarativeBase):
    id: Mapped[int] = mapped_column(primary_key=True)


class User(Base):
    __tablename__ = "users"
    email: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str]
    token: Mapped[str]
    is_admin: Mapped[bool] = mapped_column(default=False)


class Doctor(Base):
    __tablename__ = "doctors"
    name: Mapped[str]
    room: Mapped[str | None]


class Patient(Base):
    __tablename__ = "patients"
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    name: Mapped[str]
    greeting: Mapped[str]


class Appointment(Base):
    __tablename__ = "appointments"
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id"))
    slot: Mapped[int | None]
    state: Mapped[str] = mapped_column(default="booked")


def get_session():
    with Session(engine, expire_on_commit=False) as session:
        yield session


def save(db, row):
    db.add(row)
    db.commit()
    return row


def owned(db, model, row_id, user):
    row = db.get(model, row_id)
    if row is None or row.owner_id != user.id:
        raise HTTPException(404, f"{model.__name__} not found")
    return row


Db = Annotated[Session, Depends(get_session)]
RowId = Annotated[int, Field(ge=1, lt=2**31)]
