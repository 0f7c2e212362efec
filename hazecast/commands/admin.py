"""`hazecast keys`, `stations`, `devices`, `jobs` and `models`."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated, Any, Literal

from typer import Option, Typer

from hazecast import terminal
from hazecast.commands.arguments import Network
from hazecast.commands.remote import show_training
from hazecast.server import call, connect

keys = Typer(help="API keys.", no_args_is_help=True)
stations = Typer(help="Stations and their health.", no_args_is_help=True)
devices = Typer(help="Sensors that push their own payloads.", no_args_is_help=True)
jobs = Typer(help="Training jobs; `hazecast train` submits one.", no_args_is_help=True)
models = Typer(help="Model versions.", no_args_is_help=True)

Only = Annotated[str | None, Option(help="Only this network's.")]
Newest = Annotated[int, Option(min=1, help="How many of the newest.")]


def print_list(path: str, columns: Sequence[str], count: int | None = None, **query: Any) -> None:
    items = islice(connect().items(path, **query), count)
    terminal.print_table(columns, ([item[name] for name in columns] for item in items))


@keys.command("list")
def list_keys() -> None:
    """Every key, without the key itself."""
    print_list("/v1/keys", ["id", "name", "role", "network", "created_at", "revoked_at"])


@keys.command("create")
def create_key(
    name: str,
    role: Literal["admin", "ingest", "read"] = "read",
    network: Annotated[str | None, Option(help="Limit it to this network.")] = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    terminal.out.print(call("POST", "/v1/keys", json={"name": name, "role": role, "network": network})["key"])


@keys.command()
def revoke(key_id: int) -> None:
    """Stop a key from working."""
    call("DELETE", f"/v1/keys/{key_id}")
    terminal.out.print(f"Key {key_id} is revoked.")


@stations.command("list")
def list_stations(network: Only = None) -> None:
    """Where each station is."""
    print_list(
        "/v1/stations", ["id", "name", "network", "latitude", "longitude", "timezone"], network=network
    )


@stations.command()
def put(
    station: str,
    name: Annotated[str, Option()],
    latitude: Annotated[float, Option(min=-90, max=90)],
    longitude: Annotated[float, Option(min=-180, max=180)],
    timezone: Annotated[str, Option(help="Such as Asia/Shanghai.")],
    network: Network = None,
) -> None:
    """Create or change a station."""
    details = {"name": name, "latitude": latitude, "longitude": longitude, "timezone": timezone}
    stored = connect().put_station(station, **details | ({"network": network} if network else {}))
    terminal.out.print(f"Station {stored['id']} is in network {stored['network']}.")


@stations.command()
def status(network: Network = None) -> None:
    """Which stations are silent or faulty."""
    print_list("/v1/station-status", ["station", "state", "last_seen", "suspected_faults"], network=network)


@devices.command("list")
def list_devices() -> None:
    """Every device, without its token."""
    print_list("/v1/devices", ["id", "station", "kind", "created_at"])


@devices.command("add")
def add_device(station: str, kind: Literal["sensor-community", "purpleair", "airgradient"]) -> None:
    """Print the path that the device posts to. It cannot be shown again."""
    terminal.out.print(call("POST", "/v1/devices", json={"station": station, "kind": kind})["path"])


@devices.command("remove")
def remove_device(device_id: int) -> None:
    """Stop its token from working. Its readings stay."""
    call("DELETE", f"/v1/devices/{device_id}")
    terminal.out.print(f"Device {device_id} is removed.")


@jobs.command("list")
def list_jobs(count: Newest = 20) -> None:
    """Newest first."""
    print_list(
        "/v1/training-jobs", ["id", "network", "state", "progress", "trigger", "version", "error"], count
    )


@jobs.command()
def watch(job_id: int) -> None:
    """Show a job's progress until it ends."""
    show_training(job_id)


@jobs.command()
def cancel(job_id: int) -> None:
    """Stop a job that is queued or running."""
    call("POST", f"/v1/training-jobs/{job_id}/cancel")
    terminal.out.print(f"Job {job_id} is cancelled.")


@models.command("list")
def list_models(network: Only = None, count: Newest = 20) -> None:
    """With their validation MAE over that of persistence, by band of leads."""
    print_list(
        "/v1/models", ["version", "network", "name", "live", "pinned", "scores"], count, network=network
    )


@models.command()
def promote(
    version: int, pin: Annotated[bool, Option("--pin", help="Also stop retraining.")] = False
) -> None:
    """Make a version live."""
    _say_live(call("POST", f"/v1/models/{version}/promote", json={"pin": pin}))


@models.command()
def rollback(network: Network = None) -> None:
    """Go back to the version that was live before, and pin it."""
    _say_live(call("POST", "/v1/models/rollback", params={"network": network}))


def _say_live(model: Any) -> None:
    terminal.out.print(
        f"Version {model['version']} is live{' and pinned' * model['pinned']} in {model['network']}."
    )


def audit(count: Newest = 20) -> None:
    """Show what admins have asked to change, newest first."""
    print_list("/v1/audit", ["time", "key_name", "action", "details", "status"], count)
