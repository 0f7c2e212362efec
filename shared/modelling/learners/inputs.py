"""From a batch to what learners read. It needs only numpy, so an exported model runs this same code."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shared.modelling.context import (
    FOUR_WEEKS,
    NEARBY,
    OBSERVED,
    REGION,
    SLOW,
    THREE_DAYS,
    USUAL,
    VALUE,
    VOLATILITY,
)
from shared.modelling.features import Batch, Indices
from shared.modelling.recipes import STEPS, Recipe
from shared.modelling.weather_errors import WEATHER_ERRORS
from shared.readings.cube import WIND_PARTS
from shared.readings.trailing import Singles

# Departures enter a forecast through the anchors, which have no bound. What sets their weights is
# clipped, so that levels far beyond the training range neither break a forecast nor flatten it.
LARGEST_INPUT = 5
LAGS = [-1, -2, -3, -4, -7, -13, -24]


class Inputs(NamedTuple):
    """Every array starts with the axes (example, node). Those that a recipe has no use for are empty."""

    sequence: Singles  # (step, input); on a graph of variables the nodes are the variables
    identity: Indices
    present: NDArray[np.bool_]
    slower: Singles  # (variable, feature): the last day, the last three, their restlessness, the slow mean
    overview: Singles  # (feature,)
    own: Singles  # (target, feature)
    anchors: Singles  # (target, anchor): differences between recent levels, which a forecast blends
    cycles: Singles  # (kind, hour of the day from the first lead's, target): the same, by hour
    prior: Singles  # (lead, target): the forecast with nothing learned
    ahead: Singles  # (lead, feature): the coming calendar, weather and declared inputs


def prior_of(batch: Batch, horizon: int) -> Singles:
    """The last value fading into the day's mean, the slow mean and the daily cycle."""
    series = batch.steps[..., : batch.targets, VALUE]
    if not batch.summary.size:
        return np.repeat(series[:, :, -1:], horizon, axis=2)
    lead = np.arange(horizon)
    fading, settling = (np.exp(-(lead[:, None] + 1) / hours, dtype=np.float32) for hours in (12, 24))
    level, cycle = series.mean(axis=2, keepdims=True), 0.8 * batch.cycles[..., USUAL]
    slow = batch.summary[:, :, None, : batch.targets, SLOW]
    departure = series[:, :, -1:] - level - cycle[:, :, -1:]
    return np.asarray(
        level + fading * departure + 0.7 * (1 - settling) * (slow - level) + cycle[:, :, lead % STEPS]
    )


def inputs_of(recipe: Recipe, batch: Batch, horizon: int, component: int | None = None) -> Inputs:
    """For a network that predicts the targets, or one of their components."""
    steps, modes, targets = batch.steps.copy(), batch.modes, batch.targets
    nothing = np.zeros((*batch.present.shape, 0), np.float32)
    inputs = Inputs(nothing, batch.identity, batch.present, *[nothing] * 7)
    if recipe.style.features == "context":
        steps[..., VALUE] -= batch.summary[:, :, None, :, SLOW]
        inputs = _in_context(inputs, recipe, batch, steps, horizon, component)
        modes = modes - modes.mean(axis=2, keepdims=True)
    if component is not None:
        steps[..., :targets, VALUE], modes = modes[..., component], modes[..., :0]
    if recipe.style.features == "context":
        steps[..., OBSERVED] -= 1
        steps[..., NEARBY] -= steps[..., VALUE]
        steps = np.concatenate([steps, _changes(steps[..., VALUE])[..., None]], axis=-1)
    calendar = batch.calendar[:, :, :STEPS, :4]
    if recipe.mixing and recipe.graph == "variables":
        variables = steps.shape[3]
        modes = np.pad(modes, [(0, 0)] * 3 + [(0, variables - targets), (0, 0)])
        sequence = np.concatenate([steps, modes, calendar[..., None, :].repeat(variables, 3)], -1)[
            :, 0
        ].swapaxes(1, 2)
    else:
        # Neighbours' weather says little that a station's own does not.
        others = (
            steps[..., targets:, :][..., [VALUE, -1]]
            if recipe.style.features == "context"
            else steps[..., targets:, :]
        )
        known = _outside(recipe, batch)[:, :, :STEPS]
        sequence = _joined(3, steps[..., :targets, :], others, modes, calendar, np.nan_to_num(known))
    return inputs._replace(sequence=_clipped(sequence) if recipe.style.features == "context" else sequence)


