"""Commands that talk to a running server."""

from typing import Annotated

from typer import Option

from hazecast import terminal
from hazecast.commands.arguments import Network
from hazecast.commands.flags import flags_for
from shared.modelling.options import TrainingOptions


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
