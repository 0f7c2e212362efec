from datetime import UTC, datetime
from ipaddress import ip_network

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from services.alerts.guard import is_allowed
from shared.alerting.condition import ConditionRequest
from shared.alerting.episodes import State, advance
from shared.alerting.replay import past_forecasts, replay
from shared.alerting.signals import Signal, forecast_signal, paths_for, series
from shared.aqi.catalogue import STANDARDS
from shared.aqi.limits import presets
from shared.errors import InputError
from shared.modelling.baseline import baseline_model
from shared.readings.cube import Cube
from shared.readings.hourly import HOUR
from shared.readings.stations import Station

START = datetime(2024, 1, 1, tzinfo=UTC)
SCORES = baseline_model().arrays["paths"]


def watching(standard="us-epa-2024", **fields):
    return ConditionRequest(**{"variable": "pm25", "threshold": 75} | fields).resolve(standard)


def changes(condition, *hours):
    """Each hour is one station's value, None for silence, or the values by station."""
    state, found = State(), []
    for hour, values in enumerate(hours):
        values = values if isinstance(values, dict) else {} if values is None else {"a": values}
        signals = {station: Signal(START + hour * HOUR, value) for station, value in values.items()}
        state, change = advance(condition, state, signals)
        assert advance(condition, state, signals) == (state, None)
        found += [(hour, change)] if change else []
    return found


def test_an_episode_has_one_message_for_each_change():
    values = [50, 80, 74, 76, 160, 140, 160, 60, 70, 60, 60, 60, 80]
    assert changes(watching(), *values) == [(1, "opened"), (4, "escalated"), (10, "cleared"), (12, "opened")]


def test_silence_is_not_recovery():
    assert changes(watching(), 80, *[None] * 100, 10) == [(0, "opened")]


def test_a_dead_station_does_not_keep_a_network_from_being_warned_again():
    hours = [{"a": 80, "b": 10}, *[{"b": 10}] * 30, {"b": 80}]
    assert changes(watching(), *hours) == [(0, "opened"), (25, "lapsed"), (31, "opened")]


