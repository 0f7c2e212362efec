"""A backtest's model beside LightGBM, without each of its parts, and at places between stations."""

from pathlib import Path
from time import process_time

import numpy as np
import typer

from benchmarks import lightgbm_peer
from hazecast import terminal
from shared.modelling import metrics
from shared.modelling.backtest import ByBand, truth_and_persistence
from shared.modelling.forecast_file import read_forecasts
from shared.modelling.forecasting import MEDIAN, forecast
from shared.modelling.interpolation import MAX_DISTANCE_KM, NEAREST, interpolate
from shared.modelling.model import Model
from shared.modelling.recipes import HORIZON
from shared.packing import under
from shared.readings.cube import Cube
from shared.readings.files import load_covariates, load_cube
from shared.readings.geography import distances_km, positions_of
from shared.readings.trailing import Floats

ABLATED_STATION_ORIGINS = 1500


def from_the_others(cube: Cube, quantiles: Floats) -> Floats:
    """Each station's forecast as a place between the other stations."""
    distances = distances_km(positions_of(cube.stations), positions_of(cube.stations))
    estimates = np.full_like(quantiles, np.nan)
    for row, away in enumerate(distances):
        # A station listed twice is not its own neighbour.
        near = [other for other in np.argsort(away) if 0.1 < away[other] <= MAX_DISTANCE_KM][:NEAREST]
        for origin in range(len(quantiles) if near else 0):
            estimates[origin, row] = interpolate(quantiles[origin, near], away[near])
    return estimates


def only(model: Model, kinds: set[str]) -> Model:
    members = model.description.members
    kept = [
        place
        for place, member in enumerate(members)
        if not member.recipe.outside and _kind(model, place) in kinds
    ]
    arrays = {name: array for name, array in model.arrays.items() if not name.startswith("weights.")}
    for new, old in enumerate(kept):
        arrays |= {
            f"weights.{new}.{name}": array for name, array in under(f"weights.{old}.", model.arrays).items()
        }
    description = model.description.but(
        members=[members[place] for place in kept], sources=(), informed_share=None
    )
    return Model(description, model.assessment, arrays)


def _kind(model: Model, place: int) -> str:
    recipe = model.description.members[place].recipe
    return "trees" if recipe.learner == "xgboost" else "linear" if recipe.encoder == "none" else "networks"


def main(
    readings: Path,
    forecasts: Path,
    weather: Path | None = None,
    model_file: Path | None = None,
    peer: bool = True,
    threads: int = 1,
) -> None:
    """FORECASTS and --model-file come from `hazecast backtest`; stations.csv lies beside READINGS."""
    cube = load_cube(readings, readings.with_name("stations.csv")).with_covariates(
        load_covariates(weather, None)
    )
    origins, quantiles = read_forecasts(forecasts, cube)
    truth, last = truth_and_persistence(cube.select(cube.pollutants), origins, HORIZON)
    medians, rows = {"hazecast": quantiles[..., MEDIAN]}, dict[str, ByBand]()
    if peer:
        started = process_time()
        medians["LightGBM"] = lightgbm_peer.forecast(cube, origins, threads)
        terminal.out.print(f"LightGBM took {process_time() - started:.0f} CPU seconds.")
    for scope, observed in (("", truth), (", highest tenth", metrics.highest_tenth(truth))):
        rows |= {
            name + scope: metrics.relative_error(values, last, observed) for name, values in medians.items()
        }

    between = from_the_others(cube, quantiles)
    reachable = np.where(np.isnan(between[..., MEDIAN]), np.nan, truth)
    rows["from the other stations"] = metrics.relative_error(between[..., MEDIAN], last, reachable)
    rows["  its 80% interval covers"] = metrics.coverage(between[..., 1], between[..., -2], reachable)

    if model_file:
        model, some = (
            Model.from_bytes(model_file.read_bytes()),
            slice(None, None, -(-truth[..., 0, 0].size // ABLATED_STATION_ORIGINS)),
        )
        everything = {"networks", "trees", "linear"}
        for kinds in (everything, *({kind} for kind in sorted(everything)), everything - {"trees"}):
            ablated = (
                forecast(only(model, kinds), cube, origins[some]).quantiles[..., MEDIAN].astype(np.float64)
            )
            rows["sampled origins: " + ", ".join(sorted(kinds))] = metrics.relative_error(
                ablated, last[some], truth[some]
            )
    table = [
        [name, *row.values(), float(np.mean(np.array(list(row.values()), float)))]
        for name, row in rows.items()
    ]
    terminal.print_table(["MAE over that of persistence", *metrics.bands(HORIZON), "mean"], table)


if __name__ == "__main__":
    typer.run(main)
