from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shared.analyses.options import AnalysisOptions
from shared.analyses.summary import analyse
from shared.readings.cube import Cube
from shared.readings.stations import Station

# Midnight in Shanghai on Monday, 1 January 2018.
START = datetime(2017, 12, 31, 16, tzinfo=UTC)
HOURS = np.arange(24 * 365 * 3)


def analysed(*stations, zone="Asia/Shanghai", options=None, **others):
    sites = tuple(
        Station(id=f"s{n}", name="x", latitude=0, longitude=0, timezone=zone) for n in range(len(stations))
    )
    values = np.stack(np.broadcast_arrays(np.array(stations, float), *others.values()), axis=-1)
    return analyse(
        Cube(sites, START, ("pm25", *others), values), options or AnalysisOptions(), "cn-hj633-2012"
    )


def test_profiles_and_contrasts_are_in_local_time():
    values = 20 + 10 * np.isin(HOURS % 24, [7, 8, 9, 17, 18, 19]) + 4 * (HOURS // 24 % 7 >= 5)
    found = analysed(values[: 24 * 70])
    assert [hour for hour, each in enumerate(found.by_hour) if each.mean > 25] == [7, 8, 9, 17, 18, 19]
    assert (found.rush_hours.difference.mean, found.weekends.difference.mean) == (10, 4)
    assert [each.mean for each in found.by_weekday] == [22.5] * 5 + [26.5] * 2
    assert analysed(values[: 24 * 70], options=AnalysisOptions(weekend=(5, 6))).weekends.inside.mean == 24.5


def test_intervals_allow_for_days_that_resemble_each_other():
    draws = [np.random.default_rng(seed).normal(50, 10, 40).repeat(24 * 7) for seed in range(40)]
    covered = [(noon := analysed(values).by_hour[12]).low <= 50 <= noon.high for values in draws]
    assert np.mean(covered) >= 0.85


def test_an_incomplete_period_has_no_mean_and_december_joins_the_next_winter():
    values = np.where(HOURS < 24 * 365, 10.0, 30)
    values[24 * 400 : 24 * 500] = np.nan
    found = analysed(values)
    assert [(each.label, each.mean) for each in found.years] == [("2018", 10), ("2019", None), ("2020", 30)]
    seasons = {each.label: each.mean for each in found.seasons}
    assert (seasons["Dec–Feb 2017/18"], seasons["Mar–May 2018"], seasons["Dec–Feb 2019/20"]) == (None, 10, 30)


def test_seasons_do_not_pass_for_a_trend():
    seasons = 60 + 40 * np.cos(2 * np.pi * HOURS / 8760)[: 24 * 910]
    assert analysed(seasons).trend.per_year.mean == pytest.approx(0, abs=0.1)
    assert analysed(seasons - 5 * HOURS[: 24 * 910] / 8760).trend.per_year.mean == pytest.approx(-5, abs=0.1)
    assert analysed(seasons[: 24 * 600]).trend is None


def test_exceedances_count_whole_local_days_at_the_worst_station():
    clean, dirty = np.full((2, 24 * 365 + 48), 4.0)
    dirty[24 * 10 : 24 * 15] = 76
    dirty[24 * 14 : 24 * 14 + 7] = np.nan
    found = analysed(clean, dirty)
    daily = {(each.source, each.year): each for each in found.exceedances if each.average == "day"}
    assert (daily["who", 2018].count, daily["who", 2018].station, daily["who", 2018].breached) == (
        4,
        "s1",
        True,
    )
    assert (daily["eu-2030", 2018].breached, daily["eu-2030", 2019].breached) == (False, None)
    assert (found.calendar[10].date.isoformat(), found.calendar[10].aqi) == ("2018-01-11", 57)


def test_a_rose_puts_north_on_both_sides_of_zero():
    direction, speed = np.resize([355, 5, 90, 200], 400), np.resize([3, 3, 7, 0.2], 400)
    rose = analysed(np.full(400, 9), wind_speed=speed, wind_direction=direction).wind_rose
    assert (rose.shares[1][0], rose.shares[3][4], rose.calm, np.sum(rose.shares)) == (0.5, 0.25, 0.25, 0.75)


@settings(max_examples=15)
@given(
    st.integers(1, 24 * 120), st.floats(0, 0.9), st.sampled_from(["Europe/Paris", "America/Santiago", "UTC"])
)
def test_any_length_with_any_gaps_gives_finite_figures_and_true_correlations(hours, missing, zone):
    random = np.random.default_rng(hours)
    values = np.where(
        random.random((2, hours)) < missing,
        np.nan,
        random.gamma(2, 9, hours) + random.random((2, hours)) * 30,
    )
    values[:, 0] = 1
    found = analysed(*values, zone=zone)
    assert "nan" not in repr(found)
    if (both := ~np.isnan(values).any(axis=0)).sum() >= 168:
        assert found.correlations.pearson[0][1] == pytest.approx(np.corrcoef(values[:, both])[0, 1], abs=1e-3)
