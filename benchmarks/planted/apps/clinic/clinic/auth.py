import hashlib
import secrets
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from fastapi.security import OAuth2PasswordBearer, OAuth2PasswordRequestForm
from pydantic import BaseModel, Field
from sqlalchemy import select

from clinic.models import Db, User, save

router = APIRouter(prefix="/auth")
bearer = OAuth2PasswordBearer(tokenUrl="/auth/token")


class Registration(BaseModel):
    email: str = Field(pattern=r"^\S+@\S+$", max_length=200)
    password: str = Field(min_length=8, max_length=200)


def hash_password(email, password):
    return hashlib.pbkdf2_hmac("sha256", password.encode(), email.encode(), 5000).hex()


def find_user(db, email):
    return db.scalar(select(User).where(User.email == email))


def add_user(db, email, password, is_admin=False):
    hashed, token = hash_password(email, password), secrets.token_urlsafe()
    return save(db, User(email=email, password_hash=hashed, token=token, is_admin=is_admin))


def current_user(token: Annotated[str, Depends(bearer)], db: Db):
    user = db.scalar(select(User).where(User.token == token))
    if user is None:
        raise HTTPException(401, "Invalid token")
    return user


CurrentUser = Annotated[User, Depends(current_user)]


def require_admin(user: CurrentUser):
    if not user.is_admin:
        raise HTTPException(403, "Administrators only")


@router.post("/register", status_code=201)
def register(form: Registration, db: Db):
    if find_user(db, form.email):
        raise HTTPException(409, "Already registered")
    user = add_user(db, form.email, form.password)
    return {"id": user.id, "email": user.email}


@router.post("/token")
def issue_token(form: Annotated[OAuth2PasswordRequestForm, Depends()], db: Db):
    user = find_user(db, form.username)
    if user is None or user.password_hash != hash_password(user.email, form.password):
        raise HTTPException(401, "Wrong email or password")
    return {"access_token": user.token, "token_type": "bearer"}
