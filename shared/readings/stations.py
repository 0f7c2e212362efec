"""Where readings are taken."""

from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import IO, Annotated, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    WithJsonSchema,
)
from pydantic_core import from_json

from shared.errors import InputError
from shared.readings.cells import Columns, read_cells
from shared.readings.variables import Pollutant
from shared.tables.containers import naming

DEFAULT_NETWORK = "default"

# An id is a segment of a URL path, and a CSV cell that a spreadsheet must not take for a formula.
ID_PATTERN = r"^\w([^/\x00-\x1f\x7f]*[^/\s\x00-\x1f\x7f])?$"
MAX_ID_LENGTH = 100
Id = Annotated[
    str,
    StringConstraints(max_length=MAX_ID_LENGTH, pattern=ID_PATTERN),
    # In a JSON schema's patterns, only ASCII letters are letters.
    WithJsonSchema({"type": "string", "maxLength": MAX_ID_LENGTH, "pattern": r"^[^/\x00-\x1f\x7f]+$"}),
]
Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]

_zone_names = cache(available_timezones)


def is_zone(name: str | None) -> bool:
    return name in _zone_names()


def _known_zone(name: str) -> str:
    if not is_zone(name):
        raise ValueError(f"{name[:60]!r} is not an IANA time zone such as Asia/Shanghai")
    return name


@cache
def hour_offset_minutes(zone: str) -> int:
    """How far past the UTC hour the local clock's hours begin: 30 in India."""
    offset = datetime(2026, 1, 1, tzinfo=UTC).astimezone(ZoneInfo(zone)).utcoffset()
    return -int(offset.total_seconds() // 60) % 60 if offset else 0


def _divides_an_hour(minutes: int) -> int:
    if 60 % minutes:
        raise ValueError("must divide 60")
    return minutes


Correction = Literal["none", "epa-atm", "epa-cf1"]
Zone = Annotated[str, AfterValidator(_known_zone)]
Interval = Annotated[int, Field(ge=1, le=60), AfterValidator(_divides_an_hour)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]


class Calibration(BaseModel):
    """slope × the raw hourly mean + per_humidity × the humidity in percent + intercept."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    variable: Pollutant
    slope: float = Field(gt=0, le=1000)
    per_humidity: float = Field(0, ge=-1000, le=1000)
    intercept: float = Field(0, ge=-100_000, le=100_000)


def _one_for_each(calibrations: tuple[Calibration, ...]) -> tuple[Calibration, ...]:
    if len({each.variable for each in calibrations}) < len(calibrations):
        raise ValueError("give each variable one calibration")
    return calibrations


class StationDetails(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: Name = Field(examples=["Park"])
    latitude: Latitude
    longitude: Longitude
    timezone: Zone = Field(examples=["Asia/Shanghai"])
    network: Id = DEFAULT_NETWORK
    interval_minutes: Interval = 60
    correction: Correction | None = Field(
        None, description="Of PM2.5. Null: none, until a file or a device shows that the sensor needs one."
    )
    calibrations: Annotated[
        tuple[Calibration, ...],
        BeforeValidator(lambda given: from_json(given) if isinstance(given, str) else given),
        AfterValidator(_one_for_each),
    ] = ()

    @property
    def hour_offset_minutes(self) -> int:
        return hour_offset_minutes(self.timezone)


class Station(StationDetails):
    id: Id


STATIONS = Columns(
    required=("latitude", "longitude", "station", "name", "timezone"),
    optional=("network", "interval_minutes", "correction", "calibrations"),
)


def read_stations(path: Path) -> list[Station]:
    with naming(path), path.open("rb") as file:
        return stations_in(file)


def stations_in(file: IO[bytes]) -> list[Station]:
    stations = list(map(_station, read_cells(file, STATIONS).iter_rows(named=True)))
    # Archives list a station again when it is renamed. Any other difference may be a second station.
    latest = {station.id: station for station in stations}
    for station in stations:
        if station.model_dump(exclude={"name"}) != latest[station.id].model_dump(exclude={"name"}):
            raise InputError(f"station {station.id!r} is listed twice with different details")
    return list(latest.values())


def _station(row: dict[str, str | None]) -> Station:
    if row["fault"]:
        raise InputError(f"line {row['line']}: {row['fault']}")
    fields = {"id" if name == "station" else name: cell for name in STATIONS.columns if (cell := row[name])}
    for name in fields.keys() & {"latitude", "longitude"}:
        fields[name] = fields[name].replace(",", ".")
    try:
        return Station.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"line {row['line']}: {first['loc'][0]}: {first['msg']}") from None
