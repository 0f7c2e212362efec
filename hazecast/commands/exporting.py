"""`hazecast export`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hazecast import terminal
from hazecast.commands.arguments import Network
from hazecast.server import connect
from shared.errors import InputError, NotFoundError, UnavailableError


def export(
    folder: Annotated[Path, Argument(help="The bundle to write. It must not exist yet.")],
    network: Network = None,
    version: Annotated[int | None, Option(help="Default: the live one.")] = None,
    model_file: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="From `backtest --save-model`, in place of the server."),
    ] = None,
    stations: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Needed with --model-file.")
    ] = None,
) -> None:
    """Write a model as an ONNX bundle that forecasts without torch or a database."""
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise UnavailableError("exporting needs ONNX: install hazecast with its `edge` extra")
    if folder.exists():
        raise InputError(f"{folder} exists; name a new folder")
    if bool(model_file) != bool(stations):
        raise InputError("--model-file and --stations go together")

    from hazecast.export.bundle import write_bundle
    from shared.modelling.model import Model
    from shared.readings.stations import Station, read_stations

    if model_file and stations:
        packed, places = model_file.read_bytes(), read_stations(stations)
    else:
        client = connect()
        if version is None:
            live = [each["version"] for each in client.items("/v1/models", network=network) if each["live"]]
            if len(live) != 1:
                raise NotFoundError(f"found {len(live)} live models; name one with --network or --version")
            version = live[0]
        network = client.call("GET", f"/v1/models/{version}")["network"]
        packed = client.send("GET", f"/v1/models/{version}/file").content
        places = [Station(**each) for each in client.items("/v1/stations", network=network)]
    write_bundle(folder, Model.from_bytes(packed), places)
    terminal.out.print(
        f"Wrote {folder}. On the device:\n\n  pip install -r {folder}/requirements.txt\n  python {folder} "
        "readings.csv"
    )
