import uuid
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from fastapi.security import OAuth2PasswordRequestForm
from pydantic import BaseModel, EmailStr, Field
from sqlalchemy import select

from app.db import User
from app.security import CurrentUser, Database, hash_password, issue_token, superuser

router = APIRouter()


class SignUp(BaseModel):
    email: EmailStr
    password: str = Field(min_length=8, max_length=40)


class Profile(BaseModel):
    id: uuid.UUID
    email: str
    is_superuser: bool


@router.post("/login/access-token")
def log_in(session: Database, form: Annotated[OAuth2PasswordRequestForm, Depends()]):
    known = form.username.isprintable() and session.scalar(
        select(User).where(User.email == form.username)
    )
    if not known or known.password_hash != hash_password(known.email, form.password):
        raise HTTPException(400, "Wrong email or password")
    return {"access_token": issue_token(known), "token_type": "bearer"}


@router.post("/users/signup", response_model=Profile)
def sign_up(session: Database, form: SignUp):
    if session.scalar(select(User).where(User.email == form.email)):
        raise HTTPException(409, "That email is taken")
    user = User(email=form.email, password_hash=hash_password(form.email, form.password))
    session.add(user)
    session.commit()
    return user


@router.get("/users/me", response_model=Profile)
def read_me(user: CurrentUser):
    return user


@router.delete("/users/me", status_code=204)
def delete_me(session: Database, user: CurrentUser):
    if user.is_superuser:
        raise HTTPException(403, "A superuser may not leave")
    session.delete(user)
    session.commit()


@router.get("/users/", response_model=list[Profile], dependencies=[Depends(superuser)])
def list_users(session: Database, skip: int = 0):
    return session.scalars(select(User).offset(skip)).all()  # breaks: DataError
