"""A network's hourly readings as one dense array."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from shared.errors import InputError, LimitError
from shared.packing import pack, unpack
from shared.readings.covariates import NO_COVARIATES
from shared.readings.hourly import HOUR
from shared.readings.stations import Station
from shared.readings.variables import POLLUTANTS, VARIABLES

MAX_STATION_HOURS = 50_000_000
# The speed of the wind from the east and from the north. Unlike a bearing, they can be averaged.
WIND_PARTS = ("wind_east", "wind_north")


class _Header(BaseModel):
    stations: tuple[Station, ...]
    start: datetime
    variables: tuple[str, ...]


@dataclass(frozen=True)
class Cube:
    stations: tuple[Station, ...]
    start: datetime
    variables: tuple[str, ...]
    values: NDArray[np.float64]  # (station, hour, variable), NaN where missing
    covariates: pl.DataFrame = field(default_factory=NO_COVARIATES.clone)

    @classmethod
    def from_hourly(
        cls,
        hourly: pl.DataFrame,
        stations: Sequence[Station],
        start: datetime | None = None,
        end: datetime | None = None,
    ) -> Cube:
        """The hours from `start` up to `end`; by default, from the first row to the last."""
        if len({station.hour_offset_minutes for station in stations}) > 1:
            raise InputError("the stations' clock hours begin at different minutes; use one network for each")
        if hourly.is_empty() and not (start and end):
            raise InputError("there are no readings in that period")
        first: datetime = start or hourly.select(pl.min("time")).item()
        hours = ((end or hourly.select(pl.max("time")).item() + HOUR) - first) // HOUR
        if hours * len(stations) > MAX_STATION_HOURS:
            raise LimitError(
                f"{len(stations)} stations from {first:%Y-%m-%d} to {first + hours * HOUR:%Y-%m-%d} "
                f"are more than the limit of {MAX_STATION_HOURS:,} station-hours"
            )
        ordered = tuple(sorted(stations, key=lambda station: station.id))
        placed = hourly.with_columns(
            pl.col("station").cast(pl.Enum([station.id for station in ordered])).to_physical(),
            (pl.col("time") - first).dt.total_hours(),
        ).filter(pl.col("time").is_between(0, hours - 1))
        variables = tuple(name for name in VARIABLES if placed[name].count())
        values = np.full((len(ordered), hours, len(variables)), np.nan)
        if variables:
            values[placed["station"].to_numpy(), placed["time"].to_numpy()] = placed.select(
                variables
            ).to_numpy()
        return cls(ordered, first, variables, values)

    @property
    def hours(self) -> int:
        return int(self.values.shape[1])

    @property
    def times(self) -> NDArray[np.datetime64]:
        """In UTC."""
        return np.datetime64(round(self.start.timestamp()), "s") + np.arange(self.hours) * np.timedelta64(
            1, "h"
        )

    @property
    def pollutants(self) -> tuple[str, ...]:
        return tuple(name for name in POLLUTANTS if name in self.variables)

    def reported(self) -> NDArray[np.bool_]:
        """(station, hour): whether there is a reading of some pollutant."""
        reported = np.zeros(self.values.shape[:2], bool)
        for name in self.pollutants:
            reported |= ~np.isnan(self.series(name))
        return reported

    def time_at(self, hour: int | np.integer) -> datetime:
        return self.start + int(hour) * HOUR

    def hour_at(self, time: datetime) -> int:
        return (time - self.start) // HOUR

    def series(self, variable: str) -> NDArray[np.float64]:
        """(station, hour); all NaN for a variable that is not measured."""
        if variable in WIND_PARTS and variable not in self.variables:
            part = np.sin if variable == "wind_east" else np.cos
            return np.asarray(self.series("wind_speed") * part(np.radians(self.series("wind_direction"))))
        if variable not in self.variables:
            return np.full(self.values.shape[:2], np.nan)
        return self.values[:, :, self.variables.index(variable)]

    def select(self, variables: Sequence[str]) -> Cube:
        values = np.stack([self.series(name) for name in variables], axis=-1)
        return replace(self, variables=tuple(variables), values=values)

    def with_series(self, variable: str, series: NDArray[np.float64]) -> Cube:
        return replace(self, variables=(*self.variables, variable), values=np.dstack([self.values, series]))

    def with_covariates(self, covariates: pl.DataFrame) -> Cube:
        return replace(self, covariates=covariates).between(0, self.hours)

    def between(self, first: int, end: int) -> Cube:
        """Covariates that were issued after these hours are left behind."""
        first, end = max(first, 0), max(end, first, 0)
        known = self.covariates.filter(
            pl.col("time") >= self.time_at(first), pl.col("issued") < self.time_at(end)
        )
        return replace(self, start=self.time_at(first), values=self.values[:, first:end], covariates=known)

    def during(self, start: datetime | None, end: datetime | None) -> Cube:
        """The hours that begin from `start` up to `end`."""
        first = -((self.start - start) // HOUR) if start else 0
        return self.between(first, -((self.start - end) // HOUR) if end else self.hours)

    def at_stations(self, rows: Sequence[int]) -> Cube:
        return replace(
            self, stations=tuple(self.stations[row] for row in rows), values=self.values[list(rows)]
        )

    def to_bytes(self) -> bytes:
        header = _Header(stations=self.stations, start=self.start, variables=self.variables)
        covariates = np.frombuffer(self.covariates.write_ipc(None, compression="lz4").getvalue(), np.uint8)
        return pack(header, {"values": self.values, "covariates": covariates})

    @classmethod
    def from_bytes(cls, data: bytes) -> Cube:
        header, arrays = unpack(data, _Header)
        covariates = pl.read_ipc(arrays["covariates"].tobytes())
        return cls(header.stations, header.start, header.variables, arrays["values"], covariates)
