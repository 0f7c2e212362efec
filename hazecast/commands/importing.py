"""`hazecast import` and `hazecast openaq`."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

from typer import Argument, Exit, Option

from hazecast import terminal
from hazecast.commands import converting
from hazecast.commands.arguments import Inputs, Network, Weather
from hazecast.server import connect, first_forecast, put_stations
from hazecast_client import ApiError, Client
from hazecast_client.client import POLL_SECONDS
from shared.aqi.ids import StandardId
from shared.errors import HazecastError, InputError

if TYPE_CHECKING:
    from shared.layouts.options import FileOptions
    from shared.readings.table import Parsed


def import_(
    files: Annotated[
        list[Path] | None, Argument(help="Any supported export.", exists=True, dir_okay=False)
    ] = None,
    stations: Annotated[Path | None, Option(help="Stations to create or update first.", exists=True)] = None,
    weather: Weather = None,
    inputs_file: Inputs = None,
    network: Annotated[str | None, Option(help="Of new stations, that weather and those inputs.")] = None,
    timezone: converting.Timezone = None,
    station: converting.StationId = None,
    unit: converting.Units = None,
    date_order: converting.DateOrder = None,
    encoding: converting.Encoding = "utf-8",
    reference_celsius: converting.Reference = None,
    layout: converting.LayoutName = None,
    mapping: converting.Mapping = None,
    dry_run: converting.DryRun = False,
) -> None:
    """Send readings to the server. Running it again is harmless. Exits with 1 if any row was refused."""
    from shared.readings.covariates import read_inputs, read_weather
    from shared.readings.stations import read_stations

    if not (files or stations or weather or inputs_file):
        raise InputError("name a file")
    options = converting.file_options(
        mapping,
        timezone=timezone,
        station=station,
        unit=unit,
        date_order=date_order,
        encoding=encoding,
        reference_celsius=reference_celsius,
        layout=layout,
    )
    client, listed = connect(), read_stations(stations) if stations else []
    named = {network or each.network for each in listed if network or "network" in each.model_fields_set}
    if len(named) > 1 and (weather or inputs_file):
        raise InputError(f"{stations} has several networks; import each one's weather with --network alone")
    if not dry_run:
        put_stations(client, listed, network)
    network = min(named, default=network)
    complete = [
        _import_readings(client, path, options, network, {each.id for each in listed}, dry_run=dry_run)
        for path in files or []
    ]
    for path, read, route in (
        (weather, read_weather, "/v1/weather"),
        (inputs_file, read_inputs, "/v1/inputs"),
    ):
        if path:
            complete.append(_import_covariates(client, path, read(path), route, network, dry_run=dry_run))
    if not all(complete):
        raise Exit(1)


def _import_readings(
    client: Client,
    path: Path,
    options: FileOptions,
    network: str | None,
    listed: set[str],
    *,
    dry_run: bool,
) -> bool:
    from shared.layouts.summary import Survey, survey
    from shared.readings.table import RAW_SCHEMA, Parsed
    from shared.tables.containers import naming

    with naming(path), path.open("rb") as file:
        summary = survey(file, options).model_dump(mode="json")
        query = {"network": network, "dry_run": dry_run}
        adoption = client.call("POST", "/v1/imports/stations", params=query, json=summary["stations"])
        adoption["unknown"] = [name for name in adoption["unknown"] if name not in listed]
        terminal.print_summary(path, summary | adoption, with_rejections=dry_run)
        if dry_run:
            return True
        second, size = Survey(options, adoption["reference_celsius"]), path.stat().st_size
        with terminal.progress_bar(path.name) as report:

            def store(parsed: Parsed) -> Parsed:
                rows = parsed.table.select(name for name in RAW_SCHEMA if name in parsed.table.columns)
                faults = client.post_rows("/v1/readings", rows)
                report(file.tell() / size)
                return Parsed(parsed.table.with_columns(faults))

            accepted = second.send(file, store)
            report(1)
    return _report(path, accepted, second.rejected, second.rejected_rows)


def _import_covariates(
    client: Client, path: Path, parsed: Parsed, route: str, network: str | None, *, dry_run: bool
) -> bool:
    sound, rejected = parsed.accepted, parsed.rejected
    if not dry_run:
        sent = type(parsed)(
            sound.with_columns(client.post_rows(route, sound.drop("row", "line", "fault"), network=network))
        )
        sound, rejected = sent.accepted, sorted(rejected + sent.rejected, key=lambda row: row.row)
    return _report(path, len(sound), rejected, len(rejected), "would be sent" if dry_run else "accepted")


def _report(
    path: Path, accepted: int, rejected: Sequence[object], count: int, fate: str = "accepted"
) -> bool:
    from shared.readings.table import list_faults

    terminal.out.print(f"{path}: {accepted:,} rows {fate}, {count:,} rejected")
    if rejected:
        terminal.err.print(f"Rejected in {path}:{list_faults(rejected, count)}")
    return not rejected


def openaq(
    near: Annotated[str, Option(metavar="LAT,LON", help="The city's centre, such as 52.52,13.40.")],
    radius_km: Annotated[float | None, Option(help="Default and most: 25.")] = None,
    days: Annotated[int | None, Option(help="Of history. Default: 180.")] = None,
    low_cost: Annotated[
        bool, Option("--low-cost", help="Take low-cost sensors beside reference monitors.")
    ] = False,
    network: Network = None,
    standard: Annotated[StandardId | None, Option(help="Set the network's index.")] = None,
    budget: Annotated[str | None, Option(help="Of training; `quick` takes seconds.")] = None,
) -> None:
    """Follow a city's stations at OpenAQ, train on their history, and show a forecast."""
    try:
        latitude, longitude = map(float, near.split(","))
    except ValueError:
        raise InputError("--near: write the latitude and longitude in degrees, such as 52.52,13.40") from None
    area = {
        "latitude": latitude,
        "longitude": longitude,
        "radius_km": radius_km,
        "days": days,
        "low_cost": low_cost,
    }
    client, query = connect(), {"network": network}
    state = client.call(
        "PUT",
        "/v1/openaq",
        params=query,
        json={name: value for name, value in area.items() if value is not None},
    )
    if standard:
        client.call("PUT", f"/v1/networks/{quote(state['network'])}", json={"standard": standard})
    with terminal.progress_bar("Fetching history") as report:
        while state["backfilled"] < 1:
            time.sleep(POLL_SECONDS)
            state = client.call("GET", "/v1/openaq", params=query)
            if state["error"] and not state["stations"]:
                raise HazecastError(state["error"])
            report(state["backfilled"])
    terminal.out.print(
        f"Following {state['stations']} stations. Credit OpenAQ and: {', '.join(state['credits'])}"
    )
    version = None
    try:
        with terminal.progress_bar("Training") as report:
            job = client.train(query | ({"budget": budget} if budget else {}), report)
        version = job["version"] if job["promotion"]["live"] else None
    except ApiError as error:
        terminal.err.print(f"No model yet, so the baseline serves: {error}")
    terminal.print_forecast(first_forecast(client, state["network"], version))
