"""When an episode opens, escalates and closes. The same signals a second time change nothing."""

from bisect import bisect_left
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from pydantic import BaseModel

from shared.alerting.condition import Condition
from shared.alerting.signals import Signal

# `lapsed`: the stations that were still affected fell silent while the network's others report clean air.
# Without that end, one dead sensor would keep a whole network from being warned again.
Change = Literal["opened", "escalated", "cleared", "lapsed"]
LAPSES_AFTER = timedelta(hours=24)


class Affected(NamedTuple):
    hour: datetime
    calm_hours: int


class State(BaseModel):
    level: int = 0  # 0: no episode
    affected: dict[str, Affected] = {}


def advance(condition: Condition, state: State, signals: Mapping[str, Signal]) -> tuple[State, Change | None]:
    """`signals` holds the newest of each station that has a fresh one."""
    if not signals:
        return state, None
    affected, level = dict(state.affected), state.level
    step = condition.step_hours if condition.source == "observed" else 1
    for station, signal in signals.items():
        before = affected.get(station)
        if before and signal.hour < before.hour:
            continue
        level = max(level, reached := bisect_left(condition.levels, signal.value))
        if reached or (before and signal.value > condition.clear_below):
            affected[station] = Affected(signal.hour, 0)
        elif before and signal.hour > before.hour:
            affected[station] = Affected(signal.hour, before.calm_hours + step)
    affected = {station: own for station, own in affected.items() if own.calm_hours < condition.clear_hours}
    if level > state.level:
        return State(level=level, affected=affected), "escalated" if state.level else "opened"
    if level and not affected:
        return State(), "cleared"
    newest = max(signal.hour for signal in signals.values())
    if level and all(
        name not in signals and newest - own.hour > LAPSES_AFTER for name, own in affected.items()
    ):
        return State(), "lapsed"
    return State(level=level, affected=affected), None
