"""The one window builder. Every input at an hour is computed from that hour and earlier ones."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, fields, replace
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shared.decomposition.spec import DecompositionSpec
from shared.modelling import spread
from shared.modelling.context import FRESH_HOURS, LONG_DAYS, SLOW, SLOW_HOURS, VALUE, Context, context_of
from shared.modelling.outside import OFFSETS, Outside
from shared.modelling.recipes import HORIZON, STEPS, Source, Style
from shared.modelling.scaling import Scaler
from shared.readings.cube import WIND_PARTS, Cube
from shared.readings.geography import positions_of
from shared.readings.trailing import (
    Floats,
    Singles,
    carried_forward,
    first_present,
    mean_present,
    trailing_mean,
)

WINDOW = 168  # hours decomposed at each origin
# A forecast depends on no hour before these. The longest reach is that of a gap in the decomposed
# window, filled from slow means that rest on slow means.
CONTEXT_HOURS = max(WINDOW + 2 * SLOW_HOURS + 72, 24 * LONG_DAYS + 2 * STEPS)
# With less history, the time of year only tells a learner which episode it is looking at.
MIN_SEASONAL_HISTORY = timedelta(days=650)

Indices = NDArray[np.int64]


class ModeRequest(NamedTuple):
    """The newest `keep` samples of each component of the windows of `series[rows]` that end at `ends`."""

    series: Singles
    rows: Indices
    ends: Indices
    spec: DecompositionSpec
    keep: int

    def windows(self) -> Singles:
        return np.asarray(self.series[self.rows[:, None], self.ends[:, None] + np.arange(1 - WINDOW, 1)])


Decomposer = Callable[[ModeRequest], Singles]


class Examples(NamedTuple):
    origins: Indices  # (example,) hours of the cube
    stations: Indices  # (example, node) rows of the cube: one station, or all of them for a graph

    def take(self, which: slice | Indices) -> Examples:
        return Examples(self.origins[which], self.stations[which])

    @classmethod
    def at(cls, origins: Indices, stations: int, *, joined: bool) -> Examples:
        """Every station at every origin, ordered by origin and then station."""
        rows = np.tile(np.arange(stations), (len(origins), 1))
        return cls(origins, rows) if joined else cls(np.repeat(origins, stations), rows.reshape(-1, 1))


@dataclass(frozen=True)
class Batch:
    """Every array starts with the axes (example, node). The module `context` names their last axes."""

    steps: Singles  # (step, variable, channel)
    modes: Singles  # (step, target, component); no components without a decomposition
    calendar: Singles  # (step or lead, feature)
    summary: Singles  # (variable, feature)
    cycles: Singles  # (step, target, kind)
    gradients: Singles  # ([two hours ago, now], target, direction)
    wind: Singles  # ([from the east, from the north],); zero where it is not measured
    outside: Singles  # (step or lead, source); NaN where it was not known
    identity: Indices  # the station's place among those trained on, from 1; 0 for a new one
    present: NDArray[np.bool_]  # whether the station has reported lately
    sources: tuple[str, ...]

    @property
    def targets(self) -> int:
        return int(self.modes.shape[3])

    def take(self, which: slice) -> Batch:
        return replace(self, **{field.name: getattr(self, field.name)[which] for field in fields(self)[:-1]})


class Features:
    """A cube prepared for one style. Its arrays begin WINDOW hours early, so any hour can be an origin."""

    def __init__(
        self,
        cube: Cube,
        targets: int,
        scaler: Scaler,
        style: Style,
        known_stations: tuple[str, ...],
        trained_on: timedelta = timedelta(),
    ):
        self.targets, self.scaler = targets, scaler
        scaled = _padded(scaler.scale(cube.values))
        recent = carried_forward(scaled, FRESH_HOURS)
        self._zero = scaler.scale(np.zeros(len(cube.variables)))[:targets]
        self._spreads = spread.spreads_of(scaled[..., :targets], self._zero)
        self._truth = scaled[..., :targets].astype(np.float32)
        self._fresh = ~np.isnan(recent[..., :targets])
        places = {station: place for place, station in enumerate(known_stations, 1)}
        self._identity = np.array([places.get(station.id, 0) for station in cube.stations])
        self._calendar = _calendar(cube, style, seasonal=trained_on >= MIN_SEASONAL_HISTORY)
        wind = _padded(cube.select(WIND_PARTS).values)
        self._wind = (first_present(trailing_mean(wind, 2), 0.0) / 2).astype(np.float32)

        if style.features == "context":
            self._context = context_of(scaled, targets, positions_of(cube.stations))
        else:
            filled = first_present(recent, mean_present(recent, 0), trailing_mean(scaled, SLOW_HOURS), 0.0)
            channels = [filled] if style.features == "lags" else [filled, ~np.isnan(scaled)]
            steps = np.stack(channels, axis=-1, dtype=np.float32)
            empty = steps[..., :0]
            self._context = Context(steps, empty, empty, empty, np.zeros(scaled.shape[1:], bool))
        # What is decomposed: a row for each station and target.
        values = self._context.steps[..., :targets, VALUE]
        self.series = values.transpose(0, 2, 1).reshape(-1, values.shape[1])

        self.sources: tuple[Source, ...] = ()
        self.outside_scale = np.zeros((2, 0))
        self._outside: Outside | None = None

    def with_sources(self, cube: Cube, sources: tuple[Source, ...], scale: Floats | int) -> Features:
        """`scale` is each source's centre and width, or the hour up to which to fit them."""
        informed, outside = copy(self), Outside(cube, sources)
        if isinstance(scale, int):
            actual = outside.actual[:, :scale]
            centre = mean_present(actual, (0, 1))
            width = np.sqrt(mean_present((actual - centre) ** 2, (0, 1)))
            scale = np.stack([np.nan_to_num(centre), np.where(width > 1e-9, width, 1)])
        informed.sources, informed.outside_scale, informed._outside = sources, scale, outside
        return informed

    def batch(
        self,
        examples: Examples,
        modes: NDArray[np.floating],
        before: int = 0,
        random: np.random.Generator | None = None,
    ) -> Batch:
        """Only training passes `before` and `random`, to have weather forecasts simulated."""
        rows, hours = self._span(examples, 1 - STEPS, 1)
        now, context = (rows[..., 0], hours[..., -1]), self._context
        outside = np.zeros((*examples.stations.shape, len(OFFSETS), 0))
        if self._outside:
            outside = self._outside.at(examples.stations, examples.origins, before, random)
        steps = context.steps[rows, hours]
        if (blank := context.blank[hours]).any():
            # On a network's first day, its level so far stands in for the hours before it began.
            steps[..., VALUE] = np.where(blank, context.summary[now][:, :, None, :, SLOW], steps[..., VALUE])
        return Batch(
            steps=steps,
            modes=modes.astype(np.float32),
            calendar=self._calendar[self._span(examples, 1 - STEPS, HORIZON + 1)],
            summary=context.summary[now],
            cycles=context.cycles[rows, hours],
            gradients=context.gradients[rows, hours[..., [-3, -1]]],
            wind=self._wind[now],
            outside=((outside - self.outside_scale[0]) / self.outside_scale[1]).astype(np.float32),
            identity=self._identity[examples.stations],
            present=self._fresh[now].max(axis=-1),
            sources=tuple(source.name for source in self.sources),
        )

    def modes(self, examples: Examples, spec: DecompositionSpec | None, decomposer: Decomposer) -> Singles:
        """(example, node, step, target, component), from the window that ends at each origin."""
        if spec is None:
            return np.zeros((*examples.stations.shape, STEPS, self.targets, 0), np.float32)
        origins = np.broadcast_to(examples.origins[:, None], examples.stations.shape)
        tails = self.components(examples.stations.ravel(), origins.ravel(), spec, STEPS, decomposer)
        return tails.reshape(*origins.shape, *tails.shape[1:])

    def components(
        self, stations: Indices, hours: Indices, spec: DecompositionSpec, keep: int, decomposer: Decomposer
    ) -> Singles:
        """(pair, step, target, component) for pairs of a station and the hour at which its window ends."""
        rows = (stations[:, None] * self.targets + np.arange(self.targets)).ravel()
        tails = decomposer(
            ModeRequest(self.series, rows, np.repeat(hours + WINDOW, self.targets), spec, keep)
        )
        return tails.reshape(len(hours), self.targets, spec.components, keep).transpose(0, 3, 1, 2)

    def last(self, examples: Examples) -> Singles:
        """Persistence, (example, node, 1, target)."""
        return self._context.steps[self._span(examples, 0, 1)][..., : self.targets, VALUE]

    def spread(self, examples: Examples, horizon: int) -> Singles:
        """What the intervals around a forecast scale with, (example, node, lead, target)."""
        return spread.by_lead(self._spreads[self._span(examples, 0, 1)][:, :, 0], horizon)

    def labels(self, examples: Examples, horizon: int, before: int) -> Singles:
        """What followed, (example, node, lead, target). NaN from `before` on, or after a day's silence."""
        rows, hours = self._span(examples, 1, horizon + 1)
        counted = (hours < before + WINDOW)[..., None] & self._fresh[self._span(examples, 0, 1)]
        return np.where(counted, self._truth[rows, np.minimum(hours, before + WINDOW - 1)], np.nan)

    def usable_origins(self, first: int, before: int, horizon: int) -> NDArray[np.bool_]:
        """(station, hour from `first`): where `labels` would have a value."""
        span = slice(first + WINDOW, before + WINDOW)
        seen = np.cumsum(~np.isnan(self._truth[:, span]), axis=1, dtype=np.int32)
        ahead = seen[:, np.minimum(np.arange(seen.shape[1]) + horizon, seen.shape[1] - 1)] - seen
        return np.asarray(((ahead > 0) & self._fresh[:, span]).any(axis=-1))

    @staticmethod
    def _span(examples: Examples, first: int, end: int) -> tuple[Indices, Indices]:
        return examples.stations[..., None], examples.origins[:, None, None] + WINDOW + np.arange(first, end)


