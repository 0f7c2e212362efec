from datetime import datetime, timedelta
from typing import get_args

import numpy as np
import polars as pl
import pytest

from shared.modelling.dataset import build_dataset
from shared.modelling.forecasting import forecast
from shared.modelling.local import train
from shared.modelling.model import QUANTILES
from shared.modelling.options import TrainingOptions
from shared.modelling.recipes import ModelName
from shared.readings.cube import Cube
from shared.readings.synthetic import synthetic_city
from tests.cities import END
from tests.integration.running import this_hour

HOUR = timedelta(hours=1)


def origin_is(time):
    return lambda forecast: datetime.fromisoformat(forecast["origin"]) == time


def pm25_is(value):
    return lambda forecast: forecast["hours"][0]["pm25"]["q50"] == value


@pytest.mark.parametrize("model", get_args(ModelName))
def test_the_served_forecast_equals_the_backtests(platform, network, model):
    sites, readings = synthetic_city(END, days=25, stations=2, network=network)
    readings = readings.with_columns(pl.exclude("station", "time", "pm25", "no2", "temperature") * None)
    for site in sites:
        platform.add_station(site.id, **site.model_dump(exclude={"id"}))
    cube = Cube.from_hourly(readings, sites)
    test_from, origin = 22 * 24, 23 * 24

    platform.post(readings.filter(pl.col("time") < cube.time_at(test_from)))
    job = platform.submit(network, model=model)
    options = TrainingOptions(model=model, budget="quick")
    offline, _ = train(
        build_dataset(cube.between(0, test_from), "us-epa-2024", None, options.wanted_inputs), options, 72
    )
    variables, expected, _ = forecast(offline, cube, np.array([test_from, origin, cube.hours - 1]))

    version = platform.ended(job)["version"]
    platform.admin.post(f"/v1/models/{version}/promote").raise_for_status()
    platform.post(readings.filter(pl.col("time") <= cube.time_at(origin)))
    for row, site in enumerate(sites):
        hours = platform.forecast(site.id, origin_is(cube.time_at(origin)), version=version)["hours"]
        served = [[[hour[name][level] for level in QUANTILES] for name in variables] for hour in hours]
        # One step of the two decimals that are kept.
        np.testing.assert_allclose(served, expected[1, row], atol=0.011)


def test_forecasts_follow_finished_hours_and_late_rows(platform, network):
    now = this_hour()
    (first, second), _ = platform.add_city(network, now - 6 * HOUR)
    platform.train(network, model="persistence")
    assert platform.forecast(first.id, origin_is(now - 7 * HOUR))["stale"]

    def post(station, time, pm25):
        platform.admin.post("/v1/readings", json={"station": station, "time": time.isoformat(), "pm25": pm25})

    post(first.id, now + 2 * HOUR, 500)
    post(first.id, now - HOUR, 77)
    fresh = platform.forecast(first.id, pm25_is(77))
    assert origin_is(now - HOUR)(fresh)
    assert datetime.fromisoformat(fresh["hours"][0]["time"]) == now
    assert not fresh["stale"]

    silent = platform.forecast(second.id, origin_is(now - HOUR))
    assert (silent["stale"], datetime.fromisoformat(silent["last_observed"])) == (True, now - 7 * HOUR)
    post(second.id, now - HOUR, 88)
    assert not platform.forecast(second.id, pm25_is(88))["stale"]


def test_a_station_with_one_pollutant_gets_that_one_and_an_aqi_in_any_standard(platform, network):
    platform.add_city(network, END)
    platform.forecast(f"{network}-1", version=platform.train(network, model="persistence"))
    station = platform.add_station(f"{network}-new", network=network)
    rows = [{"station": station, "time": (END - back * HOUR).isoformat(), "pm25": 115} for back in (1, 2)]
    platform.admin.post("/v1/readings", json=rows)
    hour = platform.forecast(station)["hours"][0]
    assert (hour["pm25"]["q50"], hour["no2"]) == (115, None)
    assert (hour["aqi"]["value"], hour["aqi"]["dominant"]) == (193, "pm25")
    assert platform.forecast(station, standard="cn-hj633-2012")["hours"][0]["aqi"]["value"] == 150
