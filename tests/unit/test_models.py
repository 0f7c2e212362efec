"""Every recipe through the same steps: train, store, load, forecast."""

import subprocess
import sys
from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
import polars as pl
import pytest

from hazecast.export.bundle import write_bundle
from hazecast.export.graphs import as_onnx
from shared.errors import InputError
from shared.modelling import backtest
from shared.modelling.baseline import baseline_model
from shared.modelling.budgets import BUDGETS, BlendBudget, Schedule
from shared.modelling.dataset import build_dataset
from shared.modelling.forecasting import forecast
from shared.modelling.local import train
from shared.modelling.model import Model
from shared.modelling.options import TrainingOptions
from shared.modelling.recipes import ModelName
from shared.readings.synthetic import synthetic_city
from tests.cities import END, city_cube, write_city

STANDARD = "us-epa-2024"
CITY = city_cube(days=30, stations=3)
TEST_FROM = 24 * 24
BRIEF = Schedule(epochs=2, examples_per_epoch=128, batch=64, patience=2, trees=0.02)

CASES = {name: {"model": name} for name in get_args(ModelName)} | {
    "per-mode": {"model": "vmd-gru", "form": "per-mode"},
    "ceemdan": {"model": "gru", "decomposition": "ceemdan", "targets": ("pm25",)},
    "trees on modes": {"model": "xgboost", "decomposition": "vmd"},
    "the AQI itself": {"model": "gru", "targets": ("aqi",)},
    "correlation graph": {"model": "gcn", "graph": "correlation"},
    "graph of variables": {"model": "gcn-att", "graph": "variables", "targets": ("pm25", "no2")},
    "searched graph": {"model": "gcn-att", "search": True},
    "vmd by ridge": {"model": "vmd-gru", "tune_vmd": "ridge", "targets": ("pm25",)},
    "vmd by entropy": {"model": "vmd-gru", "tune_vmd": "entropy", "targets": ("pm25",)},
}


class BriefOptions(TrainingOptions):
    @property
    def resolved_budget(self):
        return BUDGETS["quick"].but(
            examples=128,
            validation_examples=64,
            trial=BRIEF,
            final=BRIEF,
            sparrows=3,
            blend=BlendBudget(schedule=BRIEF, seeds=2),
        )


def train_on(cube, options, workers=1):
    dataset = build_dataset(cube.between(0, TEST_FROM), STANDARD, options.targets, options.wanted_inputs)
    return Model.from_bytes(train(dataset, options, 72, workers)[0].to_bytes())


@cache
def trained(case):
    return train_on(CITY, BriefOptions(**CASES[case]))


def changed(cube, where, value):
    values = cube.values.copy()
    values[where] = value
    return replace(cube, values=values)


@pytest.mark.parametrize("case", CASES)
def test_readings_after_an_origin_change_nothing_in_its_forecast(case):
    origin = TEST_FROM + 20
    # A gap across the origin would show any filling from later hours.
    gappy = changed(CITY, np.s_[0, origin - 2 : origin + 2], np.nan)
    # With a later origin in the same call, the later hours really are in the arrays.
    origins = np.array([origin, CITY.hours - 1])
    before = forecast(trained(case), gappy, origins).quantiles
    for later in (900.0, np.nan):
        after = forecast(trained(case), changed(gappy, np.s_[:, origin + 1 :], later), origins).quantiles
        np.testing.assert_array_equal(after[0], before[0])
        assert not np.array_equal(after[1], before[1])


@pytest.mark.parametrize("case", CASES)
def test_quantiles_are_complete_ordered_and_never_negative(case):
    silent = changed(CITY, np.s_[1, TEST_FROM - 30 :], np.nan)
    variables, quantiles, _ = forecast(trained(case), silent, np.array([TEST_FROM, TEST_FROM + 100]))
    assert variables == CASES[case].get("targets", CITY.pollutants)
    assert quantiles.shape == (2, 3, 72, len(variables), 5)
    assert (quantiles >= 0).all()
    assert (np.diff(quantiles) >= 0).all()


@pytest.mark.parametrize("case", CASES)
def test_onnx_graphs_give_the_same_forecast(case):
    origins, portable = (
        np.array([TEST_FROM, TEST_FROM + 9, TEST_FROM + 50]),
        as_onnx(trained(case), CITY.stations),
    )
    native, exported = (forecast(model, CITY, origins).quantiles for model in (trained(case), portable))
    np.testing.assert_allclose(exported, native, atol=0.011, rtol=1e-5)


