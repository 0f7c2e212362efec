"""What a rule would have done in the past, beside the same rule on persistence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from shared.alerting.condition import HEALTH, Condition
from shared.alerting.episodes import State, advance
from shared.alerting.signals import Signal, forecast_signal, observed, paths_for
from shared.errors import InputError
from shared.modelling.model import in_pollutant_order
from shared.readings.cube import Cube
from shared.readings.hourly import HOUR
from shared.readings.trailing import Floats, carried_forward

Signals = Mapping[datetime, Mapping[str, Signal]]  # by hour and station


class PastForecast(NamedTuple):
    origin: datetime
    station: str
    quantiles: NDArray[np.floating]  # (lead, pollutant, quantile)
    scores: NDArray[np.float16]  # of the model's sampled paths


def past_forecasts(
    cube: Cube,
    origins: NDArray[np.int64],
    variables: tuple[str, ...],
    quantiles: NDArray[np.floating],
    scores: NDArray[np.float16],
) -> Iterator[PastForecast]:
    """From (origin, station, lead, variable, quantile), where the station had reported that hour."""
    for place, row in np.argwhere(cube.reported()[:, origins].T):
        own = in_pollutant_order(variables, quantiles[place, row].astype(np.float32))
        yield PastForecast(cube.time_at(origins[place]), cube.stations[row].id, own, scores)


class PastEpisode(BaseModel):
    start: datetime
    end: datetime = Field(description="Of its last hour above the threshold.")
    peak: float
    hours_of_warning: int | None = Field(None, description="Null if it was missed or could not be scored.")


class Skill(BaseModel):
    caught: int = Field(description="Episodes that a forecast from before their start warned of.")
    missed: int
    false_alarms: int = Field(description="Warnings of which no forecast came true.")
    warnings: int
    hours_of_warning: float | None = Field(description="The median over the episodes caught.")
    critical_success_index: float | None = Field(
        description="Over each station's forecasts: hits / (hits + misses + false ones)."
    )


class Replay(BaseModel):
    messages: int = Field(description="How many the rule would have sent.")
    forecasts_scored: int = 0
    forecast: Skill | None = Field(None, description="Null for a rule on observations.")
    persistence: Skill | None = Field(None, description="The same rule on the last 24 hours repeated.")
    episodes: list[PastEpisode] = Field(description="Those that were observed.")


@dataclass
class _Run:
    """An episode, as its signals above the threshold."""

    above: list[tuple[str, Signal]]
    messages: int = 0


def replay(condition: Condition, cube: Cube, forecasts: Iterable[PastForecast], start: datetime) -> Replay:
    """From `start` on. The cube's earlier hours serve the averages."""
    if condition.variable in HEALTH:
        raise InputError("variable: only a rule on the air can be replayed")
    values, seen = observed(condition, cube), defaultdict[datetime, dict[str, Signal]](dict)
    for row, hour in np.argwhere(~np.isnan(values)).tolist():
        if (time := cube.time_at(hour)) >= start:
            seen[time][cube.stations[row].id] = Signal(time, values[row, hour])
    real = _runs(condition.model_copy(update={"source": "observed"}), seen)
    episodes = [
        PastEpisode(
            start=run.above[0][1].hour + (1 - condition.span_hours) * HOUR,
            end=run.above[-1][1].hour + HOUR,
            peak=round(max(signal.value for _, signal in run.above), 1),
        )
        for run in real
    ]
    if condition.source == "observed":
        return Replay(messages=sum(run.messages for run in real), episodes=episodes)

    ours, naive, happened = _signals(condition, cube, values, forecasts)
    skill, notices = _skill(condition, ours, happened, real)
    for episode, hours in zip(episodes, notices, strict=True):
        episode.hours_of_warning = hours
    return Replay(
        messages=sum(run.messages for run in _runs(condition, ours)),
        forecasts_scored=len(happened),
        forecast=skill,
        persistence=_skill(condition, naive, happened, real)[0],
        episodes=episodes,
    )


def _runs(condition: Condition, signals: Signals) -> list[_Run]:
    state, runs = State(), list[_Run]()
    for hour in sorted(signals):
        state, change = advance(condition, state, signals[hour])
        if change == "opened":
            runs.append(_Run([]))
        if state.level or change:
            runs[-1].above += [each for each in signals[hour].items() if each[1].value > condition.threshold]
            runs[-1].messages += bool(change)
    return runs


def _signals(
    condition: Condition, cube: Cube, values: Floats, forecasts: Iterable[PastForecast]
) -> tuple[Signals, Signals, dict[tuple[datetime, str], bool]]:
    """Of the forecasts and of persistence, and whether the threshold was then exceeded."""
    ours, naive = (defaultdict[datetime, dict[str, Signal]](dict) for _ in range(2))
    hours, happened = cube.select(condition.pollutants).values, {}
    rows = {station.id: row for row, station in enumerate(cube.stations)}
    for origin, station, quantiles, scores in forecasts:
        row, end = rows[station], cube.hour_at(origin) + 1
        truth = values[row, end + condition.after_hours : end + condition.within_hours]
        if end < 24 or end + condition.within_hours > cube.hours or np.isnan(truth).all():
            continue
        history, zone = hours[row, max(end - condition.history_hours, 0) : end], cube.stations[row].timezone
        last_day = carried_forward(hours[None, row, end - 24 : end], 24)
        own, repeated = (
            forecast_signal(condition, paths, history, origin, zone)
            for paths in (paths_for(condition, quantiles, scores), np.tile(last_day, (1, 3, 1)))
        )
        if own and repeated:
            ours[origin][station], naive[origin][station] = own, repeated
            happened[origin, station] = bool((truth > condition.threshold).any())
    return ours, naive, happened


def _skill(
    condition: Condition, signals: Signals, happened: Mapping[tuple[datetime, str], bool], real: list[_Run]
) -> tuple[Skill, list[int | None]]:
    runs = _runs(condition, signals)
    warned = {(signal.hour, station) for run in runs for station, signal in run.above}
    notices, missed = list[int | None](), 0
    for run in real:
        start = run.above[0][1].hour + (1 - condition.span_hours) * HOUR
        # The forecasts that were out by its start and whose span holds one of its values.
        able = {
            (origin, station)
            for station, signal in run.above
            if signal.hour - condition.within_hours * HOUR < start
            for lead in range(condition.after_hours + 1, condition.within_hours + 1)
            if (origin := signal.hour - lead * HOUR) < start and (origin, station) in happened
        }
        notices.append((start - min(able & warned)[0]) // HOUR - 1 if able & warned else None)
        missed += bool(able) and notices[-1] is None
    caught = [hours for hours in notices if hours is not None]
    events = {case for case, exceeded in happened.items() if exceeded}
    skill = Skill(
        caught=len(caught),
        missed=missed,
        false_alarms=sum(not any(happened[own.hour, station] for station, own in run.above) for run in runs),
        warnings=len(runs),
        hours_of_warning=median(caught) if caught else None,
        critical_success_index=round(len(warned & events) / len(warned | events), 3)
        if warned | events
        else None,
    )
    return skill, notices
