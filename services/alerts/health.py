"""Rules on the platform itself: silent and faulty stations, failed training and stale forecasts."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, select

from services.alerts import alerts, wording
from services.alerts.rules import Rule
from services.alerts.schemas import Content
from shared.alerting.episodes import State
from shared.readings.hourly import HOUR
from shared.readings.stations import Station
from shared.settings import settings
from shared.storage.networks import stations_of
from shared.storage.readings import fresh_since
from shared.storage.status import FAULT_HOURS, Status, statuses
from shared.storage.tables import jobs, serving

# A silence older than this is an archive's end, not news.
NEWS_FOR = timedelta(days=7)


class Finding(NamedTuple):
    wrong: bool
    words: str
    station: Station | None = None


def evaluate(connection: Connection, network: str, watching: Sequence[Rule]) -> None:
    @cache
    def reports() -> list[tuple[Station, Status]]:
        stations, window = (
            stations_of(connection, network),
            (settings().stale_after_hours + FAULT_HOURS) * HOUR,
        )
        return list(zip(stations, statuses(connection, stations, window), strict=True))

    for rule in watching:
        if rule.condition.variable == "training_failed":
            findings = _of_training(connection, rule)
        elif rule.condition.variable == "stale_forecast":
            findings = _of_forecasts(connection, network)
        else:
            findings = _of_stations(rule, reports())
        current = alerts.open_episodes(connection, rule)
        for wrong, words, station in findings:
            subject, place = (station.id, station.name) if station else ("", f"network {network}")
            if wrong and subject not in current:
                sites = wording.sites_of([station] if station else [])
                headline = f"{wording.title(rule.condition)}: {place}"
                content = Content(
                    headline=headline, description=words, stations=sites, station_count=len(sites)
                )
                alerts.begin(connection, rule, subject, content, State(level=1))
            elif not wrong and subject in current:
                alerts.close(connection, rule, current[subject], "cleared", words)


def _is_news(since: datetime) -> bool:
    return fresh_since() - since < NEWS_FOR


def _of_stations(rule: Rule, reports: Sequence[tuple[Station, Status]]) -> Iterator[Finding]:
    for station, status in reports:
        if rule.station not in (None, station.id) or not status.last_seen:
            continue
        if rule.condition.variable == "silent":
            if status.state != "silent":
                yield Finding(False, f"{station.name} is reporting again.", station)
            elif _is_news(status.last_seen):
                since = f"{status.last_seen.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
                yield Finding(
                    True, f"{station.name} has reported no pollutant since the hour from {since}.", station
                )
        elif status.state == "faulty":
            faults = ", ".join(f"{name} ({flag})" for name, flag in status.suspected_faults.items())
            yield Finding(True, f"Most recent values at {station.name} are flagged: {faults}.", station)
        elif status.state == "ok":
            yield Finding(False, f"The readings at {station.name} pass the checks again.", station)


def _of_training(connection: Connection, rule: Rule) -> Iterator[Finding]:
    ended = select(*jobs.c["id", "state", "error"]).where(
        jobs.c.network == rule.network,
        jobs.c.state.in_(("failed", "succeeded")),
        jobs.c.finished_at >= rule.created_at,
    )
    if job := connection.execute(ended.order_by(jobs.c.finished_at.desc()).limit(1)).first():
        yield Finding(
            job.state == "failed",
            f"Training job {job.id} {job.state}" + (f": {job.error}" if job.error else "."),
        )


def _of_forecasts(connection: Connection, network: str) -> Iterator[Finding]:
    origin = connection.scalar(select(serving.c.origin).where(serving.c.network == network))
    if origin and _is_news(origin):
        words = f"The newest forecast starts from the hour of {origin.astimezone(UTC):%Y-%m-%d %H:%M} UTC."
        yield Finding(origin < fresh_since(), words)
