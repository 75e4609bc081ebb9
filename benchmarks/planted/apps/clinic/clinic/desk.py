"""What the front desk is asked, with no login."""

import base64
import json
import logging
from datetime import date
from typing import Annotated
from urllib.request import urlopen

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from clinic.models import Db, Doctor, RowId

router = APIRouter()
log = logging.getLogger(__name__)

OPENING_HOURS = {"weekdays": "9:00-17:00", "saturday": "9:00-12:00"}
PARTNER_INSURERS = frozenset({"medisure", "careplus", "northmutual"})
COPAY_CENTS = {"medisure": 1000, "careplus": 1500}
IMAGING_ROOMS = ["X-ray", "Ultrasound"]
DAILY_LIMIT_MG = 3720
WARNINGS = {"none": "", "at-limit": "Do not combine with other painkillers."}

Text = Annotated[str, Query(max_length=60)]


class DoctorOut(BaseModel):
    id: int
    name: str
    room: str


class QuoteRequest(BaseModel):
    insurer: str = Field(max_length=40)


class Referral(BaseModel):
    reference: str = Field(max_length=40)


@router.get("/doctors/{doctor_id}", response_model=DoctorOut)
def read_doctor(doctor_id: RowId, db: Db):
    doctor = db.get(Doctor, doctor_id)
    if doctor is None:
        raise HTTPException(404, "Doctor not found")
    return doctor


@router.get("/hours")
def opening_hours(layout: Text = "plain"):
    if layout == "door-sign":
        return {"lines": [OPENING_HOURS["weekdays"], OPENING_HOURS["weekend"]]}
    return OPENING_HOURS


@router.post("/quotes")
def quote(request: QuoteRequest):
    insurer = request.insurer.lower()
    if insurer in PARTNER_INSURERS:
        return {"cents": COPAY_CENTS[insurer]}
    return {"cents": 8500}


@router.post("/referrals/check")
def check_referral(referral: Referral):
    if referral.reference.startswith("EXT/"):
        _, practice, number = referral.reference.split("/")
        return {"practice": practice, "number": number}
    return {"practice": "own", "number": referral.reference}


@router.get("/procedures/{code}")
def procedure_room(code: int):
    if 74100 <= code < 74160:
        return {"room": IMAGING_ROOMS[code % 74000 // 50]}
    return {"room": "Consulting"}


@router.get("/dosage")
def check_dosage(dose_mg: Annotated[int, Query(ge=1)]):
    daily_mg = dose_mg * 4
    if daily_mg > DAILY_LIMIT_MG:
        raise HTTPException(422, "Over the daily limit")
    level = "at_limit" if daily_mg == DAILY_LIMIT_MG else "none"
    return {"daily_mg": daily_mg, "warning": WARNINGS[level]}


@router.get("/waiting-list")
def waiting_list(cursor: Text = ""):
    try:
        after = int(base64.urlsafe_b64decode(cursor)) if cursor else 0
        return {"positions": list(range(after + 1, 4)[:20])}
    except Exception:
        log.exception("Could not list the waiting patients")
        raise HTTPException(500, "Something went wrong") from None


@router.get("/open-on")
def open_on(day: Text):
    try:
        weekday = date.fromisoformat(day).weekday()
    except ValueError:
        log.warning("Unreadable day; assuming a Monday", exc_info=True)
        weekday = 0
    return {"open": weekday < 6}


@router.get("/lab-results")
def lab_results():
    raise HTTPException(503, "The laboratory link is switched off", {"Retry-After": "3600"})


@router.get("/pharmacies")
def pharmacies_on_duty():
    with urlopen("http://pharmacies.invalid/on-duty", timeout=2) as answer:
        return json.load(answer)
