"""The baselines for HTTP: an empty FastAPI route, and one that stores a reading with pydantic and the ORM."""

import os
from datetime import datetime

from fastapi import FastAPI
from pydantic import BaseModel
from sqlalchemy import DateTime, create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

app = FastAPI()
engine = create_engine(os.environ["DATABASE_URL"].replace("://", "+psycopg://"), pool_size=40)


class Base(DeclarativeBase):
    pass


class Stored(Base):
    __tablename__ = "conventional_readings"

    station: Mapped[str] = mapped_column(primary_key=True)
    time: Mapped[datetime] = mapped_column(DateTime(timezone=True), primary_key=True)
    pm25: Mapped[float | None]
    pm10: Mapped[float | None]


class Reading(BaseModel):
    station: str
    time: datetime
    pm25: float | None = None
    pm10: float | None = None


Base.metadata.create_all(engine)


@app.get("/empty")
async def empty() -> dict[str, bool]:
    return {"ok": True}


@app.post("/v1/readings")
def post_readings(rows: list[Reading]) -> dict[str, int]:
    with Session(engine) as session, session.begin():
        for row in rows:
            session.merge(Stored(**row.model_dump()))
    return {"accepted": len(rows)}
