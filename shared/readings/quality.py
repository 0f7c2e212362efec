"""Quality control. A flag depends on that reading and earlier ones only, so no backtest sees ahead by it.

Flags are worked out whenever readings are loaded, so late rows put them right and raw values never change.
"""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shared.readings.geography import distances_km, positions_of
from shared.readings.stations import Station
from shared.readings.trailing import Floats
from shared.readings.variables import CHANNEL_GAP, POLLUTANTS, QUANTITIES, VARIABLES

Flag = Literal[
    "impossible", "future", "error_code", "channels_disagree", "saturated", "stuck", "spike", "invalid"
]
FLAGS = pl.Enum(get_args(Flag))

ERROR_CODES = (9999, 9999.9, 32767, 65535, 99999)
# The tops of common particle instruments' ranges.
CEILINGS = (985, 999, 999.9, 1999.9)
STUCK_AFTER = timedelta(hours=24)
# After a longer silence, a reading is not compared with those before it.
MAX_GAP = timedelta(hours=3)
LOOKBACK = STUCK_AFTER + MAX_GAP
SPIKE_FACTOR, SPIKE_READINGS = 10, 3
NEIGHBOUR_KM, NEIGHBOUR_SHARE = 50, 0.2
_PARTICLES = ("pm25", "pm10")


class _Limits(NamedTuple):
    # In clean air a reference monitor repeats one step of its scale for days.
    steady_up_to: float
    least_spike: float


_LIMITS = {
    "pm25": _Limits(5, 450),
    "pm10": _Limits(5, 700),
    "no2": _Limits(5, 400),
    "co": _Limits(1000, 7000),
    "o3": _Limits(5, 400),
    "so2": _Limits(15, 700),
}


class Overruling(NamedTuple):
    station: str
    variable: str
    start: datetime
    end: datetime
    valid: bool


class Witnesses(NamedTuple):
    """The network's other stations, and how to get their readings at the few times that are in doubt."""

    stations: Sequence[Station]
    readings_at: Callable[[pl.Series], pl.DataFrame]


def flag_of(variable: str) -> pl.Expr:
    return pl.col(f"{variable} flag")


def with_flags(
    readings: pl.DataFrame,
    stations: Sequence[Station],
    witnesses: Callable[[], Witnesses] | None = None,
    overrulings: Sequence[Overruling] = (),
) -> pl.DataFrame:
    """The stations' readings, sorted, with a column of flags for each variable.

    The optional column `future` marks rows that were stamped later than they arrived.
    """
    table = readings.filter(pl.col("station").is_in([station.id for station in stations])).sort(
        "station", "time"
    )
    table = table.with_columns(_on_its_face(name, table.columns).alias(f"{name} flag") for name in VARIABLES)
    series, times = table["station"].rle_id().to_numpy(), table["time"].to_numpy()
    history = {
        name: _against_history(name, series, times, _unflagged(table, name).to_numpy())
        for name in POLLUTANTS
        if table[name].count()
    }
    hourly = table["station"].is_in([each.id for each in stations if each.interval_minutes == 60]).to_numpy()
    for name, found in history.items():
        # An optical sensor's glitch shows in both particle sizes, so only hourly stations vouch for
        # themselves.
        shared_rise = np.any([other.doubled for key, other in history.items() if key != name], axis=0)
        spike = found.spike & ~(hourly & shared_rise)
        if spike.any():
            others = witnesses() if witnesses else Witnesses(stations, lambda _: readings)
            spike[spike] = ~_seen_nearby(table.filter(spike), name, others)
        reasons = {"saturated": found.saturated, "stuck": found.stuck, "spike": spike}
        table = table.with_columns(
            pl.coalesce(
                flag_of(name),
                *(_where(pl.Series(rows), flag) for flag, rows in reasons.items() if rows.any()),
            )
        )
    for overruling in overrulings:
        table = table.with_columns(_overruled(overruling))
    return table


def _where(condition: pl.Expr | pl.Series, flag: str) -> pl.Expr:
    return pl.when(condition).then(pl.lit(flag, FLAGS))


def _unflagged(table: pl.DataFrame, name: str) -> pl.Series:
    return table.select(pl.when(flag_of(name).is_null()).then(name)).to_series()


