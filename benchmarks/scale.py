"""A synthetic country: import a year, train, issue an hour's forecasts, and time the routes."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl
import psycopg
import typer

from benchmarks.harness import Bench, peak_memory, platform, timed, wait_until
from hazecast import terminal
from shared.readings.hourly import HOUR, hour_of
from shared.readings.synthetic import synthetic_city
from shared.readings.table import to_csv

CITY_STATIONS = 8
STATION = "city0-1"
READS = (
    f"forecasts/{STATION}",
    f"forecasts/{STATION}/days",
    "forecasts?limit=2500",
    "forecast-indices",
    "current",
    "station-status",
    "verification",
    f"readings?station={STATION}&limit=10000",
    f"aqi?station={STATION}&limit=10000",
    f"series?station={STATION}",
    f"analyses?station={STATION}",
    "analyses",
)


def write_country(folder: Path, stations: int, days: int) -> pl.DataFrame:
    """Returns the newest hour, which the file lacks."""
    end, random, places, newest = hour_of(datetime.now(UTC), 0), np.random.default_rng(0), [], []
    with (folder / "readings.csv").open("w") as file:
        for city in range(stations // CITY_STATIONS):
            sites, readings = synthetic_city(
                end, days=days, stations=CITY_STATIONS, seed=city, network=f"city{city}"
            )
            north, east = random.uniform(22, 42), random.uniform(100, 122)
            places += [
                (site.id, site.name, site.latitude + north, site.longitude + east, "UTC") for site in sites
            ]
            file.write(to_csv(readings.filter(pl.col("time") < end - HOUR), header=not city))
            newest.append(readings.filter(time=end - HOUR))
    pl.DataFrame(places, ["station", "name", "latitude", "longitude", "timezone"], orient="row").write_csv(
        folder / "stations.csv"
    )
    return pl.concat(newest)


def measure(bench: Bench, stations: int, days: int) -> dict[str, float]:
    newest, figures = write_country(bench.folder, stations, days), {}
    database = psycopg.connect(bench.database_url, autocommit=True)

    def settle() -> None:
        wait_until(lambda: not database.execute("SELECT FROM outbox WHERE due_at < now() + '11 s'").rowcount)

    def issue() -> None:
        bench.client.post_readings(newest)
        counted = "SELECT count(*) FROM forecasts WHERE live AND origin = %s"
        wait_until(lambda: database.execute(counted, [newest["time"][0]]).fetchall() == [(stations,)])

    steps: dict[str, Callable[[], None]] = {
        "import": partial(
            bench.command,
            "import",
            bench.folder / "readings.csv",
            "--stations",
            bench.folder / "stations.csv",
        ),
        "train": partial(bench.command, "train"),
        "issue an hour": issue,
    }
    for name, step in steps.items():
        with peak_memory() as gigabytes:
            figures[f"{name}, s"] = timed(step)
            settle()
        figures[f"{name}, peak GB"] = max(gigabytes)
        terminal.err.print(f"{stations} stations: {figures}")
    sizes = (
        "SELECT pg_total_relation_size('readings') / 1e9, avg(pg_column_size(packed)) / 1e3 FROM forecasts"
    )
    figures["readings on disk, GB"], figures["a stored forecast, kB"] = map(
        float, database.execute(sizes).fetchall()[0]
    )
    figures["version served"] = bench.client.call("GET", f"/v1/forecasts/{STATION}?lead=1")["model"][
        "version"
    ]
    for path in READS:
        figures[f"GET {path.partition('&')[0]}, s"] = timed(
            lambda path: bench.client.http.get(f"/v1/{path}").raise_for_status(), path
        )
    rule = {"variable": "pm25", "threshold": 35, "average": "day", "probability": 0.4}
    figures["replay a rule, s"] = timed(
        lambda: bench.client.call("POST", "/v1/alert-rules/replay", json=rule)
    )
    figures["evaluate that rule, s"] = timed(partial(bench.client.create_rule, **rule)) + timed(settle)
    figures["backup, s"] = timed(
        bench.command, "backup", bench.folder / "backup.zip", "--data-dir", bench.folder / "data"
    )
    return figures


def main(sizes: Annotated[list[int], typer.Argument(help="Counts of stations.")], days: int = 365) -> None:
    results = []
    for stations in sizes:
        with platform() as bench:
            results.append(measure(bench, stations, days))
    terminal.print_table(
        ["stations", *map(str, sizes)], [[name, *(each[name] for each in results)] for name in results[0]]
    )


if __name__ == "__main__":
    typer.run(main)
