"""From a model and readings to forecasts. The service and the backtest both call `forecast`."""

from typing import NamedTuple

import numpy as np

from shared.aqi.catalogue import with_aqi
from shared.aqi.standard import LOOKBACK_HOURS
from shared.modelling.baseline import baseline_model
from shared.modelling.features import CONTEXT_HOURS, Decomposer, Examples, Features, Indices, decompose_here
from shared.modelling.model import QUANTILES, Description, Model
from shared.modelling.predictors import Blend, informed_leads
from shared.modelling.regions import regions
from shared.modelling.scaling import Scaler
from shared.modelling.weather_errors import WEATHER_ERRORS
from shared.modelling.workbench import chunks
from shared.readings.cube import Cube
from shared.readings.trailing import Floats, Singles, carried_forward

HISTORY_HOURS = CONTEXT_HOURS + LOOKBACK_HOURS
MEDIAN = list(QUANTILES).index("q50")


class Forecasts(NamedTuple):
    variables: tuple[str, ...]
    quantiles: Singles  # (origin, station, lead, variable, quantile); NaN for what a station does not measure
    weather_hours: (
        Indices | None
    )  # (origin, station): leads that used a weather forecast, if the model takes one


def forecast(
    model: Model, cube: Cube, origins: Indices, decomposer: Decomposer = decompose_here
) -> Forecasts:
    """Forecast from hours of the cube, each from the HISTORY_HOURS that end with it.

    A pollutant that the network has only begun to measure gets the baseline until the next training.
    """
    description, targets = model.description, model.description.targets
    first = max(int(origins.min()) + 1 - HISTORY_HOURS, 0)
    cube, origins = cube.between(first, int(origins.max()) + 1), origins - first
    if "aqi" in targets:
        cube = with_aqi(cube, description.standard)
    forecasts = _forecast(model, cube, origins, decomposer)
    if description.covers_network and (new := tuple(name for name in cube.pollutants if name not in targets)):
        extra = _forecast(baseline_model(new, description.horizon), cube, origins, decomposer)
        quantiles = np.concatenate([forecasts.quantiles, extra.quantiles], axis=3)
        return forecasts._replace(variables=(*targets, *new), quantiles=quantiles)
    return forecasts


def prepare(model: Model, cube: Cube) -> tuple[Cube, Features]:
    description, arrays = model.description, model.arrays
    cube = cube.select((*description.targets, *description.inputs))
    scaler = Scaler(arrays["rooted"], arrays["centre"], arrays["width"])
    trained_on = description.validation_from - description.data_from
    features = Features(
        cube, len(description.targets), scaler, description.recipe.style, description.stations, trained_on
    )
    if description.sources:
        features = features.with_sources(cube, description.sources, arrays["outside_scale"])
    return cube, features


def _forecast(model: Model, cube: Cube, origins: Indices, decomposer: Decomposer) -> Forecasts:
    if len(groups := regions(cube.stations)) == 1:
        return _forecast_region(model, cube, origins, decomposer)
    parts = [_forecast_region(model, cube.at_stations(rows), origins, decomposer) for rows in groups]
    order, hours = (
        np.argsort(np.concatenate(groups)),
        [part.weather_hours for part in parts if part.weather_hours is not None],
    )
    quantiles = np.concatenate([part.quantiles for part in parts], axis=1)[:, order]
    return Forecasts(
        parts[0].variables, quantiles, np.concatenate(hours, axis=1)[:, order] if hours else None
    )


def _forecast_region(model: Model, cube: Cube, origins: Indices, decomposer: Decomposer) -> Forecasts:
    description, arrays, recipe = model.description, model.arrays, model.description.recipe
    targets, horizon = len(description.targets), description.horizon
    cube, features = prepare(model, cube)
    examples = Examples.at(origins, len(cube.stations), joined=recipe.joins_stations)

    quantiles = np.empty((*examples.stations.shape, horizon, targets, len(QUANTILES)), np.float32)
    informed_hours, blend = np.empty(examples.stations.shape, np.int64), None
    for chunk in chunks(examples):
        some = examples.take(chunk)
        batch = features.batch(some, features.modes(some, recipe.decomposition, decomposer))
        blend = blend or Blend(description, arrays, adjacency_for(model, cube), batch)
        median, informed = blend(batch), informed_leads(batch, horizon)
        spread, informed_hours[chunk] = features.spread(some, horizon), informed.sum(axis=(2, 3))
        for place in range(len(QUANTILES)):
            offsets = arrays["offsets"][..., place]
            if description.sources:
                offsets = np.where(informed, arrays["informed_offsets"][..., place], offsets)
            quantiles[chunk, ..., place] = features.scaler.unscale(median + spread * offsets).round(2)
    quantiles = quantiles.reshape(len(origins), len(cube.stations), *quantiles.shape[2:])
    # A station that has fallen silent keeps the forecasts that it had in training.
    measured = ~np.isnan(carried_forward(cube.values[..., :targets], CONTEXT_HOURS)[:, origins])
    measured |= _by_station(arrays["measured"], description, cube)[:, None]
    quantiles = np.where(measured.transpose(1, 0, 2)[:, :, None, :, None], quantiles, np.nan)
    takes_weather = any(source.name in WEATHER_ERRORS for source in description.sources)
    return Forecasts(
        description.targets, quantiles, informed_hours.reshape(len(origins), -1) if takes_weather else None
    )


def _by_station(rows: Floats, description: Description, cube: Cube) -> Floats:
    """Rows for the stations trained on, as rows for the cube's; a new station's is zero."""
    places = {station: place for place, station in enumerate(description.stations)}
    padded = np.concatenate([rows, np.zeros((1, rows.shape[1]), rows.dtype)])
    return padded[[places.get(station.id, -1) for station in cube.stations]]


def adjacency_for(model: Model, cube: Cube) -> Floats:
    """A new station stands alone, so that adding one changes no edge that the model learned with."""
    adjacency: Floats = model.arrays["adjacency"]
    if not model.description.recipe.joins_stations:
        return adjacency
    return _by_station(_by_station(adjacency, model.description, cube).T, model.description, cube).T
