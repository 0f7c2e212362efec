"""Commands that talk to a running server."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from hazecast import terminal
from hazecast.commands.arguments import Inputs, Network, Weather
from hazecast.commands.flags import flags_for
from shared.modelling.options import TrainingOptions


def import_(
    files: Annotated[
        list[Path] | None, Argument(help="Canonical CSV, plain or .gz.", exists=True, dir_okay=False)
    ] = None,
    stations: Annotated[Path | None, Option(help="Stations to create or update first.", exists=True)] = None,
    weather: Weather = None,
    inputs_file: Inputs = None,
    network: Annotated[str | None, Option(help="Of those stations, that weather and those inputs.")] = None,
) -> None:
    """Send readings to the server. Running it again is harmless. Exits with 1 if any row was refused."""
    from hazecast.client import Client
    from shared.errors import InputError
    from shared.readings.covariates import read_inputs, read_weather
    from shared.readings.stations import read_stations
    from shared.readings.table import list_faults, read_readings

    if not (stations or weather or inputs_file) and (network or not files):
        raise InputError("--network needs --stations, --weather or --inputs-file" if files else "name a file")
    client, complete = Client.from_settings(), True
    if stations:
        listed = read_stations(stations)
        named = {
            network or station.network
            for station in listed
            if network or "network" in station.model_fields_set
        }
        if len(named) > 1 and (weather or inputs_file):
            raise InputError(
                f"{stations} has several networks; import each one's weather with --network alone"
            )
        client.put_stations(listed, network)
        network = min(named, default=None)
    batches = [(path, read_readings, "/v1/readings") for path in files or []]
    batches += [(weather, read_weather, "/v1/weather")] if weather else []
    batches += [(inputs_file, read_inputs, "/v1/inputs")] if inputs_file else []
    for path, read, route in batches:
        parsed = read(path)
        sound = parsed.accepted
        with terminal.progress_bar(path.name) as report:
            refused = client.post_rows(route, sound.drop("row", "line", "fault"), report, network=network)
        rejected = parsed.rejected + [
            row.model_copy(update={name: sound[name][row.row - 1] for name in ("row", "line")})
            for row in refused
        ]
        terminal.out.print(f"{path}: {len(sound) - len(refused):,} rows accepted, {len(rejected):,} rejected")
        if rejected:
            complete = False
            terminal.err.print(f"Rejected in {path}:{list_faults(sorted(rejected, key=lambda row: row.row))}")
    if not complete:
        raise Exit(1)


@flags_for("options", TrainingOptions)
def train(
    options: TrainingOptions,
    network: Network = None,
    warm_start: Annotated[
        bool, Option("--warm-start", help="Start from the live version's weights.")
    ] = False,
) -> None:
    """Submit a training job and watch it. Interrupting this leaves the job running."""
    from hazecast.client import Client

    client = Client.from_settings()
    with terminal.progress_bar(f"Training {options.model}") as report:
        job = client.train(
            options.model_dump(mode="json") | {"network": network, "warm_start": warm_start}, report
        )
    model, promotion = client.call("GET", f"/v1/models/{job['version']}"), job["promotion"]
    state = "live" if promotion["live"] else "stored but not live"
    terminal.out.print(f"Version {model['version']} ({model['name']}) is {state}: {promotion['reason']}.")
    terminal.print_table(
        ["lead, hours", *model["scores"]],
        [["validation MAE relative to persistence", *model["scores"].values()]],
    )


def forecast(
    station: str,
    standard: Annotated[str | None, Option(help="Default: the network's.")] = None,
    version: Annotated[int | None, Option(help="A model version. Default: the live one.")] = None,
) -> None:
    """Show a station's newest forecast."""
    from hazecast.client import Client

    terminal.print_forecast(Client.from_settings().forecast(station, standard=standard, version=version))
