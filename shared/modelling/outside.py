"""Weather and declared inputs around an origin, as they were known at that origin."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shared.modelling.recipes import HORIZON, STEPS, Source
from shared.modelling.weather_errors import WEATHER_ERRORS, with_errors
from shared.readings.covariates import IS_FORECAST, WHOLE_NETWORK
from shared.readings.cube import WIND_PARTS, Cube
from shared.readings.trailing import Floats, carried_forward, first_present, mean_present, trailing_mean

Indices = NDArray[np.int64]

OFFSETS = np.arange(1 - STEPS, HORIZON + 1)
# A weather model's grid cell lies at another height than the stations, which shifts these.
SHIFTED = ("temperature", "humidity", "pressure")
SHIFT_HOURS, MIN_SHIFT_HOURS = 14 * 24, 24
MIN_SHARE_OF_HOURS = 0.5
MIN_INPUT_HOURS = 7 * 24


def find_sources(cube: Cube, training_hours: int) -> tuple[Source, ...]:
    """The covariates that have enough of a past to learn from. Weather counts once it has been forecast."""
    rows, sources = _hourly(cube), []
    names = set(rows["variable"])
    if set(WIND_PARTS) <= names:
        names.discard("wind_speed")
    for name in sorted(names):
        own = rows.filter(variable=name)
        past = own.filter(pl.col("time").is_between(0, training_hours - 1))["time"].n_unique()
        if name not in WEATHER_ERRORS:
            sources += [Source(name=name)] if past >= MIN_INPUT_HOURS else []
        elif own["is_forecast"].any():
            measured = int((~np.isnan(cube.series(name)[:, :training_hours])).any(axis=0).sum())
            if max(past, measured) >= MIN_SHARE_OF_HOURS * training_hours:
                # Its own past matches the forecasts' quirks, so that comes first.
                sources.append(Source(name=name, measured=past < MIN_SHARE_OF_HOURS * training_hours))
    return tuple(sources)


def _hourly(cube: Cube) -> pl.DataFrame:
    """The covariates with wind in parts, and with stations and times as the cube's rows and hours."""
    rows, keys = cube.covariates, ["station", "time", "issued"]
    wind = rows.filter(variable="wind_speed").join(rows.filter(variable="wind_direction"), on=keys)
    angle = pl.col("value_right").radians()
    parts = [
        wind.with_columns(variable=pl.lit(name), value=pl.col("value") * part).select(rows.columns)
        for name, part in zip(WIND_PARTS, (angle.sin(), angle.cos()), strict=True)
    ]
    places = {station.id: row for row, station in enumerate(cube.stations)} | {
        WHOLE_NETWORK: len(cube.stations)
    }
    time, issued = ((pl.col(name) - cube.start).dt.total_microseconds() / 3.6e9 for name in keys[1:])
    return (
        pl.concat([rows.filter(pl.col("variable") != "wind_direction"), *parts])
        .filter(pl.col("station").is_in(list(places)))
        .sort("issued", "time")
        .with_columns(
            pl.col("station").replace_strict(places, return_dtype=pl.Int64),
            time=time.floor().cast(pl.Int64),
            # What is observed in an hour is known when that hour's readings are.
            issued=pl.when(time == issued).then(issued.floor()).otherwise(issued.ceil()).cast(pl.Int64),
            is_forecast=IS_FORECAST,
        )
        .group_by("variable", *keys)
        .agg(pl.col("value").mean(), pl.col("is_forecast").any())
    )


class _Archive:
    """Finds the value for an hour that was the newest at an origin."""

    # Hours are stored with this added, so that keys keep their order.
    _MIDDLE, _SPAN = 2**22, 2**23

    def __init__(self, rows: pl.DataFrame, names: Sequence[str], stations: int):
        keys = ["station", "time", "issued"]
        wide = rows.group_by(keys).agg(
            pl.col("value").filter(variable=name).first().alias(name) for name in names
        )
        wide = wide.sort(keys).with_columns(pl.col(names).forward_fill().over(keys[:2]))
        self._keys = np.append(-1, self._key(*(wide[key].to_numpy() for key in keys)))
        self._values = np.vstack([np.full(len(names), np.nan), wide.select(names).to_numpy()])
        self._network, self._by_station = stations, bool((wide["station"] < stations).any())

    def _key(self, places: Indices | int, hours: Indices, origins: Indices) -> Indices:
        return np.asarray((places * self._SPAN + hours + self._MIDDLE) * self._SPAN + origins + self._MIDDLE)

    def _find(self, places: Indices | int, hours: Indices, origins: Indices) -> Floats:
        keys = self._key(places, hours, origins)
        found = np.searchsorted(self._keys, keys, "right") - 1
        return np.asarray(self._values[found * (self._keys[found] // self._SPAN == keys // self._SPAN)])

    def known(self, stations: Indices, hours: Indices, origins: Indices) -> Floats:
        """A station's own value comes before the network's."""
        values = self._find(self._network, hours, origins)
        if self._by_station:
            values = first_present(self._find(stations, hours, origins), values)
        return np.broadcast_to(values, (*np.broadcast_shapes(stations.shape, hours.shape), values.shape[-1]))


class Outside:
    def __init__(self, cube: Cube, sources: Sequence[Source]):
        self._names = [source.name for source in sources]
        self._archive = _Archive(_hourly(cube), self._names, len(cube.stations))
        hours, rows = np.arange(cube.hours), np.arange(len(cube.stations))[:, None]
        at_stations = [
            cube.series(each.name) if each.measured else np.full(cube.values.shape[:2], np.nan)
            for each in sources
        ]
        measured = carried_forward(mean_present(np.stack(at_stations, axis=-1), 0)[None], 6)
        reported = self._archive.known(rows, hours, hours)
        self._shifts = np.array([each.measured and each.name in SHIFTED for each in sources])
        self._shift = trailing_mean(measured - reported, SHIFT_HOURS, MIN_SHIFT_HOURS)
        self._measured = measured[0]
        # (station, hour, source): what the weather or the input then was.
        self.actual = first_present(np.broadcast_to(measured, reported.shape), reported)

    def at(
        self, stations: Indices, origins: Indices, before: int = 0, random: np.random.Generator | None = None
    ) -> Floats:
        """(example, node, offset, source), with NaN for what was not known.

        Only training passes `random`. Where no weather forecast was archived it then gets the actual
        weather up to hour `before`, with errors added.
        """
        origins = origins[:, None, None]
        hours, rows = origins + OFFSETS, stations[..., None]
        values = self._archive.known(rows, hours, origins).copy()
        past, ahead = values[:, :, :STEPS], values[:, :, STEPS:]
        inside = hours.clip(0, len(self._measured) - 1)
        measured = self._measured[inside[..., :STEPS]]
        shift = first_present(self._shift[rows, origins], measured[:, :, -1:] - ahead[:, :, :1], 0.0)
        values += np.where(self._shifts, shift, 0)
        past[:] = np.where(np.isnan(measured), past, measured)
        if random is not None:
            actual = np.where(
                (hours < before)[..., STEPS:, None], self.actual[rows, inside[..., STEPS:]], np.nan
            )
            ahead[:] = first_present(ahead, with_errors(actual, self._names, random))
        return values
