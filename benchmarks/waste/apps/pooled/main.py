"""Reports from Postgres, through a pool that is too small."""

import os

from fastapi import FastAPI
from sqlalchemy import create_engine, text

engine = create_engine(os.environ["DATABASE_URL"], pool_size=2, max_overflow=0)
app = FastAPI()


@app.get("/report")
def report():
    with engine.connect() as db:
        return {"total": db.execute(text("SELECT 42, pg_sleep(0.02)")).scalar()}
