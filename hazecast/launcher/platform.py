"""Starting every part of the platform in order."""

import os
import secrets
import signal
import socket
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import httpx

from hazecast import schema, terminal
from hazecast.launcher import servers
from hazecast.launcher.attaching import data_folder, record_servers
from hazecast.launcher.programs import program_folder
from hazecast.launcher.supervisor import Program, free_ports, supervising
from shared.errors import ConflictError
from shared.modelling.budgets import WORKER_ENVIRONMENT
from shared.settings import SERVICES, settings
from shared.storage.database import engine_for


def run_platform(data_dir: Path | None, port: int, *, demo: bool, split: bool, workers: int) -> None:
    folder, url = data_folder(data_dir), f"http://127.0.0.1:{port}"
    with suppress(KeyboardInterrupt), supervising(folder) as supervisor:
        _require_free(port)
        given = settings()
        database_url = (
            given.secret("database_url") if given.database_url else servers.start_postgres(supervisor, folder)
        )
        redis_url = given.secret("redis_url") if given.redis_url else servers.start_redis(supervisor, folder)
        servers.require_redis(redis_url)
        engine = engine_for(database_url)
        if key := schema.migrate(engine):
            terminal.out.print(f"Admin key, shown this once: {key}")

        reached_by = {"HAZECAST_DATABASE_URL": database_url, "HAZECAST_REDIS_URL": redis_url}
        reached_by |= {} if given.database_url else {"HAZECAST_DATABASE_FOLDER": str(folder)}
        record_servers(folder, reached_by)
        token = given.secret("service_token") if given.service_token else secrets.token_hex(32)
        environment = os.environ | reached_by | {"HAZECAST_SERVICE_TOKEN": token}
        supervisor.start(*_programs(environment, folder, port, split=split, workers=workers))
        with httpx.Client(trust_env=False) as http:
            supervisor.wait_until(lambda: _is_ready(http, url), "the API")
        terminal.out.print(
            f"hazecast is at {url}, with its API described at {url}/docs\nData and logs: {folder}"
        )
        if demo:
            from hazecast.launcher.demo import run_demo

            run_demo(url, engine)
        engine.dispose()
        terminal.out.print("Press Ctrl-C to stop.")
        supervisor.keep_alive()


def _require_free(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise ConflictError(f"cannot listen on port {port}: {error.strerror}; pass another --port") from None


def _programs(
    environment: dict[str, str], folder: Path, port: int, *, split: bool, workers: int
) -> list[Program]:
    ports = dict(zip(SERVICES, free_ports(len(SERVICES)) if split else [port] * len(SERVICES), strict=True))
    environment = environment | {
        f"HAZECAST_{name.upper()}_URL": f"http://127.0.0.1:{own}" for name, own in ports.items()
    }
    environment |= WORKER_ENVIRONMENT | {"C_FORCE_ROOT": "1"}
    environment.pop("HAZECAST_ADMIN_KEY", None)

    def hazecast(name: str, *arguments: str, stop_signal: signal.Signals = signal.SIGTERM) -> Program:
        # -P: a `shared` or `services` folder in the working directory must not shadow ours.
        return Program(
            name,
            [sys.executable, "-P", "-m", "hazecast", *arguments],
            stop_signal,
            options={"env": environment},
        )

    programs = [
        # SIGQUIT does not wait for a trial: the next start takes it up again.
        hazecast(
            "training-worker", "worker", "training", f"--concurrency={workers}", stop_signal=signal.SIGQUIT
        ),
        hazecast("forecast-worker", "worker", "forecast", stop_signal=signal.SIGQUIT),
        hazecast("alerts-worker", "worker", "alerts", stop_signal=signal.SIGQUIT),
        hazecast("scheduler", "scheduler"),
    ]
    if settings().open_meteo or settings().openaq_key:
        programs.append(hazecast("ingestion-worker", "worker", "ingestion", stop_signal=signal.SIGQUIT))
    if not split:
        return [*programs, hazecast("api", "serve", "all", f"--port={port}")]
    proxy = {
        name: value
        for name, value in environment.items()
        if name.removesuffix("_URL").removeprefix("HAZECAST_").lower() in SERVICES
    }
    proxy |= {"HAZECAST_PORT": str(port), "HAZECAST_BIND": "127.0.0.1", "HOME": str(folder / "proxy")}
    caddy = [str(program_folder("caddy") / "caddy"), "run", "--config", str(files("infra") / "Caddyfile")]
    programs += [hazecast(name, "serve", name, f"--port={own}") for name, own in ports.items()]
    return [*programs, Program("proxy", caddy, options={"env": proxy})]


def _is_ready(http: httpx.Client, url: str) -> bool:
    try:
        return http.get(f"{url}/readyz").is_success
    except httpx.TransportError:
        return False
