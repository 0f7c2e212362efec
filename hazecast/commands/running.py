"""Commands that run the platform or one of its processes."""

import logging
import time
from importlib import import_module
from typing import Annotated, Literal

from typer import Argument, Option

from hazecast.commands.arguments import DEFAULT_WORKERS, DataDir
from shared import logs
from shared.settings import DEFAULT_PORT, SERVICES, ServiceName, settings

Port = Annotated[int, Option(min=1, max=65535)]
SCHEDULER_SECONDS = 0.5
# Each waits for one receiver, so that a dead one delays no other.
DELIVERY_THREADS = 64


def up(
    data_dir: DataDir = None,
    port: Port = DEFAULT_PORT,
    demo: Annotated[
        bool, Option("--demo", help="Add a synthetic city, train on it and show a forecast.")
    ] = False,
    split: Annotated[
        bool, Option("--split", help="Run each service as its own process, behind a proxy.")
    ] = False,
    workers: Annotated[int, Option(min=1, help="Training worker processes.")] = DEFAULT_WORKERS,
) -> None:
    """Run everything on 127.0.0.1, PostgreSQL and Redis included, until interrupted."""
    from hazecast.launcher.platform import run_platform

    run_platform(data_dir, port, demo=demo, split=split, workers=workers)


def serve(
    name: Annotated[
        Literal[ServiceName, "all"], Argument(help="One service, or all of them in this process.")
    ],
    host: str = "127.0.0.1",
    port: Port = DEFAULT_PORT,
) -> None:
    """Run a service's HTTP side."""
    import uvicorn

    from shared.web.app import create_app

    settings().secret("database_url")
    settings().secret("service_token")
    logs.configure(name)
    names = SERVICES if name == "all" else (name,)
    for mounted in names:
        if mounted != "gateway" and f"{mounted}_url" not in settings().model_fields_set:
            setattr(
                settings(), f"{mounted}_url", f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}"
            )
    app = create_app(*(import_module(f"services.{mounted}.app").service for mounted in names))
    # Longer than the proxy keeps a connection, so that it never reuses one that is being closed.
    uvicorn.run(
        app,
        host=host,
        port=port,
        access_log=False,
        log_config=None,
        timeout_keep_alive=150,
        timeout_graceful_shutdown=5,
    )


def worker(
    queue: Literal["training", "forecast", "ingestion", "alerts"],
    concurrency: Annotated[int, Option(min=1, help="Processes; each uses one core.")] = 1,
) -> None:
    """Run a Celery worker for one queue."""
    from celery.signals import setup_logging

    from shared.queues import celery_app

    settings().secret("database_url")
    app = celery_app()
    import_module(f"services.{queue}.tasks")
    setup_logging.connect(lambda **_: logs.configure(f"{queue}-worker"), weak=False)
    pool = (
        ["--pool=threads", f"--concurrency={DELIVERY_THREADS}"]
        if queue == "alerts"
        else [f"--concurrency={concurrency}"]
    )
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(
        [
            "--quiet",
            "worker",
            f"--queues={queue}",
            *pool,
            f"--hostname={queue}@%h",
            "--loglevel=INFO",
            *quiet,
        ]
    )


def scheduler() -> None:
    """Put work that is due, or that a crash dropped, on the queues."""
    from services.alerts import dispatch as deliveries
    from services.ingestion import dispatch as ingestion
    from services.training import dispatch as training
    from services.training import retraining
    from shared.storage import outbox

    settings().secret("database_url")
    settings().secret("redis_url")
    logs.configure("scheduler")
    while True:
        for service in (outbox, deliveries, training, retraining, ingestion):
            try:
                service.dispatch()
            except Exception:
                # PostgreSQL or Redis is away. The rows still say what is due.
                logging.exception("dispatching failed")
                time.sleep(2)
        time.sleep(SCHEDULER_SECONDS)