@given(st.lists(st.dictionaries(st.sampled_from("ab"), st.floats(0, 400)), max_size=40))
def test_messages_alternate_and_no_exceedance_is_outside_an_episode(hours):
    found, is_open = dict(changes(watching(), *hours)), False
    for hour, values in enumerate(hours):
        if change := found.get(hour):
            assert is_open == (change != "opened")
            is_open = change in ("opened", "escalated")
        assert is_open or max(values.values(), default=0) <= 75


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"threshold": -1}, "threshold: it must be a number from 0"),
        ({"threshold": "nan"}, "threshold: it must be a number"),
        ({"threshold": "75 ug"}, "not a number"),
        ({"threshold": None}, "needs one"),
        ({"unit": "ppb"}, "not a unit of pm25"),
        ({"variable": "co", "threshold": 10}, "name its `unit`"),
        ({"variable": "aqi", "threshold": 100, "standard": "eea-2024"}, "can never be exceeded"),
        ({"variable": "category", "threshold": "Bad"}, "none of Moderate"),
        ({"escalate_at": (70,)}, "escalate_at"),
        ({"clear_below": 80}, "clear_below"),
        ({"source": "observed", "probability": 0.5}, "probability: it does not apply"),
        ({"average": "day", "within_hours": 12}, "24 hours"),
        ({"preset": "who-pm25-day"}, "threshold: it does not apply to a preset"),
        ({"variable": "silent"}, "does not apply"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(fields, cause):
    with pytest.raises(InputError, match=cause):
        watching(**fields)


def test_units_categories_and_presets_become_levels():
    assert watching(variable="co", threshold=10, unit="mg/m3").threshold == 10_000
    assert watching(variable="o3", threshold=70, unit="ppb").threshold == pytest.approx(137.3, abs=0.1)
    assert watching(variable="category", threshold="unhealthy").levels == (150, 200, 300)
    poor = watching("eea-2024", variable="category", threshold="Poor")
    assert (poor.levels, poor.clear_below) == ((3, 4, 5), 3)
    assert ConditionRequest(preset="national-pm25-day").resolve("cn-hj633-2012").threshold == 75
    for name, standard in STANDARDS.items():
        for preset, limit in presets(standard).items():
            assert ConditionRequest(preset=preset).resolve(name).threshold == limit.level


def test_a_day_is_the_local_one_and_needs_enough_hours():
    hours = np.arange(72.0)[None, :, None].repeat(2, axis=0)
    hours[1, 20:30] = np.nan
    values = series(watching(average="day"), hours, START, "Asia/Shanghai")
    assert np.argwhere(~np.isnan(values)).tolist() == [[0, 39], [0, 63], [1, 63]]
    assert values[0, 39] == np.mean(range(16, 40))


@given(st.sampled_from(["1h", "8h", "24h", "day"]), st.sampled_from(["pm25", "aqi"]), st.integers(30, 90))
def test_no_value_depends_on_a_later_hour(average, variable, cut):
    average = "day" if variable == "aqi" and average != "1h" else average
    condition = watching(variable=variable, average=average, running=2)
    hours = np.random.default_rng(cut).uniform(0, 200, (1, 96, len(condition.pollutants)))
    whole, part = (series(condition, hours[:, :end], START, "Europe/Paris") for end in (96, cut))
    np.testing.assert_array_equal(whole[:, :cut], part)


def test_an_index_that_loses_its_pollutant_shows_no_recovery():
    hours = np.full((1, 8, 6), 10.0)
    hours[0, :4, 0], hours[0, 4:, 0] = 200, np.nan
    values = series(watching("cn-hj633-2012", variable="aqi", threshold=150), hours, START, "UTC")
    assert values[0, :4].tolist() == [250] * 4
    assert np.isnan(values[0, 4:]).all()


def test_a_rule_by_probability_warns_of_what_the_median_misses():
    quantiles = np.tile(np.array([30, 35, 60, 90, 100.0]), (72, 6, 1))

    def signal(**fields):
        condition = watching(within_hours=1, **fields)
        return forecast_signal(
            condition, paths_for(condition, quantiles, SCORES), np.zeros((0, 1)), START, "UTC"
        )

    assert (signal().value, signal().onset) == (60, None)
    assert signal(probability=0.1).value == pytest.approx(90, abs=1)
    assert signal(probability=0.1).onset == START + HOUR
    chance = signal(probability=0.1).probability
    assert signal(probability=chance).value > 75 >= signal(probability=chance + 0.001).value


def test_a_replay_counts_what_a_perfect_forecast_and_persistence_would_have_done():
    station = Station(id="a", name="a", latitude=0, longitude=0, timezone="UTC")
    values = np.full((1, 400, 1), 10.0)
    values[0, 100:105] = values[0, 250:255] = 100
    cube, origins = Cube((station,), START, ("pm25",), values), np.arange(30, 320)
    quantiles = values[0, origins[:, None] + np.arange(1, 73)][:, None, ..., None].repeat(5, axis=-1)
    result = replay(
        watching(within_hours=12), cube, past_forecasts(cube, origins, ("pm25",), quantiles, SCORES), START
    )
    assert [(each.start, each.hours_of_warning) for each in result.episodes] == [
        (START + 100 * HOUR, 11),
        (START + 250 * HOUR, 11),
    ]
    assert (result.forecast.caught, result.forecast.false_alarms, result.forecast.critical_success_index) == (
        2,
        0,
        1,
    )
    assert (result.persistence.missed, result.persistence.false_alarms, result.messages) == (2, 2, 4)


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "10.1.2.3",
        "169.254.0.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "::",
        "fe80::1",
        "fd00::1",
        "::ffff:10.1.2.3",
        "64:ff9b::a01:203",
        "2002:a01:203::",
        "::a01:203",
    ],
)
def test_only_public_or_listed_addresses_are_allowed(address):
    assert not is_allowed(address, [ip_network("192.168.0.0/16")])
    assert is_allowed(address, [ip_network("0.0.0.0/0"), ip_network("::/0")])
    assert is_allowed("1.2.3.4", [])
