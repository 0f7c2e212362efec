from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.errors import InputError
from shared.modelling.outside import OFFSETS, Outside, find_sources
from shared.modelling.recipes import STEPS, Source
from shared.modelling.weather_errors import with_errors
from shared.readings.covariates import COVARIATES, as_covariates
from shared.readings.files import load_covariates
from tests.cities import city_cube, foresight

CITY = city_cube(days=20, stations=2)
WEATHER = "issued,time,temperature,wind_speed\n2024-01-01T00:00Z,2024-01-01T09:00+08:00,-3.5,2\n"


def with_rows(rows):
    """From (variable, station, hour, hour of issue, value)."""
    timed = [(*row[:2], *(CITY.start + timedelta(hours=hour) for hour in row[2:4]), row[4]) for row in rows]
    return CITY.with_covariates(pl.DataFrame(timed, COVARIATES, orient="row"))


def known_at(cube, origin, source, station=0):
    return Outside(cube, [source]).at(np.array([[station]]), np.array([origin]))[0, 0, :, 0]


def load(tmp_path, text, *, inputs=False):
    (tmp_path / "file.csv").write_text(text)
    return load_covariates(*[tmp_path / "file.csv", None][:: -1 if inputs else 1])


@pytest.mark.parametrize(
    "text", [WEATHER, "Run 00Z\n" + WEATHER.replace(",", ";").replace(".5", ",5").upper()]
)
def test_a_weather_file_gives_a_row_for_each_value(tmp_path, text):
    table = load(tmp_path, text)
    assert table.select("variable", "value").rows() == [("temperature", -3.5), ("wind_speed", 2)]
    assert (table["time"] - table["issued"]).to_list() == [timedelta(hours=1)] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (WEATHER.replace("-3.5", "270"), "line 2: temperature: outside -90 to 70"),
        (WEATHER.replace("00:00Z", "00:00"), "issued: '2024-01-01T00:00' has no UTC offset"),
        (WEATHER.replace("2024", "2150"), "issued: it lies in the future"),
        ("time,temperature\n2150-01-01T00:00Z,1\n", "a value for a future time needs it"),
    ],
)
def test_a_bad_weather_file_names_its_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, text)


def test_an_inputs_file_names_its_own_columns(tmp_path):
    assert load(tmp_path, "time,Traffic\n2024-01-01T00:00Z,900\n", inputs=True)["variable"].to_list() == [
        "traffic"
    ]
    with pytest.raises(InputError, match="'temperature' is taken"):
        load(tmp_path, WEATHER, inputs=True)


@given(
    st.dictionaries(st.tuples(st.integers(90, 110), st.integers(180, 210)), st.integers(0, 99), min_size=1)
)
def test_each_hour_gets_the_newest_value_issued_by_the_origin(values):
    rows = sorted(("x", "", hour, halves / 2, float(value)) for (hour, halves), value in values.items())
    rows = list({(row[2], np.ceil(row[3])): row for row in rows}.values())
    expected = {hour: value for _, _, hour, issued, value in rows if issued <= 100}
    found = known_at(with_rows(rows), 100, Source(name="x"))
    np.testing.assert_array_equal(found, [expected.get(100 + offset, np.nan) for offset in OFFSETS])


def test_a_stations_own_value_comes_before_the_networks():
    cube = with_rows([("x", "", 101, 100, 1.0), ("x", "synthetic-2", 101, 99, 2.0)])
    assert [known_at(cube, 100, Source(name="x"), station)[STEPS] for station in (0, 1)] == [1, 2]


def test_a_forecast_for_another_height_is_brought_to_the_stations():
    rows = foresight(CITY, range(0, 400, 24), temperature="temperature")
    source, colder = Source(name="temperature", measured=True), rows.with_columns(pl.col("temperature") - 8)
    true, shifted = (
        known_at(CITY.with_covariates(as_covariates(each)), 360, source) for each in (rows, colder)
    )
    np.testing.assert_allclose(shifted, true, atol=1e-6)


def test_weather_counts_once_it_is_forecast_and_has_a_past():
    past = [("humidity", "", hour, hour, 50.0) for hour in range(300)]
    forecasts = [(name, "", 401, 400, 5.0) for name in ("humidity", "temperature", "pressure")]
    assert find_sources(with_rows(past), 400) == ()
    assert find_sources(with_rows(past + forecasts), 400) == (
        Source(name="humidity"),
        Source(name="temperature", measured=True),
    )


def test_simulated_errors_double_over_three_days_and_persist():
    errors = with_errors(np.zeros((4000, 72, 1)), ["temperature"], np.random.default_rng(0))[..., 0]
    assert errors.std(axis=0)[[0, -1]] == pytest.approx([1.3, 2.6], rel=0.05)
    assert np.corrcoef(errors[:, 30], errors[:, 31])[0, 1] == pytest.approx(0.9, abs=0.02)
