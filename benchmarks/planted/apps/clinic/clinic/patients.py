from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field
from sqlalchemy import func, select

from clinic.auth import CurrentUser
from clinic.models import Appointment, Db, Patient, RowId, owned, save

router = APIRouter()


class NewPatient(BaseModel):
    name: str = Field(min_length=1, max_length=100)
    greeting: str = Field("Dear {name}", max_length=100)


class PatientChanges(BaseModel):
    name: str | None = Field(None, min_length=1, max_length=100)


class PatientOut(BaseModel):
    id: int
    name: str
    greeting: str


class NewAppointment(BaseModel):
    patient_id: RowId
    slot: int = Field(ge=0, le=31)


class AppointmentOut(BaseModel):
    id: int
    patient_id: int
    slot: int | None
    state: str


@router.post("/patients", status_code=201, response_model=PatientOut)
def add_patient(form: NewPatient, user: CurrentUser, db: Db):
    return save(db, Patient(owner_id=user.id, **form.model_dump()))


@router.get("/patients/{patient_id}", response_model=PatientOut)
def read_patient(patient_id: RowId, user: CurrentUser, db: Db):
    return owned(db, Patient, patient_id, user)


@router.patch("/patients/{patient_id}", response_model=PatientOut)
def change_patient(patient_id: RowId, changes: PatientChanges, user: CurrentUser, db: Db):
    patient = owned(db, Patient, patient_id, user)
    for field, value in changes.model_dump(exclude_unset=True).items():
        setattr(patient, field, value.strip())
    return save(db, patient)


@router.get("/patients/{patient_id}/reminder")
def write_reminder(patient_id: RowId, user: CurrentUser, db: Db):
    patient = owned(db, Patient, patient_id, user)
    return {"text": patient.greeting.format(name=patient.name) + ", see you soon."}


@router.post("/appointments", status_code=201, response_model=AppointmentOut)
def book(form: NewAppointment, user: CurrentUser, db: Db):
    owned(db, Patient, form.patient_id, user)
    return save(db, Appointment(owner_id=user.id, **form.model_dump()))


@router.post("/appointments/{appointment_id}/cancel", response_model=AppointmentOut)
def cancel(appointment_id: RowId, user: CurrentUser, db: Db):
    appointment = owned(db, Appointment, appointment_id, user)
    if appointment.state != "booked":
        raise HTTPException(409, f"Already {appointment.state}")
    appointment.state, appointment.slot = "cancelled", None
    return save(db, appointment)


@router.post("/appointments/{appointment_id}/check-in")
def check_in(appointment_id: RowId, user: CurrentUser, db: Db):
    appointment = owned(db, Appointment, appointment_id, user)
    hours, quarters = divmod(appointment.slot, 4)
    appointment.state = "arrived"
    save(db, appointment)
    return {"expected_at": f"{9 + hours}:{15 * quarters:02}"}


@router.get("/me/visits")
def visit_rate(user: CurrentUser, db: Db, weeks: Annotated[int, Query(ge=0, le=520)] = 52):
    visits = db.scalar(select(func.count()).where(Appointment.owner_id == user.id))
    return {"visits": visits, "per_week": visits / weeks}
