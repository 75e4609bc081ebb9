from sqlalchemy.orm import Session

from app.config import settings
from app.db import User, engine
from app.security import hash_password

if __name__ == "__main__":
    email = settings.FIRST_SUPERUSER
    password_hash = hash_password(email, settings.FIRST_SUPERUSER_PASSWORD)
    with Session(engine) as session:
        session.add(User(email=email, password_hash=password_hash, is_superuser=True))
        session.commit()
