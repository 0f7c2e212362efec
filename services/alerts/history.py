"""Replaying a rule on a network's stored readings and forecasts."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import count
from math import ceil, gcd

import numpy as np
from pydantic import Field
from sqlalchemy import Connection

from shared.alerting.condition import Condition
from shared.alerting.replay import PastForecast, Replay, past_forecasts, replay
from shared.errors import InputError, LimitError
from shared.modelling.baseline import baseline_model
from shared.modelling.forecasting import HISTORY_HOURS, forecast
from shared.readings.cube import Cube
from shared.readings.hourly import HOUR, hour_from
from shared.readings.stations import Station
from shared.storage.forecasts import forecasts_of, load
from shared.storage.networks import at_stations
from shared.storage.readings import load_hourly, recent_span
from shared.storage.tables import BASELINE_VERSION, forecasts
from shared.storage.versions import path_scores

USUAL_SPAN = timedelta(days=90)
MAX_STATION_HOURS = 500_000
REPLAYED_FORECASTS = 3000


class PlacedReplay(Replay):
    start: datetime
    end: datetime
    every_hours: int = Field(description="From one replayed forecast to the next.")
    stored_forecasts: int = Field(
        description="How many were really served. For other hours the untrained baseline stands in, since a "
        "trained model has seen them."
    )


def replay_stored(
    connection: Connection,
    condition: Condition,
    stations: Sequence[Station],
    start: datetime | None,
    end: datetime | None,
) -> PlacedReplay:
    if not (span := recent_span(connection, stations, USUAL_SPAN)):
        raise InputError("there are no readings to replay the rule on")
    offset, longest = stations[0].hour_offset_minutes, MAX_STATION_HOURS // len(stations) * HOUR
    end = min(hour_from(end or span[1], offset), span[1])
    start = hour_from(start, offset) if start else end - min(USUAL_SPAN, longest)
    hourly = load_hourly(connection, stations, max(start, end - longest) - HISTORY_HOURS * HOUR, end)
    cube = Cube.from_hourly(hourly, stations)
    if cube.start < end - longest > start:
        raise LimitError(f"from: a replay covers at most {MAX_STATION_HOURS:,} station-hours")
    start = max(start, cube.start)
    origins = np.arange(max(cube.hour_at(start), 23), cube.hours - condition.within_hours)
    # A stride that shares no factor with 24 visits every hour of the day.
    fewest = max(ceil(len(origins) * len(stations) / REPLAYED_FORECASTS), 1)
    stride = next(hours for hours in count(fewest) if gcd(hours, 24) == 1)
    origins = origins[::stride] if condition.source == "forecast" else origins[:0]
    query = forecasts_of(stations[0].network, None).where(
        at_stations(forecasts, stations), forecasts.c.origin.in_([cube.time_at(hour) for hour in origins])
    )
    served = {
        (stored.origin, stored.station): PastForecast(
            stored.origin, stored.station, stored.outlook.by_pollutant(), path_scores(stored.version)
        )
        for stored in load(connection, query, None)
        if not stored.stale_at(stored.origin + HOUR)
    }
    past = dict(served)
    if len(origins):
        variables, quantiles, _ = forecast(baseline_model(), cube, origins)
        for each in past_forecasts(cube, origins, variables, quantiles, path_scores(BASELINE_VERSION)):
            past.setdefault((each.origin, each.station), each)
    result = replay(condition, cube, past.values(), start)
    return PlacedReplay(
        **dict(result), start=start, end=end, every_hours=stride, stored_forecasts=len(served)
    )
