"""The papers' methods on files, with no server."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from hazecast import terminal
from hazecast.commands.arguments import (
    DEFAULT_WORKERS,
    Readings,
    Standard,
    Workers,
    parsed_time,
    require_writable,
)
from hazecast.commands.flags import flags_for
from shared.aqi.ids import DEFAULT_STANDARD
from shared.decomposition.spec import DEFAULT_MAX_GAP_HOURS, DecompositionSpec
from shared.errors import InputError
from shared.modelling.budgets import BudgetName
from shared.readings.variables import Series


@flags_for("spec", DecompositionSpec)
def decompose(
    readings: Readings,
    spec: DecompositionSpec,
    variable: Annotated[Series, Option(help="What to decompose.")] = "pm25",
    station: Annotated[str | None, Option(help="Needed if the file has several.")] = None,
    stations: Annotated[
        Path | None, Option(exists=True, help="Gives the interval of readings shorter than an hour.")
    ] = None,
    start: Annotated[str | None, Option("--from", metavar="TIME", help="Inclusive.")] = None,
    end: Annotated[str | None, Option("--to", metavar="TIME", help="Exclusive.")] = None,
    max_gap_hours: Annotated[
        int, Option(min=0, help="Gaps up to this are interpolated.")
    ] = DEFAULT_MAX_GAP_HOURS,
    standard: Standard = DEFAULT_STANDARD,
    out: Annotated[Path | None, Option(help="The CSV to write. Default: standard output.")] = None,
    plot: Annotated[Path | None, Option(help="A .png, .svg or .pdf of the modes and their spectra.")] = None,
) -> None:
    """Split one station's hourly series into modes."""
    import polars as pl

    from shared.aqi.catalogue import with_aqi
    from shared.decomposition import engine
    from shared.decomposition.series import bridged_series, centre_periods, require_affordable
    from shared.readings.files import load_cube
    from shared.readings.hourly import HOUR
    from shared.readings.table import TIME_FORMAT

    require_writable(out, plot)
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError("--plot: the name must end in .png, .svg or .pdf")
    cube = load_cube(readings, stations, station)
    if len(cube.stations) > 1:
        raise InputError(f"choose one with --station: {', '.join(each.id for each in cube.stations[:20])}")
    cube = with_aqi(cube, standard).during(
        parsed_time("--from", start) if start else None, parsed_time("--to", end) if end else None
    )
    series = bridged_series(cube, variable, max_gap_hours)
    require_affordable(len(series.values), spec)
    components = engine.decompose(series.values, spec)

    names = [*(f"mode_{k}" for k in range(1, spec.components)), "residual"]
    times = pl.datetime_range(series.start, series.start + (len(series.values) - 1) * HOUR, "1h", eager=True)
    table = pl.DataFrame(
        {"time": times, variable: series.values, **dict(zip(names, components, strict=True))}
    )
    table = table.with_columns(filled=pl.int_range(pl.len()).is_in(series.filled))
    table.write_csv(out or sys.stdout, datetime_format=TIME_FORMAT)
    periods = ", ".join(
        "-" if period is None else f"{period:.1f}" for period in centre_periods(components[:-1])
    )
    terminal.err.print(
        f"{len(table):,} hours, {len(series.filled):,} interpolated; centre periods in hours: {periods}"
    )
    if plot:
        from hazecast.plots import modes_figure

        modes_figure(
            series.start, components, f"{spec.method.upper()} of {variable} at {cube.stations[0].id}"
        ).savefig(plot)


def reproduce(
    paper: Literal["nanning", "anhui"],
    readings: Readings,
    stations: Annotated[
        Path | None, Option(exists=True, help="Default: stations.csv beside the readings, if there is one.")
    ] = None,
    station: Annotated[
        str | None, Option(help="Only this one. For nanning the default is the fullest.")
    ] = None,
    budget: Annotated[
        BudgetName, Option(help="`paper` is the full one, and takes days on two cores.")
    ] = "default",
    out: Annotated[Path | None, Option(help="The HTML report to write. Default: PAPER.html.")] = None,
    workers: Workers = DEFAULT_WORKERS,
) -> None:
    """Run a paper's experiments on your readings, with and without their look at the future."""
    from hazecast.reproduce import anhui_report, nanning_report
    from shared.readings.files import load_cube

    out = out or Path(f"{paper}.html")
    require_writable(out)
    if stations is None and (beside := readings.with_name("stations.csv")).exists():
        stations = beside
    cube = load_cube(readings, stations, station)
    with terminal.progress_bar(f"Reproducing the {paper.title()} paper") as report:
        if paper == "nanning":
            page = nanning_report.reproduce(cube, budget, workers, report)
        else:
            page = anhui_report.reproduce(cube, budget, workers, report, located=stations is not None)
    out.write_text(page, encoding="utf-8")
    terminal.out.print(f"Wrote {out}")