def _padded(values: Floats) -> Floats:
    return np.pad(values, ((0, 0), (WINDOW, 0), (0, 0)), constant_values=np.nan)


def _calendar(cube: Cube, style: Style, *, seasonal: bool) -> Singles:
    """The local hour, weekday and time of year as points on circles, (station, hour, feature)."""
    times = pl.datetime_range(
        cube.time_at(-WINDOW), cube.time_at(cube.hours + HORIZON), "1h", closed="left", eager=True
    )
    count, circles = {"lags": 0, "calendar": 4, "context": 6 if seasonal else 4}[style.features], {}
    for zone in {station.timezone for station in cube.stations}:
        local = times.dt.convert_time_zone(zone).dt
        turns = np.stack([local.hour() / 24, local.weekday() / 7, local.ordinal_day() / 366], axis=-1)
        clock, season = np.split(2 * np.pi * turns, [2], axis=-1)
        circles[zone] = np.hstack([np.sin(clock), np.cos(clock), np.sin(season), np.cos(season)])[:, :count]
    return np.stack([circles[station.timezone] for station in cube.stations], dtype=np.float32)


def decompose_here(request: ModeRequest) -> Singles:
    from shared.decomposition.engine import decompose_windows  # models without modes need no numba

    return decompose_windows(request.windows(), request.spec, request.keep, threads=1)
