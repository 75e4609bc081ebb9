import os
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, FastAPI, Query
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy import select
from sqlalchemy.orm import Session

from clinic import auth, desk, patients
from clinic.models import Appointment, Base, Db, Doctor, engine


@asynccontextmanager
async def lifespan(app):
    Base.metadata.create_all(engine)
    with Session(engine) as db:
        if not auth.find_user(db, os.environ["ADMIN_EMAIL"]):
            db.add_all([Doctor(name="General practice", room="1"), Doctor(name="Locum")])
            auth.add_user(db, os.environ["ADMIN_EMAIL"], os.environ["ADMIN_PASSWORD"], True)
    yield


app = FastAPI(title="Clinic", lifespan=lifespan)
app.include_router(auth.router)
app.include_router(patients.router)
app.include_router(desk.router)


@app.exception_handler(RequestValidationError)
def refuse_without_echo(request, error):
    problems = [{key: each[key] for key in ("loc", "msg", "type")} for each in error.errors()]
    return JSONResponse({"detail": problems}, status_code=422)


@app.get("/admin/last-slot", dependencies=[Depends(auth.require_admin)])
def last_slot(db: Db, after: Annotated[int, Query(ge=0, le=31)] = 0):
    return {"slot": max(db.scalars(select(Appointment.slot).where(Appointment.slot > after)))}
