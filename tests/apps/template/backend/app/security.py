import hashlib
import uuid
from datetime import UTC, datetime, timedelta
from typing import Annotated

import jwt
from fastapi import Depends, HTTPException
from fastapi.security import OAuth2PasswordBearer
from sqlalchemy.orm import Session

from app.config import settings
from app.db import User, engine

bearer = OAuth2PasswordBearer(tokenUrl=f"{settings.API_PREFIX}/login/access-token")


def hash_password(email: str, password: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", ascii(password).encode(), email.encode(), 1000).hex()


def issue_token(user: User) -> str:
    expiry = datetime.now(UTC) + timedelta(minutes=settings.TOKEN_MINUTES)
    return jwt.encode({"sub": str(user.id), "exp": expiry}, settings.SECRET_KEY, "HS256")


def open_session():
    with Session(engine, expire_on_commit=False) as session:
        yield session


Database = Annotated[Session, Depends(open_session)]


def current_user(session: Database, token: Annotated[str, Depends(bearer)]) -> User:
    try:
        claims = jwt.decode(token, settings.SECRET_KEY, ["HS256"])
        user = session.get(User, uuid.UUID(claims["sub"]))
    except jwt.InvalidTokenError, KeyError:
        user = None
    if user is None:
        raise HTTPException(401, "Log in again")
    return user


CurrentUser = Annotated[User, Depends(current_user)]


def superuser(user: CurrentUser) -> None:
    if not user.is_superuser:
        raise HTTPException(403, "Only for superusers")
