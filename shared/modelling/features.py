"""The one window builder. Every input at an hour is computed from that hour and earlier ones."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shared.decomposition.spec import DecompositionSpec
from shared.modelling.recipes import Style
from shared.modelling.scaling import Scaler
from shared.readings.cube import Cube
from shared.readings.trailing import Floats, carried_forward, mean_present, same_hour_mean, trailing_mean

STEPS = 24  # hours that a learner sees one by one
WINDOW = 168  # hours decomposed at each origin
FRESH_HOURS = 24  # how long a reading is carried forward
SLOW_HOURS = 14 * 24
# A forecast depends on no hour before these: the window, and the slow mean that fills its gaps.
CONTEXT_HOURS = WINDOW + SLOW_HOURS
MIN_SPREAD = 0.05

Singles = NDArray[np.float32]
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

    def take(self, which: slice | Indices) -> "Examples":
        return Examples(self.origins[which], self.stations[which])

    @classmethod
    def at(cls, origins: Indices, stations: int, *, joined: bool) -> "Examples":
        """Every station at every origin, ordered by origin and then station."""
        rows = np.tile(np.arange(stations), (len(origins), 1))
        return cls(origins, rows) if joined else cls(np.repeat(origins, stations), rows.reshape(-1, 1))


class Batch(NamedTuple):
    """Every array starts with the axes (example, node)."""

    steps: Singles  # (step, variable, channel); channel 0 is the value
    modes: Singles  # (step, target, component); no components without a decomposition
    calendar: Singles  # (step, feature)
    summary: Singles  # (variable, feature); feature 0 is the slow mean
    profile: Singles  # (step, target): how far that hour of the day usually lies from the slow mean
    identity: Indices  # the station's place among those trained on, from 1; 0 for a new one
    present: NDArray[np.bool_]  # whether the station has reported lately


class Features:
    """A cube prepared for one style. Its arrays begin WINDOW hours early, so any hour can be an origin."""

    def __init__(
        self, cube: Cube, targets: int, scaler: Scaler, style: Style, known_stations: tuple[str, ...]
    ):
        self.targets, self.scaler = targets, scaler
        scaled = np.pad(scaler.scale(cube.values), ((0, 0), (WINDOW, 0), (0, 0)), constant_values=np.nan)
        recent = carried_forward(scaled, FRESH_HOURS)
        slow = trailing_mean(scaled, SLOW_HOURS)
        network = mean_present(recent, 0)
        filled = _first_present(recent, network, slow, 0.0)
        slow = _first_present(slow, filled)

        variance = trailing_mean(scaled[..., :targets] ** 2, SLOW_HOURS, needed=24) - slow[..., :targets] ** 2
        self._spread = np.maximum(np.sqrt(np.abs(_first_present(variance, 1.0))), MIN_SPREAD).astype(
            np.float32
        )
        self._truth = scaled[..., :targets].astype(np.float32)
        self._fresh = ~np.isnan(recent[..., :targets])
        # What is decomposed: a row for each station and target.
        self.series = filled[..., :targets].transpose(0, 2, 1).reshape(-1, filled.shape[1]).astype(np.float32)
        places = {station: place for place, station in enumerate(known_stations, 1)}
        self._identity = np.array([places.get(station.id, 0) for station in cube.stations])

        channels, summary = [filled], []
        profile = np.zeros_like(self._truth)
        self._calendar = np.zeros((*scaled.shape[:2], 0), np.float32)
        if style.features != "lags":
            channels.append((~np.isnan(scaled)).astype(np.float64))
            self._calendar = _calendar(cube)
        if style.features == "context":
            channels.append(_first_present(network - filled, 0.0))
            summary = [
                slow,
                *(_first_present(trailing_mean(scaled, hours) - slow, 0.0) for hours in (72, 168)),
            ]
            usual = same_hour_mean(scaled[..., :targets], SLOW_HOURS // 24)
            profile = _first_present(usual - slow[..., :targets], 0.0).astype(np.float32)
        self._steps = np.stack(channels, axis=-1, dtype=np.float32)
        self._summary = np.stack(summary, -1, dtype=np.float32) if summary else self._steps[..., :0]
        self._profile = profile

    def batch(self, examples: Examples, modes: NDArray[np.floating]) -> Batch:
        rows, hours = self._span(examples, 1 - STEPS, 1)
        now = rows[..., 0], hours[..., -1]
        return Batch(
            steps=self._steps[rows, hours],
            modes=modes.astype(np.float32),
            calendar=self._calendar[rows, hours],
            summary=self._summary[now],
            profile=self._profile[rows, hours],
            identity=self._identity[examples.stations],
            present=self._fresh[now].max(axis=-1),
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
        return self._steps[self._span(examples, 0, 1)][..., : self.targets, 0]

    def spread(self, examples: Examples) -> Singles:
        """Each target's recent standard deviation, (example, node, 1, target). Intervals scale with it."""
        return self._spread[self._span(examples, 0, 1)]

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


def _first_present(values: Floats, *fallbacks: Floats | float) -> Floats:
    for fallback in fallbacks:
        values = np.where(np.isnan(values), fallback, values)
    return values


def _calendar(cube: Cube) -> Singles:
    """Local hour and weekday as points on circles, (station, hour, 4)."""
    times = pl.datetime_range(
        cube.time_at(-WINDOW), cube.time_at(cube.hours), "1h", closed="left", eager=True
    )
    circles = {}
    for zone in {station.timezone for station in cube.stations}:
        local = times.dt.convert_time_zone(zone).dt
        angles = 2 * np.pi * np.stack([local.hour().to_numpy() / 24, local.weekday().to_numpy() / 7], axis=-1)
        circles[zone] = np.hstack([np.sin(angles), np.cos(angles)])
    return np.stack([circles[station.timezone] for station in cube.stations], dtype=np.float32)


def decompose_here(request: ModeRequest) -> Singles:
    from shared.decomposition.engine import decompose_windows  # models without modes need no numba

    return decompose_windows(request.windows(), request.spec, request.keep, threads=1)
