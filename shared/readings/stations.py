"""Where readings are taken."""

from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from shared.errors import InputError
from shared.readings.cells import Layout, csv_cells, parse_file

DEFAULT_NETWORK = "default"

# An id is a segment of a URL path, and a CSV cell that a spreadsheet must not take for a formula.
ID_PATTERN = r"^\w([^/\x00-\x1f\x7f]*[^/\s\x00-\x1f\x7f])?$"
Id = Annotated[str, StringConstraints(max_length=100, pattern=ID_PATTERN)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]

_zone_names = cache(available_timezones)


def _known_zone(name: str) -> str:
    if name not in _zone_names():
        raise ValueError(f"{name[:60]!r} is not an IANA time zone such as Asia/Shanghai")
    return name


def _divides_an_hour(minutes: int) -> int:
    if 60 % minutes:
        raise ValueError("must divide 60")
    return minutes


class StationDetails(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: Name
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    timezone: Annotated[str, AfterValidator(_known_zone)] = Field(examples=["Asia/Shanghai"])
    network: Id = DEFAULT_NETWORK
    interval_minutes: Annotated[int, Field(ge=1, le=60), AfterValidator(_divides_an_hour)] = 60

    @property
    def hour_offset_minutes(self) -> int:
        """How far past the UTC hour the local clock's hours begin: 30 in India."""
        offset = datetime(2026, 1, 1, tzinfo=UTC).astimezone(ZoneInfo(self.timezone)).utcoffset()
        return -int(offset.total_seconds() // 60) % 60 if offset else 0


class Station(StationDetails):
    id: Id


STATIONS = Layout(
    required=("station", "name", "latitude", "longitude", "timezone"),
    optional=("network", "interval_minutes"),
)


def read_stations(path: Path) -> list[Station]:
    stations = parse_file(
        path, lambda data: list(map(_station, csv_cells(data, STATIONS).iter_rows(named=True)))
    )
    # Archives list a station again when it is renamed. Any other difference may be a second station.
    latest = {station.id: station for station in stations}
    for station in stations:
        if station.model_dump(exclude={"name"}) != latest[station.id].model_dump(exclude={"name"}):
            raise InputError(f"{path}: station {station.id!r} is listed twice with different details")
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