def test_a_bundle_decomposes_and_forecasts_without_the_training_stack(tmp_path):
    write_bundle(tmp_path / "bundle", trained("vmd-gru"), CITY.stations)
    for name in ("torch", "xgboost", "hazecast", "psycopg", "sqlalchemy", "fastapi"):
        (tmp_path / "bundle" / f"{name}.py").write_text("raise ImportError")
    readings, _ = write_city(tmp_path, *synthetic_city(END, days=30, stations=3))
    result = subprocess.run([sys.executable, tmp_path / "bundle", readings], capture_output=True, check=False)
    assert result.returncode == 0, result.stderr.decode()
    expected = forecast(trained("vmd-gru"), CITY, np.array([CITY.hours - 1])).quantiles
    np.testing.assert_allclose(
        pl.read_csv(result.stdout)[:, 4:], expected.reshape(-1, 5), atol=0.011, rtol=1e-5
    )


@pytest.mark.parametrize("case", ["auto", "gcn-att", "xgboost"])
def test_a_new_station_is_served_from_its_first_hour(case):
    cube = changed(city_cube(days=30, stations=4), np.s_[3, :-1], np.nan)
    cube.values[3, -1] = 40
    assert np.isfinite(forecast(trained(case), cube, np.array([cube.hours - 1])).quantiles[0, 3]).all()


def test_a_pollutant_that_a_station_never_measured_gets_no_forecast():
    cube = changed(CITY, np.s_[0, :, 1], np.nan)
    quantiles = forecast(train_on(cube, BriefOptions(model="gru")), cube, np.array([TEST_FROM])).quantiles
    assert np.argwhere(np.isnan(quantiles[0]).any(axis=(1, 3))).tolist() == [[0, 1]]


def test_a_pollutant_that_is_new_to_the_network_gets_the_baseline():
    model = train_on(CITY.select(["pm25", "no2"]), BriefOptions(model="gru"))
    cube = CITY.select(["pm25", "no2", "o3"])
    variables, quantiles, _ = forecast(model, cube, np.array([TEST_FROM]))
    assert variables == ("pm25", "no2", "o3")
    expected = forecast(baseline_model(("o3",)), cube, np.array([TEST_FROM])).quantiles
    np.testing.assert_array_equal(quantiles[..., 2, :], expected[..., 0, :])


def test_neither_the_workers_nor_a_second_run_change_a_model():
    options = TrainingOptions(model="ssa-vmd-gru", budget="quick", targets=("pm25",), form="channels")
    cube = CITY.at_stations([0])
    assert train_on(cube, options).to_bytes() == train_on(cube, options, workers=2).to_bytes()


def test_a_gru_learns_to_beat_persistence():
    cube, test_from = city_cube(days=300, stations=2), 200 * 24
    model, _ = train(
        build_dataset(cube.between(0, test_from), STANDARD), TrainingOptions(model="gru", budget="quick"), 72
    )
    origins = np.arange(test_from, cube.hours - 72, 7)
    scores = backtest.score(cube, origins, forecast(model, cube, origins))
    assert scores["MAE relative to persistence"]["1-24"] < 0.85
    assert 0.72 < scores["80% interval covers"]["1-24"] < 0.88


def test_attention_and_importance_are_kept_with_the_model():
    explanation = trained("gcn-att").assessment.explanation
    assert explanation.attention.nodes == tuple(station.id for station in CITY.stations)
    np.testing.assert_allclose(np.sum(explanation.attention.weights, axis=1), 1, atol=1e-3)
    assert explanation.importance.keys() >= set(CITY.pollutants)
    assert trained("gru").assessment.explanation.attention is None


def test_inputs_are_chosen_from_training_hours_alone():
    cube = CITY.select(["pm25", "temperature"])
    split = build_dataset(cube, STANDARD).validation_from
    cube.values[:, :split, 1] = 2 * cube.values[:, :split, 0]
    cube.values[:, split:, 1] = -5000 * np.arange(cube.hours - split)
    assert build_dataset(cube, STANDARD).cube.variables == ("pm25", "temperature")


def test_too_little_history_is_refused():
    with pytest.raises(InputError, match="240 hours have a pollutant reading"):
        build_dataset(CITY.between(0, 240), STANDARD)
