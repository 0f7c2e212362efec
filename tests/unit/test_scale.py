from datetime import UTC, datetime

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shared.modelling.baseline import baseline_model
from shared.modelling.dataset import build_dataset
from shared.modelling.forecasting import forecast
from shared.modelling.outlook import Outlook
from shared.modelling.regions import REGION_STATIONS, regions, spread_sample
from shared.readings.cube import Cube
from shared.readings.stations import Station
from shared.readings.variables import POLLUTANTS


def country(count, spread=0.01):
    """Cities of ten stations."""
    random = np.random.default_rng(count)
    places = random.uniform(-40, 40, (count // 10 + 1, 2)).repeat(10, axis=0) + random.normal(
        0, spread, (count // 10 * 10 + 10, 2)
    )
    return [
        Station(id=f"s{n:05}", name="x", latitude=north, longitude=east, timezone="UTC")
        for n, (north, east) in enumerate(places[:count])
    ]


@given(st.integers(1, 1500), st.sampled_from([0, 0.01, 5]))
def test_regions_hold_each_station_once_and_none_is_too_large(count, spread):
    groups = regions(stations := country(count, spread))
    assert sorted(row for rows in groups for row in rows) == list(range(count))
    assert max(map(len, groups)) <= REGION_STATIONS
    assert min(count, 60) <= len(set(spread_sample(stations))) <= REGION_STATIONS


def test_regions_keep_cities_whole():
    assert all(len(rows) == 10 * len({row // 10 for row in rows}) for rows in regions(country(2000)))


def test_a_large_network_trains_on_a_sample_and_each_station_gets_its_own_forecast():
    levels = np.arange(10.0, 310)
    cube = Cube(
        tuple(country(300)),
        datetime(2024, 1, 1, tzinfo=UTC),
        ("pm25",),
        levels[:, None, None].repeat(600, axis=1),
    )
    assert len(build_dataset(cube, "us-epa-2024").cube.stations) <= REGION_STATIONS
    medians = forecast(baseline_model(("pm25",)), cube, np.array([599])).quantiles[0, :, 0, 0, 2]
    np.testing.assert_allclose(medians, levels, rtol=0.01)


@given(st.integers(0, 1000), st.sampled_from([1, 500, 100_000]))
def test_a_stored_forecast_comes_back_exactly(seed, scale):
    quantiles = np.sort(np.random.default_rng(seed).random((72, 6, 5)) * scale).round(2).astype(np.float32)
    quantiles[:, seed % 6] = np.nan
    outlook = Outlook.of(POLLUTANTS, quantiles, np.ones((23, 6)), "us-epa-2024")
    np.testing.assert_array_equal(Outlook.from_bytes(outlook.to_bytes()).quantiles, quantiles)
