"""Showing each rule on the air the network's fresh observations or forecasts."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, select, update

from services.alerts import alerts, cap, wording
from services.alerts.rules import Rule
from services.alerts.tables import episodes, rules
from shared.alerting.episodes import LAPSES_AFTER, State, advance
from shared.alerting.signals import Signal, forecast_signal, observed, paths_for
from shared.readings.cube import Cube
from shared.readings.hourly import HOUR, hour_from
from shared.readings.variables import POLLUTANTS
from shared.storage.forecasts import Stored, load, newest_of_each
from shared.storage.networks import stations_of
from shared.storage.readings import finished_until, fresh_since, load_hourly
from shared.storage.versions import path_scores

Signals = dict[str, Signal]


def evaluate(connection: Connection, network: str, watching: Sequence[Rule]) -> None:
    if not watching or not (air := _Air(connection, network, watching)).stations:
        return
    for rule in watching:
        episode = alerts.open_episodes(connection, rule).get("")
        for signals in air.observations(rule) if rule.condition.source == "observed" else [air.outlook(rule)]:
            episode = _step(air, rule, episode, signals)


class _Air:
    """A network's fresh data, each part loaded once for all of its rules."""

    def __init__(self, connection: Connection, network: str, watching: Sequence[Rule]):
        self.connection, self.network = connection, network
        self.stations = {station.id: station for station in stations_of(connection, network)}
        self.history_hours = max(rule.condition.history_hours for rule in watching)
        self.fresh_since = fresh_since()

    @cached_property
    def cube(self) -> Cube:
        stations = list(self.stations.values())
        start = hour_from(self.fresh_since, stations[0].hour_offset_minutes) - self.history_hours * HOUR
        end = finished_until(stations)
        start = min(start, end - HOUR)
        return Cube.from_hourly(load_hourly(self.connection, stations, start, end), stations, start, end)

    @cached_property
    def forecasts(self) -> list[Stored]:
        return [
            stored
            for stored in load(self.connection, newest_of_each(self.network, None), None)
            if not stored.stale
        ]

    def observations(self, rule: Rule) -> Iterator[Signals]:
        """Hour by hour since the rule last looked, so that a worker's absence hides no fresh hour from it."""
        rows = [row for row, station in enumerate(self.cube.stations) if rule.station in (None, station.id)]
        cube, own = self.cube.at_stations(rows), rules.c.id == rule.id
        values, signals = observed(rule.condition, cube), Signals()
        hours = [
            hour
            for hour in np.flatnonzero(~np.isnan(values).all(axis=0))
            if cube.time_at(hour) >= self.fresh_since
        ]
        if not hours:
            return
        newest = cube.time_at(hours[-1])
        last: datetime = self.connection.scalar(select(rules.c.observed_to).where(own)) or newest
        for hour in hours:
            time = cube.time_at(hour)
            for row in np.flatnonzero(~np.isnan(values[:, hour])):
                signals[cube.stations[row].id] = Signal(time, float(values[row, hour]))
            if time >= min(last, newest):
                yield signals
        self.connection.execute(update(rules).where(own).values(observed_to=max(last, newest)))

    def outlook(self, rule: Rule) -> Signals:
        condition, signals = rule.condition, Signals()
        places = [POLLUTANTS.index(name) for name in condition.pollutants]
        # A forecast carries its last day of observations, which is all that an hourly value needs.
        known = self.cube.select(condition.pollutants) if condition.span_hours > 1 else None
        rows = {station.id: row for row, station in enumerate(known.stations)} if known else {}
        for stored in self.forecasts:
            if rule.station not in (None, stored.station) or stored.station not in self.stations:
                continue
            history = stored.outlook.recent[:, places]
            if known:
                history = known.values[rows[stored.station], : known.hour_at(stored.origin) + 1]
                history = history[-condition.history_hours :]
            paths = paths_for(condition, stored.outlook.by_pollutant(), path_scores(stored.version))
            zone = self.stations[stored.station].timezone
            if signal := forecast_signal(condition, paths, history, stored.origin, zone):
                signals[stored.station] = signal._replace(hour=stored.last_observed or stored.origin)
        return signals


def _step(air: _Air, rule: Rule, episode: Row[Any] | None, signals: Signals) -> Row[Any] | None:
    """Returns the episode that is open afterwards."""
    condition = rule.condition
    state, change = advance(condition, State.model_validate(episode.state if episode else {}), signals)
    if episode and change in ("cleared", "lapsed"):
        explanations = {
            "cleared": f"{wording.quantity(condition)}, as {condition.source}, is back at or below "
            f"{wording.amount(condition, condition.clear_below)}.",
            "lapsed": f"The affected stations have been silent for {LAPSES_AFTER // HOUR} hours, so their "
            "air is "
            "unknown. The network's other stations are below the threshold.",
        }
        alerts.close(
            air.connection,
            rule,
            episode,
            "cleared" if change == "cleared" else "lapsed",
            explanations[change],
        )
        return None
    if episode:
        saving = (
            update(episodes).where(episodes.c.id == episode.id).values(state=state.model_dump(mode="json"))
        )
        episode = air.connection.execute(saving.returning(episodes)).one()
    affected = [name for name in state.affected if name in air.stations]
    if not (
        heard := sorted((name for name in affected if name in signals), key=lambda name: -signals[name].value)
    ):
        return episode
    worst_first = [air.stations[name] for name in dict.fromkeys([*heard, *affected])]
    content = wording.warning(condition, state.level, worst_first, signals[heard[0]])
    if not episode:
        return alerts.begin(air.connection, rule, "", content, state)
    if change:
        return alerts.announce(air.connection, rule, episode, content, "escalated")
    grown = set(affected) - {site["id"] for site in episode.alert["stations"]}
    if grown or (rule.public and cap.needs_renewal(air.connection, episode.id)):
        return alerts.announce(air.connection, rule, episode, content, None)
    return episode
