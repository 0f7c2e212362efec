import csv
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from shared.aqi.catalogue import STANDARDS, with_aqi
from shared.aqi.united_states import PPB, nowcast
from shared.readings.files import load_cube
from shared.readings.variables import POLLUTANTS

CLEAN = dict.fromkeys(POLLUTANTS, 1.0)
each_standard = pytest.mark.parametrize("standard", STANDARDS)


def hourly(standard, hours=3, **levels):
    row = [levels.get(name, np.nan) for name in POLLUTANTS]
    return STANDARDS[standard].hourly(np.tile(row, (1, hours, 1)).astype(float))


def column_of(label):
    return label.lower().replace(".", "")


@pytest.mark.parametrize(
    ("standard", "levels", "expected"),
    [
        ("cn-hj633-2012", {"pm25": 55}, 75),
        ("cn-hj633-2012", {"pm25": 55.1}, 76),
        ("cn-hj633-2012", {"co": 5500}, 55),
        ("cn-hj633-2026", CLEAN | {"pm25": 55}, 90),
        ("us-epa-2024", {"pm25": 22.25}, 75),
        ("us-epa-2024", {"pm10": 104.9, "pm25": 2}, 75),
    ],
)
def test_index_of_a_steady_level(standard, levels, expected):
    assert hourly(standard, **levels).value[0, -1] == expected


def test_china_2026_withholds_a_low_index_from_too_few_pollutants():
    assert np.isnan(hourly("cn-hj633-2026", pm25=30).value[0, -1])
    assert hourly("cn-hj633-2026", pm25=115).value[0, -1] == 150


def test_china_names_no_dominant_pollutant_in_excellent_air_and_all_in_a_tie():
    assert not hourly("cn-hj633-2012", pm25=35).dominant.any()
    assert hourly("cn-hj633-2012", pm25=75, pm10=150).dominant[0, -1].tolist() == [True] * 2 + [False] * 4


@each_standard
@given(pollutant=st.sampled_from(POLLUTANTS), levels=st.lists(st.floats(0, 9000), min_size=2, max_size=2))
def test_more_pollution_never_gives_a_lower_index(standard, pollutant, levels):
    low, high = (hourly(standard, 24, **CLEAN | {pollutant: level}).value[0, -1] for level in sorted(levels))
    assert low <= high


@each_standard
@given(arrays(float, (1, 30, 6), elements=st.floats(0, 1500) | st.just(np.nan)), st.integers(1, 29))
def test_an_hour_does_not_depend_on_later_ones(standard, concentrations, hours):
    index = STANDARDS[standard].hourly
    np.testing.assert_array_equal(
        index(concentrations[:, :hours]).value, index(concentrations).value[:, :hours]
    )


@each_standard
def test_reference_cases(standard, reference_folder):
    with (reference_folder / "reference/aqi-cases.csv").open(encoding="utf-8") as file:
        cases = [row for row in csv.DictReader(file) if row["standard"] == standard]
    assert cases
    for case in cases:
        pollutant = column_of(case["pollutant"])
        ppb = PPB.get(pollutant, 0)
        factor = {"ug/m3": 1, "mg/m3": 1000, "ppb": ppb, "ppm": 1000 * ppb}[case["unit"]]
        scale = STANDARDS[standard].scales[pollutant, case["averaging"]]
        (index,) = scale.index(np.array([float(case["concentration"]) * factor]))
        found = ("", "") if np.isnan(index) else (str(int(index)), STANDARDS[standard].category(index).name)
        assert found == (case["expected_index"], case["expected_category"]), case


def test_reference_nowcasts(reference_folder):
    cases = json.loads((reference_folder / "reference/nowcast-cases.json").read_bytes())["cases"]
    cases = [case for case in cases if case["standard"] == "us-epa-2024"]
    assert cases
    for case in cases:
        hours = np.array([case["hourly_oldest_first"]], float)
        concentrations = np.full((1, 12, 6), np.nan)
        concentrations[..., POLLUTANTS.index(column_of(case["pollutant"]))] = hours
        found = nowcast(hours)[0, -1], STANDARDS["us-epa-2024"].hourly(concentrations).value[0, -1]
        expected = np.array([case["nowcast"], case["expected_index"]], float)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6, err_msg=case["id"])


def test_nannings_published_index(reference_folder):
    folder = reference_folder / "data/nanning"
    cube = with_aqi(load_cube(folder / "readings.csv.gz", folder / "stations.csv"), "cn-hj633-2012")
    published = pl.read_csv(folder / "published-aqi.csv.gz", try_parse_dates=True).drop_nulls()
    rows = {station.id: row for row, station in enumerate(cube.stations)}
    index = cube.series("aqi")
    same = [index[rows[station], cube.hour_at(time)] == aqi for station, time, aqi in published.iter_rows()]
    assert np.mean(same) >= 0.999
