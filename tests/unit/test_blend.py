"""`auto` with weather forecasts and declared inputs, in new conditions, and warm-started."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from shared.modelling import blend_plan
from shared.modelling.backtest import mean_relative_error
from shared.modelling.baseline import baseline_model
from shared.modelling.dataset import build_dataset
from shared.modelling.features import decompose_here
from shared.modelling.fitting import run_trial
from shared.modelling.forecasting import HISTORY_HOURS, MEDIAN, forecast
from shared.modelling.local import train
from shared.modelling.options import TrainingOptions
from shared.modelling.workbench import Workbench
from shared.readings.covariates import as_covariates
from shared.readings.cube import Cube
from shared.readings.synthetic import synthetic_city
from tests.cities import END, foresight, with_telling_pressure

OPTIONS = TrainingOptions(budget="quick")
SITES, READINGS = synthetic_city(END, days=160, stations=3)
CITY = Cube.from_hourly(with_telling_pressure(READINGS), SITES).select(
    ["pm25", "no2", "pressure", "wind_speed"]
)
TEST_FROM = 120 * 24
ORIGINS = np.arange(TEST_FROM, CITY.hours - 72, 23)
WEATHER = as_covariates(foresight(CITY, ORIGINS, pressure="pressure", wind_speed="wind_speed"))

pytestmark = pytest.mark.xdist_group("blend")


def dataset_of(cube):
    return build_dataset(cube.between(0, TEST_FROM), "us-epa-2024", None, "all", cube.covariates)


def error(model, cube):
    return mean_relative_error(cube, ORIGINS, forecast(model, cube, ORIGINS))


@pytest.fixture(scope="module")
def plain():
    return train(dataset_of(CITY), OPTIONS, 72)[0]


@pytest.fixture(scope="module")
def informed():
    return train(dataset_of(CITY.with_covariates(WEATHER)), OPTIONS, 72)[0]


def test_it_beats_the_baseline_which_beats_persistence(plain):
    assert error(plain, CITY) < error(baseline_model(CITY.pollutants), CITY) < 0.95


def test_a_weather_forecast_lowers_the_error(plain, informed):
    assert error(informed, CITY.with_covariates(WEATHER)) < 0.9 * error(plain, CITY)


def test_weather_issued_after_an_origin_changes_nothing(informed):
    later = pl.col("issued") > CITY.time_at(ORIGINS[3])
    spoiled = WEATHER.with_columns(value=pl.when(later).then(0).otherwise("value"))
    before, after = (
        forecast(informed, CITY.with_covariates(each), ORIGINS).quantiles for each in (WEATHER, spoiled)
    )
    np.testing.assert_array_equal(before[:4], after[:4])
    assert not np.array_equal(before[4], after[4])


def test_hours_without_weather_get_exactly_the_forecast_without_it(plain, informed):
    stopped = CITY.with_covariates(WEATHER.filter(pl.col("issued") <= CITY.time_at(ORIGINS[0])))
    fallback, without = (forecast(model, stopped, ORIGINS[:5]) for model in (informed, plain))
    assert (fallback.weather_hours[:, 0].tolist(), without.weather_hours) == ([72, 49, 26, 3, 0], None)
    np.testing.assert_array_equal(fallback.quantiles[4], without.quantiles[4])
    np.testing.assert_array_equal(fallback.quantiles[1, :, 49:], without.quantiles[1, :, 49:])


def test_validation_keeps_a_telling_input_and_drops_a_useless_one(plain):
    rows = foresight(CITY, range(0, CITY.hours, 12), 84, regional="pm25", lottery="pm25")
    cube = CITY.with_covariates(as_covariates(rows.with_columns(pl.col("lottery").shuffle(0))))
    model, _ = train(dataset_of(cube), OPTIONS, 72)
    assert [source.name for source in model.description.sources] == ["regional"]
    assert error(model, cube) < 0.8 * error(plain, CITY)


def test_a_forecast_reads_no_further_back_than_the_service_loads(informed):
    cube, origin = CITY.with_covariates(WEATHER), ORIGINS[-1]
    cube = replace(
        cube,
        values=np.where(
            np.arange(cube.hours)[:, None] // 100 % 7 == [[[1]], [[3]], [[4]]], np.nan, cube.values
        ),
    )
    whole = forecast(informed, cube, np.array([0, origin])).quantiles[1]
    cut = forecast(
        informed, cube.between(origin + 1 - HISTORY_HOURS, origin + 1), np.array([HISTORY_HOURS - 1])
    )
    np.testing.assert_allclose(cut.quantiles[0], whole, atol=0.011)


def test_levels_far_beyond_the_training_range_are_followed(plain):
    smoky = replace(CITY, values=CITY.values.copy())
    smoky.values[:, TEST_FROM - 30 :, 0] = 900
    medians = forecast(plain, smoky, ORIGINS[:1]).quantiles[0, :, :, 0, MEDIAN]
    assert (medians[:, 0] > 650).all()
    assert (medians[:, 23] > 200).all()
    assert (medians < 1400).all()


def test_a_new_station_beats_persistence_on_its_first_day(plain):
    origins, errors = ORIGINS[::3], []
    for origin in origins:
        cube = replace(
            CITY,
            values=CITY.values.copy(),
            stations=(*CITY.stations[:2], CITY.stations[2].model_copy(update={"id": "new"})),
        )
        cube.values[2, : origin - 5] = np.nan
        median = forecast(plain, cube, np.array([origin])).quantiles[0, 2, :, :, MEDIAN]
        truth = CITY.values[2, origin + 1 : origin + 73, :2]
        errors.append([abs(median - truth), abs(CITY.values[2, origin, :2] - truth)])
    ours, persistence = np.nanmean(errors, axis=(0, 2, 3))
    assert ours < 0.9 * persistence


def test_a_warm_start_begins_from_the_parents_weights(plain):
    dataset, budget = dataset_of(CITY), OPTIONS.resolved_budget
    bench = Workbench(dataset, budget, 72, 0, decompose_here)
    trial = blend_plan.plain_members(budget, dataset.facts)[1]
    barely = trial.but(schedule=trial.schedule.but(examples_per_epoch=1))
    cold = run_trial(bench, barely)[0].score
    bench.parent = plain
    assert run_trial(bench, barely)[0].score < cold - 0.02
