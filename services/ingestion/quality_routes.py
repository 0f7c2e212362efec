"""Routes for flags, overruling them, calibrations, and the stations' health."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, insert, select

from services.ingestion.registry import put_station
from shared.errors import InputError, NotFoundError
from shared.readings.correction import fit_calibration
from shared.readings.quality import Flag, list_flags
from shared.readings.stations import Calibration, Id, Name, StationDetails
from shared.readings.variables import Pollutant, Variable
from shared.storage.database import transaction
from shared.storage.networks import find_stations, standard_of
from shared.storage.outbox import announce
from shared.storage.readings import load_flagged, load_hourly, span_of_rows
from shared.storage.status import Status, statuses
from shared.storage.tables import overrulings, stations
from shared.web.auth import Admin, Reader
from shared.web.schemas import HourQuery, Instant, Page, PageSize, Period, Serial, json_response, page_of

HOURS_PER_SCAN = 20_000

router = APIRouter(prefix="/v1", tags=["quality"])


class FlaggedValue(BaseModel):
    station: str
    time: datetime
    variable: Variable
    value: float = Field(description="As it arrived, in the canonical unit.")
    flag: Flag


class OverrulingRequest(Period):
    station: Id
    variable: Variable
    start: Instant = Field(alias="from", description="Inclusive.")
    end: Instant = Field(alias="to", description="Exclusive.")
    valid: bool = Field(
        description="True lifts the flags of these values; false flags them all as `invalid`."
    )
    note: Name | None = None


class Overruling(OverrulingRequest, validate_by_name=True):
    id: int
    created_at: datetime


class CalibrationRequest(Period):
    reference: Id = Field(description="The station that stood beside the sensor.")
    variable: Pollutant = "pm25"
    dry_run: bool = Field(False, description="Only report the fit.")


class FittedCalibration(BaseModel):
    calibration: Calibration
    hours: int
    r_squared: float
    mae_raw: float = Field(description="In µg/m³, on the last quarter of the hours.")
    mae_calibrated: float = Field(description="The same, by a fit to the other three quarters.")


@router.get("/flags", response_model=Page[FlaggedValue])
def list_flagged_values(query: Annotated[HourQuery, Query()], caller: Reader) -> Response:
    """A station's flagged values, oldest first. A page ends with a whole row, so it may pass `limit`."""
    start, more, found = query.first, True, list[dict[str, object]]()
    with transaction() as connection:
        station = caller.station(connection, query.station)
        while more:
            stop, more = span_of_rows(
                connection, station, start, query.end, HOURS_PER_SCAN * station.interval_minutes // 60
            )
            flagged = list_flags(load_flagged(connection, [station], start, stop if more else query.end))
            for row in flagged.iter_rows(named=True):
                if len(found) >= query.limit and row["time"] != found[-1]["time"]:
                    return json_response({"items": found, "next": row["time"]})
                found.append(row)
            start = stop
    return json_response({"items": found, "next": None})


def _forecast_again(connection: Connection, station: str) -> None:
    network = connection.execute(select(stations.c.network).where(stations.c.id == station)).scalar_one()
    announce(connection, network, "forecast")


@router.post("/overrulings", status_code=201)
def overrule(request: OverrulingRequest, caller: Admin) -> Overruling:
    """An impossible or future value stays flagged."""
    with transaction() as connection:
        _forecast_again(connection, caller.station(connection, request.station).id)
        row = connection.execute(insert(overrulings).values(request.model_dump()).returning(overrulings))
        return Overruling(**row.mappings().one())


@router.get("/overrulings")
def list_overrulings(
    station: Id, caller: Reader, cursor: Serial = 0, limit: PageSize = 1000
) -> Page[Overruling]:
    with transaction() as connection:
        own = overrulings.c.station == caller.station(connection, station).id, overrulings.c.id > cursor
        rows = connection.execute(select(overrulings).where(*own).order_by(overrulings.c.id).limit(limit + 1))
        return page_of([Overruling(**row) for row in rows.mappings()], limit, lambda each: each.id)


@router.delete("/overrulings/{overruling}", status_code=204)
def withdraw_overruling(overruling: Serial, caller: Admin) -> None:
    own = (
        overrulings.c.id == overruling,
        overrulings.c.station == stations.c.id,
        caller.sees(stations.c.network),
    )
    with transaction() as connection:
        if not (
            station := connection.scalar(delete(overrulings).where(*own).returning(overrulings.c.station))
        ):
            raise NotFoundError(f"unknown overruling {overruling}")
        _forecast_again(connection, station)


@router.post("/stations/{station}/calibrations")
def calibrate(station: Id, request: CalibrationRequest, caller: Admin) -> FittedCalibration:
    """Fit the sensor to a reference station over the period, and apply that to all of its readings."""
    if request.reference == station:
        raise InputError("reference: it must be another station")
    with transaction() as connection:
        sensor, reference = caller.station(connection, station), caller.station(connection, request.reference)
        calibration, figures = fit_calibration(
            load_hourly(connection, [sensor], request.start, request.end, raw=True),
            load_hourly(connection, [reference], request.start, request.end),
            request.variable,
        )
        if not request.dry_run:
            fits = [*(each for each in sensor.calibrations if each.variable != request.variable), calibration]
            put_station(
                connection,
                caller,
                station,
                StationDetails(**sensor.model_dump(exclude={"id"}) | {"calibrations": fits}),
            )
    return FittedCalibration.model_validate({"calibration": calibration, **figures})


@router.get("/stations/{station}/status")
def get_status(station: Id, caller: Reader) -> Status:
    with transaction() as connection:
        return statuses(connection, [caller.station(connection, station)])[0]


@router.get("/station-status")
def list_statuses(
    caller: Reader, network: Id | None = None, cursor: Id | None = None, limit: PageSize = 2500
) -> Page[Status]:
    with transaction() as connection:
        standard_of(connection, network := caller.network(network))
        found = find_stations(
            connection, stations.c.network == network, stations.c.id > (cursor or ""), limit=limit + 1
        )
        return page_of(statuses(connection, found), limit, lambda status: status.station)
