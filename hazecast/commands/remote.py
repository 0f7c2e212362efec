"""Commands that talk to a running server."""

from typing import Annotated, Any
from urllib.parse import quote

from typer import Option

from hazecast import terminal
from hazecast.commands.arguments import Network
from hazecast.commands.flags import flags_for
from hazecast.server import call, connect, first_forecast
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
    request = options.model_dump(mode="json") | {"network": network, "warm_start": warm_start}
    job = show_training(call("POST", "/v1/training-jobs", json=request)["id"])
    if job["promotion"]["live"]:
        # So that the next command gets this model's forecast.
        first_forecast(connect(), job["network"], job["version"])


def show_training(job_id: int) -> Any:
    client = connect()
    with terminal.progress_bar(f"Training job {job_id}") as report:
        job = client.wait_for(job_id, report)
    model, promotion = client.call("GET", f"/v1/models/{job['version']}"), job["promotion"]
    state = "live" if promotion["live"] else "stored but not live"
    terminal.out.print(f"Version {model['version']} ({model['name']}) is {state}: {promotion['reason']}.")
    terminal.print_table(
        ["lead, hours", *model["scores"]],
        [["validation MAE relative to persistence", *model["scores"].values()]],
    )
    return job


def forecast(
    station: str,
    standard: Annotated[str | None, Option(help="Default: the network's.")] = None,
    version: Annotated[int | None, Option(help="A model version. Default: the live one.")] = None,
) -> None:
    """Show a station's newest forecast."""
    query = {"standard": standard, "version": version}
    terminal.print_forecast(call("GET", f"/v1/forecasts/{quote(station, safe='')}", params=query))
