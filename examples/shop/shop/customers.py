import hashlib
import secrets
import sqlite3
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field

from shop.db import Db

router = APIRouter(tags=["customers"])


class Credentials(BaseModel):
    email: str = Field(pattern=r"^[^@\s]+@[^@\s]+$", max_length=200)
    password: str = Field(min_length=8, max_length=200)


def digest(password, salt):
    return hashlib.scrypt(password.encode(), salt=salt, n=2**11, r=8, p=1)


def current_customer(
    bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())], db: Db
):
    session = db.execute("SELECT * FROM sessions WHERE token = ?", [bearer.credentials]).fetchone()
    if session is None:
        raise HTTPException(401, "Log in first")
    return session["customer_id"]


CustomerId = Annotated[int, Depends(current_customer)]


@router.post("/signup", status_code=201)
def sign_up(form: Credentials, db: Db):
    salt = secrets.token_bytes(16)
    try:
        added = db.execute(
            "INSERT INTO customers (email, salt, digest) VALUES (?, ?, ?)",
            [form.email, salt, digest(form.password, salt)],
        )
    except sqlite3.IntegrityError:
        raise HTTPException(409, "That email is taken") from None
    return {"id": added.lastrowid, "email": form.email}


@router.post("/login")
def log_in(form: Credentials, db: Db):
    customer = db.execute("SELECT * FROM customers WHERE email = ?", [form.email]).fetchone()
    if customer is None or not secrets.compare_digest(
        customer["digest"], digest(form.password, customer["salt"])
    ):
        raise HTTPException(401, "Wrong email or password")
    token = secrets.token_urlsafe()
    db.execute("INSERT INTO sessions VALUES (?, ?)", [token, customer["id"]])
    return {"access_token": token, "token_type": "bearer"}