def _in_context(
    inputs: Inputs, recipe: Recipe, batch: Batch, steps: Singles, horizon: int, component: int | None
) -> Inputs:
    targets, summary = batch.targets, batch.summary
    series, nearby, region = (steps[..., :targets, channel] for channel in (VALUE, NEARBY, REGION))
    level, usual, nearby = series.mean(axis=2), batch.cycles[..., USUAL], nearby - series
    predicted = series if component is None else batch.modes[..., component]
    own_level = predicted.mean(axis=2)
    anchors = [
        predicted[:, :, -1] - own_level,
        predicted[:, :, -1] - predicted[:, :, -2],
        predicted[:, :, -6:].mean(axis=2) - own_level,
        level,
        summary[:, :, :targets, THREE_DAYS] - level,
        summary[:, :, :targets, FOUR_WEEKS],
        usual[:, :, -1],
        nearby[:, :, -1],
        nearby[:, :, -6:].mean(axis=2),
        region[:, :, -1] - series[:, :, -1],
        region[:, :, -1] - region[:, :, -2],
        region.mean(axis=2) - level,
        np.full_like(level, 1),
        summary[:, :, :targets, SLOW].clip(-2, 2),
    ]
    yesterday = series - level[:, :, None] - usual
    cycles = np.concatenate([np.moveaxis(batch.cycles, -1, 2), yesterday[:, :, None]], axis=2)

    gradients, now = batch.gradients[:, :, -1], batch.calendar[:, :, STEPS - 1]
    # How much dirtier the air is where the wind comes from.
    upwind = (gradients.reshape(*gradients.shape[:-1], -1, 2) * batch.wind[:, :, None, None]).sum(axis=-1)
    histories = [series[:, :, LAGS], _changes(series)[:, :, -3:], nearby[:, :, -2:], region[:, :, LAGS]]
    histories += [
        _changes(region)[:, :, -2:],
        2 * (usual[:, :, :3] - usual[:, :, -1:]),
        steps[:, :, -1:, :targets, OBSERVED] - 1,
    ]
    slower = np.stack(
        [
            steps[..., VALUE].mean(axis=2),
            summary[..., THREE_DAYS],
            2 * summary[..., VOLATILITY],
            summary[..., SLOW],
        ],
        -1,
    )
    own = [np.concatenate(histories, axis=2).swapaxes(2, 3), gradients, gradients - batch.gradients[:, :, 0]]
    own += [upwind, usual[:, :, -1, :, None], now[:, :, None, [0, 2]].repeat(targets, axis=2)]
    latest = [
        steps[:, :, -1, :, VALUE],
        _changes(steps[..., VALUE])[:, :, -1],
        nearby[:, :, -1],
        _changes(region)[:, :, -1],
    ]
    lead = np.arange(1, horizon + 1, dtype=np.float32)[:, None]
    return inputs._replace(
        slower=_clipped(slower),
        overview=_clipped(_joined(2, gradients, upwind, *latest, now)),
        own=_clipped(np.concatenate(own, axis=-1)),
        anchors=np.stack(anchors, axis=-1),
        cycles=cycles,
        prior=prior_of(batch, horizon)
        if component is None
        else own_level[:, :, None] + np.exp(-lead / 12) * anchors[0][:, :, None],
        ahead=_ahead(recipe, batch) if recipe.outside else inputs.ahead,
    )


def _outside(recipe: Recipe, batch: Batch) -> Singles:
    return batch.outside[..., [batch.sources.index(name) for name in recipe.outside]]


def _ahead(recipe: Recipe, batch: Batch) -> Singles:
    values = _outside(recipe, batch)
    ahead, lately = values[:, :, STEPS:], np.nan_to_num(values[:, :, :STEPS]).mean(axis=2, keepdims=True)
    wind = [place for place, name in enumerate(recipe.outside) if name in WIND_PARTS]
    gappy = [place for place, name in enumerate(recipe.outside) if name not in WEATHER_ERRORS]
    features = [ahead, 2 * (ahead - lately), 2 * (ahead - values[:, :, :-STEPS]), np.isnan(ahead[..., gappy])]
    features += [np.linalg.norm(ahead[..., wind], axis=-1, keepdims=True), batch.calendar[:, :, STEPS:]]
    return _clipped(np.nan_to_num(np.concatenate(features, axis=-1, dtype=np.float32), copy=False))


def _changes(series: Singles) -> Singles:
    return 2 * np.diff(series, axis=2, prepend=series[:, :, :1])


def _joined(axes: int, *arrays: Singles) -> Singles:
    """Side by side, each flattened after its first `axes`."""
    return np.concatenate([array.reshape(*array.shape[:axes], -1) for array in arrays], axis=-1)


def _clipped(values: Singles) -> Singles:
    return values.clip(-LARGEST_INPUT, LARGEST_INPUT)
