import csv
import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from shared.aqi.catalogue import STANDARDS, with_aqi
from shared.aqi.observed import daily_rows, hourly_rows
from shared.aqi.united_states import PPB, nowcast
from shared.readings.files import load_cube
from shared.readings.hourly import HOUR
from shared.readings.table import SCHEMA, in_schema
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


@pytest.mark.parametrize(
    ("standard", "levels", "expected"),
    [
        ("us-epa-2024", {"pm25": 400}, "649"),
        ("us-epa-2024", {"pm25": 9.09}, "50"),
        ("cn-hj633-2012", {"pm25": 650}, "500"),
        ("cn-hj633-2012", {"co": 900}, "9"),
        ("in-naqi", CLEAN | {"no2": 45}, "56"),
        ("in-naqi", CLEAN | {"o3": 300}, "318"),
        ("in-naqi", {"pm25": 45, "no2": 45}, "nan"),
        ("in-naqi", {"so2": 45, "no2": 45, "o3": 45}, "nan"),
        ("vn-aqi-2019", {"no2": 130.8}, "nan"),
        ("eea-2024", {"pm25": 5.4, "co": 90_000}, "2"),
        ("eea-legacy", {"pm25": 900}, "6"),
        ("uk-daqi", {"pm25": 35.6, "no2": 10}, "4"),
        ("ca-aqhi", {"o3": 0, "no2": 0, "pm25": 0}, "1"),
        ("ca-aqhi", {"o3": 60 * PPB["o3"], "no2": 40 * PPB["no2"], "pm25": 35}, "8"),
        ("ca-aqhi", {"o3": 30 * PPB["o3"], "no2": 10 * PPB["no2"], "pm25": 200}, "10+"),
        ("ca-aqhi", {"pm25": 80}, "nan"),
        ("ca-aqhi-plus", {"o3": 30 * PPB["o3"], "no2": 20 * PPB["no2"], "pm25": 10}, "4"),
        ("ca-aqhi-plus", {"o3": 30, "no2": 20, "pm25": 80.1}, "9"),
    ],
)
def test_index_after_a_steady_day(standard, levels, expected):
    assert STANDARDS[standard].label(hourly(standard, 24, **levels).value[0, -1]) == expected


@each_standard
def test_no_table_has_a_hole_or_a_step_down(standard):
    for row, scale in STANDARDS[standard].scales.items():
        top = min(scale.segments[-1][1], 2 * scale.segments[-1][0] or np.inf)
        index = scale.index(np.linspace(scale.segments[0][0], top, 20_001) * scale.step)
        assert (np.diff(index) >= 0).all(), row
    assert all(STANDARDS[standard].limit(name) > 0 for name in POLLUTANTS)


def table(start, **columns):
    rows = pl.DataFrame(columns, dict.fromkeys(columns, pl.Float64))
    times = pl.Series(
        [datetime.fromisoformat(start).astimezone(UTC) + hour * HOUR for hour in range(len(rows))]
    )
    return in_schema(rows.with_columns(time=times), SCHEMA)


def indices(rows, standard):
    return hourly_rows(rows, standard, rows["time"][0], rows["time"][0] + 99 * HOUR)


def test_nowcast_starts_at_the_second_hour_and_outlasts_one_gap():
    rows = indices(table("2024-01-01T00:00Z", pm25=[50, 100]), "us-epa-2024")
    assert [row["aqi"] for row in rows] == [None, 170, 170]


def test_china_has_the_edition_of_each_date():
    rows = table(
        "2026-02-28T00:00+08:00", **{name: [level] * 48 for name, level in (CLEAN | {"pm25": 60}).items()}
    )
    expected = [(82, "cn-hj633-2012"), (100, "cn-hj633-2026")]
    assert [(row["aqi"], row["standard"]) for row in indices(rows, "cn-hj633")[23:25]] == expected
    assert [
        (row["aqi"], row["standard"]) for row in daily_rows(rows, "Asia/Shanghai", "cn-hj633")
    ] == expected


@each_standard
def test_a_day_of_two_hours_has_no_index(standard):
    rows = table("2026-03-29T00:00+01:00", **{name: [200] * 25 for name in POLLUTANTS})
    short, begun = daily_rows(rows, "Europe/Berlin", standard)
    assert (short["aqi"] > 0, short["hours_in_day"], short["complete"]) == (True, 23, True)
    assert (begun["aqi"], begun["hours"]["pm25"], begun["hours_in_day"]) == (None, 2, 24)


def test_ozone_windows_reach_into_the_day_before_only_where_the_standard_says():
    rows = table("2026-07-09T17:00Z", o3=[200] * 7 + [10] * 24, pm25=[1] * 31)
    found = {
        name: daily_rows(rows, "UTC", name)[-1]["sub_indices"]["o3"]
        for name in ("vn-aqi-2019", "cn-hj633-2026")
    }
    assert found == {"vn-aqi-2019": 158, "cn-hj633-2026": 5}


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


def test_reference_cases(reference_folder):
    with (reference_folder / "reference/aqi-cases.csv").open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file))
    assert len(cases) >= 120
    for case in cases:
        standard = STANDARDS[case["standard"]]
        pollutant = column_of(case["pollutant"])
        ppb = PPB.get(pollutant, 0)
        factor = {"ug/m3": 1, "mg/m3": 1000, "ppb": ppb, "ppm": 1000 * ppb}[case["unit"]]
        scale = standard.scales[pollutant, case["averaging"].replace("nowcast", "24h")]
        (index,) = scale.index(np.array([float(case["concentration"]) * factor]))
        found = ("", "") if np.isnan(index) else (standard.label(index), standard.category(index).name)
        assert found == (case["expected_index"], case["expected_category"]), case


def test_reference_nowcasts(reference_folder):
    cases = json.loads((reference_folder / "reference/nowcast-cases.json").read_bytes())["cases"]
    assert cases
    for case in cases:
        hours = np.array([case["hourly_oldest_first"]], float)
        concentrations = np.full((1, 12, 6), np.nan)
        concentrations[..., POLLUTANTS.index(column_of(case["pollutant"]))] = hours
        found = (
            nowcast(hours, rescaled_at_half=case["standard"] == "us-epa-2024")[0, -1],
            STANDARDS[case["standard"]].hourly(concentrations).value[0, -1],
        )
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
