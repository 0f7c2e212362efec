from datetime import UTC, date, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.aqi.catalogue import STANDARDS
from shared.modelling.days import by_day
from shared.modelling.interpolation import interpolate
from shared.modelling.model import QUANTILES
from shared.modelling.paths import NORMAL_SCORES, dependence, sample_paths
from shared.modelling.tally import scores_of, tally
from shared.readings.variables import POLLUTANTS

LAST_HOUR = datetime(2024, 3, 8, 23, tzinfo=UTC)
NOTHING_RECENT = np.full((23, 6), np.nan)
USUAL = dependence({}, 72)


def days(standard, origin=LAST_HOUR, zone="UTC", recent=NOTHING_RECENT, **series):
    path = np.stack([np.resize(series.get(name, np.nan), 72) for name in POLLUTANTS], axis=-1)
    return by_day(path[None].astype(float), recent, origin, zone, STANDARDS[standard])


def quantiles_of(root, spread):
    return np.tile(np.maximum(root + spread * NORMAL_SCORES, 0) ** 2, (72, 6, 1))


@pytest.mark.parametrize(
    ("standard", "series", "expected"),
    [
        ("cn-hj633-2012", {"pm25": [10, 100]}, 75),
        ("cn-hj633-2012", {"co": 2200}, 55),
        ("cn-hj633-2012", {"o3": [0] * 14 + [250] + [0] * 9}, 125),
        ("cn-hj633-2026", {"pm25": 115, "o3": [0] * 14 + [900] + [0] * 9}, 150),
        ("us-epa-2024", {"pm25": [0, 71]}, 101),
        ("us-epa-2024", {"no2": [0] * 23 + [190]}, 101),
        ("us-epa-2024", {"o3": [0] * 10 + [140] * 8 + [0] * 6}, 101),
    ],
)
def test_a_day_is_averaged_by_the_standards_own_rule(standard, series, expected):
    assert [day.aqi.value[0] for day in days(standard, **series)] == [expected] * 3


def test_days_are_local_and_today_includes_what_was_observed():
    recent = NOTHING_RECENT.copy()
    recent[:, 0] = 90
    today, *later = days("us-epa-2024", zone="Asia/Shanghai", recent=recent, pm25=30)
    assert (today.date, today.hours_observed, today.pm25[0]) == (date(2024, 3, 9), 8, 50)
    assert [(day.date.day, day.pm25[0]) for day in later] == [(10, 30), (11, 30)]


def test_a_day_with_a_clock_change_has_23_hours():
    origin = datetime(2024, 3, 10, 4, tzinfo=UTC)
    short, following, _ = days("us-epa-2024", origin, "America/New_York", pm25=[10] * 23 + [50] * 49)
    assert (short.pm25[0], following.pm25[0]) == (10, 50)


def test_a_day_with_too_many_gaps_in_one_pollutant_has_no_index():
    recent = NOTHING_RECENT.copy()
    recent[:, 2] = 5
    today, tomorrow, _ = days("us-epa-2024", zone="Asia/Shanghai", recent=recent, pm25=200, no2=5)
    assert np.isnan(today.aqi.value[0])
    assert tomorrow.aqi.value[0] > 200


@given(root=st.floats(0.5, 30), spread=st.floats(0, 4))
def test_paths_have_the_forecasts_quantiles(root, spread):
    quantiles = quantiles_of(root, spread)
    found = np.quantile(sample_paths(quantiles, USUAL)[:, 30, 0], list(QUANTILES.values()))
    np.testing.assert_allclose(np.sqrt(found), np.sqrt(quantiles[30, 0]), atol=0.04 * spread + 1e-6)


def test_a_daily_mean_is_as_uncertain_as_its_hours_errors_are_alike():
    random = np.random.default_rng(0)
    alike, unrelated = random.normal(size=(500, 1)).repeat(72, axis=1), random.normal(size=(500, 72))
    wide, narrow = (
        sample_paths(quantiles_of(8, 1), dependence({"pm25": errors}, 72))[:, :24, 0].mean(axis=1).std()
        for errors in (alike, unrelated)
    )
    assert wide / narrow == pytest.approx(24**0.5, rel=0.3)


def test_a_place_takes_after_the_nearest_station_and_is_less_certain():
    stations = np.stack([quantiles_of(4, 0.5), quantiles_of(8, 0.5)])
    stations[0, :, 1] = np.nan
    at_first, between = (interpolate(stations, np.array(away))[0] for away in ([0.0, 30], [5.0, 5]))
    assert at_first[0, 2] == pytest.approx(16, abs=0.2)
    assert (between[0, 2], between[1, 2]) == (36, 64)
    assert between[0, 0] < 16 < 64 < between[0, -1]


def test_scores_follow_from_added_tallies():
    forecast, limit = np.array([[[10, 20, 40, 60, 70]]]), np.array([35])
    cases = [(50, 30), (65, 30), (5, 30), (np.nan, 30)]
    sums = sum(tally(forecast, np.array([[truth]]), np.array([[last]]), limit) for truth, last in cases)
    expected = [3, 70 / 3, 0, 1 - 70 / 80, 1 / 3, 2 / 3, 1, 1 / 3]
    assert list(dict(scores_of(sums[0, 0])).values()) == pytest.approx(expected)
