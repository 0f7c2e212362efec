"""`hazecast backtest`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hazecast import terminal
from hazecast.commands.arguments import (
    DEFAULT_WORKERS,
    Inputs,
    Readings,
    Standard,
    Weather,
    Workers,
    parsed_time,
    require_writable,
)
from hazecast.commands.flags import flags_for
from shared.aqi.ids import DEFAULT_STANDARD
from shared.errors import InputError
from shared.modelling.options import TrainingOptions
from shared.modelling.recipes import HORIZON


@flags_for("options", TrainingOptions)
def backtest(
    readings: Readings,
    stations: Annotated[Path, Option(exists=True, dir_okay=False, help="The stations' CSV.")],
    test_from: Annotated[
        str, Option(metavar="TIME", help="The first origin. Training sees only earlier hours.")
    ],
    every: Annotated[int, Option(min=1, metavar="HOURS", help="From one origin to the next.")],
    out: Annotated[Path, Option(help="The forecast file to write, as Parquet.")],
    options: TrainingOptions,
    horizon: Annotated[int, Option(min=1, max=HORIZON, help="Hours ahead.")] = HORIZON,
    weather: Weather = None,
    inputs_file: Inputs = None,
    save_model: Annotated[Path | None, Option(help="Also write the model, for `hazecast export`.")] = None,
    standard: Standard = DEFAULT_STANDARD,
    workers: Workers = DEFAULT_WORKERS,
) -> None:
    """Train on the past, forecast from every origin, and score the forecasts beside persistence."""
    from shared.aqi.catalogue import STANDARDS, edition_at, with_aqi
    from shared.modelling import backtest as scoring
    from shared.modelling.dataset import build_dataset
    from shared.modelling.day_scores import brier_scores
    from shared.modelling.forecast_file import forecast_table
    from shared.modelling.forecasting import forecast
    from shared.modelling.local import train
    from shared.modelling.regions import require_one_region
    from shared.readings.files import load_covariates, load_cube

    require_writable(out, save_model)
    start = parsed_time("--test-from", test_from)
    cube = load_cube(readings, stations).with_covariates(load_covariates(weather, inputs_file))
    if (weather or inputs_file) and options.model != "auto":
        terminal.err.print(
            f"{options.model} reads neither weather forecasts nor further inputs; only auto does."
        )
    if options.joins_stations:
        require_one_region(len(cube.stations), options.model)
    origins = scoring.origins_from(cube, start, every, horizon)
    dataset = build_dataset(
        cube.between(0, origins[0]), standard, options.targets, options.wanted_inputs, cube.covariates
    )
    if (weather or inputs_file) and options.model == "auto" and not dataset.sources:
        raise InputError(
            "there is nothing to learn the weather or the inputs from before --test-from: weather must have "
            "been "
            "measured, or be in the file, for half of the training hours, and an input for seven days"
        )
    with terminal.progress_bar(f"Training {options.model}") as report:
        model, history = train(dataset, options, horizon, workers, report)
    if save_model:
        save_model.write_bytes(model.to_bytes())
    forecasts = forecast(model, cube, origins)
    forecast_table(cube, origins, forecasts).write_parquet(out)

    description = model.description
    form = f", {description.recipe.form}" if description.recipe.decomposition else ""
    covered = 0 if forecasts.weather_hours is None else forecasts.weather_hours.mean() / horizon
    terminal.out.print(
        f"{description.name}{form}; trials: {len(history)}; other inputs: "
        f"{', '.join(description.inputs) or 'none'}\n"
        f"From outside: {', '.join(source.name for source in description.sources) or 'nothing'}; "
        f"{covered:.0%} of the hours used a weather forecast\n"
        f"{len(origins)} origins at {len(cube.stations)} stations, written to {out}"
    )
    scores = scoring.score(with_aqi(cube, standard) if "aqi" in dataset.targets else cube, origins, forecasts)
    leads = next(iter(scores.values()))
    terminal.print_table(["lead, hours", *leads], [[name, *row.values()] for name, row in scores.items()])
    if description.covers_network and horizon == HORIZON:
        briers = brier_scores(cube, origins, forecasts, model, STANDARDS[edition_at(standard, start)])
        terminal.print_table(["Brier score", "day", "days", "model", "persistence", "base rate"], briers)
