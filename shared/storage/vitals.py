"""How the platform is doing, by its tables. Prometheus and `hazecast doctor` both read it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, text

from shared.storage.disk import free_megabytes

_AGE = "extract(epoch FROM now() - {})"
_QUERIES = {
    "event_backlog_seconds": (
        "How long the oldest event that is due has waited for its worker.",
        f"SELECT queue, {_AGE.format('min(due_at)')} FROM outbox WHERE due_at <= now() GROUP BY queue",
    ),
    "forecast_age_seconds": (
        "From the start of the newest forecast's origin hour.",
        f"SELECT network, {_AGE.format('origin')} FROM serving",
    ),
    "relative_error": (
        "The live model's recent MAE over that of persistence.",
        "SELECT network, relative_error FROM serving WHERE relative_error IS NOT NULL",
    ),
    "delivery_backlog_seconds": (
        "How long the oldest undelivered message has waited.",
        f"SELECT endpoint::text, {_AGE.format('min(deliveries.created_at)')} FROM deliveries"
        " JOIN endpoints ON endpoints.id = endpoint WHERE state = 'pending' AND enabled GROUP BY endpoint",
    ),
    "training_jobs": ("Jobs by state.", "SELECT state, count(*) FROM training_jobs GROUP BY state"),
    "last_training_failed": (
        "1 if the network's last finished job failed.",
        "SELECT DISTINCT ON (network) network, (state = 'failed')::int FROM training_jobs"
        " WHERE state IN ('failed', 'succeeded') ORDER BY network, finished_at DESC",
    ),
    "database_bytes": ("The database's size.", "SELECT pg_database_size(current_database())"),
}


class Vital(NamedTuple):
    name: str
    meaning: str
    labels: list[str]
    rows: Sequence[Sequence[Any]]  # the labels' values, then the figure


def vitals(connection: Connection) -> Iterator[Vital]:
    for name, (meaning, query) in _QUERIES.items():
        result = connection.execute(text(query))
        yield Vital(name, meaning, list(result.keys())[:-1], result.all())
    if (free := free_megabytes()) is not None:
        yield Vital("disk_free_bytes", "On the embedded database's disk.", [], [[free * 2**20]])
