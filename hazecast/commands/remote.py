"""Commands that talk to a running server."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from hazecast import terminal
from hazecast.commands.flags import flags_for
from shared.modelling.options import TrainingOptions


def import_(
    files: Annotated[list[Path], Argument(help="Canonical CSV, plain or .gz.", exists=True, dir_okay=False)],
    stations: Annotated[Path | None, Option(help="Stations to create or update first.", exists=True)] = None,
    network: Annotated[str | None, Option(help="Puts those stations in this network.")] = None,
) -> None:
    """Send readings to the server. Running it again is harmless. Exits with 1 if any row was refused."""
    from hazecast.client import Client
    from shared.errors import InputError
    from shared.readings.stations import read_stations
    from shared.readings.table import read_readings

    if network and not stations:
        raise InputError("--network applies to the stations of --stations")
    client, complete = Client.from_settings(), True
    if stations:
        client.put_stations(read_stations(stations), network)
    for path in files:
        parsed = read_readings(path)
        sound = parsed.accepted
        with terminal.progress_bar(path.name) as report:
            refused = client.post_readings(sound, report)
        rejected = parsed.rejected + [
            row.model_copy(update={name: sound[name][row.row - 1] for name in ("row", "line")})
            for row in refused
        ]
        terminal.out.print(f"{path}: {len(sound) - len(refused):,} rows accepted, {len(rejected):,} rejected")
        if rejected:
            complete = False
            terminal.err.print(
                f"Rejected in {path}:{terminal.list_faults(sorted(rejected, key=lambda row: row.row))}"
            )
    if not complete:
        raise Exit(1)


@flags_for("options", TrainingOptions)
def train(
    options: TrainingOptions,
    network: Annotated[str | None, Option(help="Default: the key's, else default.")] = None,
) -> None:
    """Submit a training job and watch it. Interrupting this leaves the job running."""
    from hazecast.client import Client

    client = Client.from_settings()
    with terminal.progress_bar(f"Training {options.model}") as report:
        version = client.train(options.model_dump(mode="json") | {"network": network}, report)
    model = client.call("GET", f"/v1/models/{version}")
    terminal.out.print(
        f"Version {version} ({model['description']['name']}) is {'live' if model['live'] else 'stored'}."
    )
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