def _on_its_face(name: str, columns: Sequence[str]) -> pl.Expr:
    value, (_, lowest, highest) = pl.col(name), QUANTITIES[name]
    reasons = [_where(~value.is_between(lowest, highest), "impossible")]
    if "future" in columns:
        reasons.append(_where(pl.col("future") & value.is_not_null(), "future"))
    if highest > min(ERROR_CODES):
        reasons.append(
            _where(
                value.is_in(pl.Series(ERROR_CODES, dtype=pl.Float64, strict=False).implode()), "error_code"
            )
        )
    if name in _PARTICLES and CHANNEL_GAP in columns:
        gap = pl.col(CHANNEL_GAP).abs()
        reasons.append(
            _where((gap > 5) & (gap > 0.7 * pl.col("pm25")) & value.is_not_null(), "channels_disagree")
        )
    return pl.coalesce(reasons)


class _History(NamedTuple):
    saturated: NDArray[np.bool_]
    stuck: NDArray[np.bool_]
    spike: NDArray[np.bool_]
    doubled: NDArray[np.bool_]


def _against_history(
    name: str, series: NDArray[np.uint32], times: NDArray[np.datetime64], values: Floats
) -> _History:
    present, limits = ~np.isnan(values), _LIMITS[name]
    series, times, values = series[present], times[present], values[present]
    follows = np.zeros(len(values), bool)
    follows[1:] = (series[1:] == series[:-1]) & (np.diff(times) <= np.timedelta64(MAX_GAP))

    repeats = follows & (values == np.roll(values, 1))
    run_began = times[np.maximum.accumulate(np.where(repeats, 0, np.arange(len(values))))]
    # Of the six, only sulphur dioxide is ever truly absent for a day.
    steady = (values <= limits.steady_up_to) & ((values > 0) | (name == "so2"))

    before, recent = values, np.full_like(values, np.nan)
    for _ in range(SPIKE_READINGS):
        before = np.where(follows, np.roll(before, 1), np.nan)
        recent = np.fmax(recent, before)

    found = np.zeros((len(_History._fields), len(present)), bool)
    found[:, present] = _History(
        saturated=repeats & np.isin(values, CEILINGS) & (name in _PARTICLES),
        stuck=(times - run_began >= np.timedelta64(STUCK_AFTER)) & ~steady,
        spike=(values > SPIKE_FACTOR * recent) & (values - recent > limits.least_spike),
        doubled=(values > 2 * recent) & (values > limits.steady_up_to),
    )
    return _History(*found)


def _seen_nearby(spikes: pl.DataFrame, name: str, witnesses: Witnesses) -> NDArray[np.bool_]:
    """Whether a neighbour read a good part of each value at the same time."""
    places = {station.id: place for place, station in enumerate(witnesses.stations)}
    positions = positions_of(witnesses.stations)
    others = witnesses.readings_at(spikes["time"].unique()).filter(
        pl.col("station").is_in(list(places)), _on_its_face(name, []).is_null()
    )
    pairs = (
        spikes.select("station", "time", name)
        .with_row_index()
        .join(others.select("time", other="station", seen=name), on="time")
        .filter(pl.col("other") != pl.col("station"), pl.col("seen") >= NEIGHBOUR_SHARE * pl.col(name))
    )
    seen = np.zeros(len(spikes), bool)
    for index, station, near in pairs.group_by("index", "station").agg("other").iter_rows():
        away = distances_km(positions[[places[station]]], positions[[places[other] for other in near]])
        seen[index] = away.min() <= NEIGHBOUR_KM
    return seen


def _overruled(overruling: Overruling) -> pl.Expr:
    station, name, start, end, valid = overruling
    flag = flag_of(name)
    chosen = (
        (pl.col("station") == station)
        & pl.col("time").is_between(start, end, closed="left")
        & pl.col(name).is_not_null()
        & ~flag.is_in(["impossible", "future"]).fill_null(False)
    )
    return (
        pl.when(chosen)
        .then(pl.lit(None if valid else "invalid", FLAGS))
        .otherwise(flag)
        .alias(f"{name} flag")
    )


def without_flagged(flagged: pl.DataFrame, keeping: Sequence[Flag] = ()) -> pl.DataFrame:
    values = (
        pl.when(flag_of(name).is_null() | flag_of(name).is_in(list(keeping))).then(name) for name in VARIABLES
    )
    return flagged.select("station", "time", *values)


def list_flags(flagged: pl.DataFrame) -> pl.DataFrame:
    """A row for each flagged value."""
    found = (
        flagged.filter(flag_of(name).is_not_null()).select(
            "station", "time", variable=pl.lit(name), value=name, flag=flag_of(name)
        )
        for name in VARIABLES
    )
    return pl.concat(found).sort("station", "time", maintain_order=True)
