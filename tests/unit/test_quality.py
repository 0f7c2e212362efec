from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.errors import InputError
from shared.readings.correction import corrected, fit_calibration
from shared.readings.files import read_readings
from shared.readings.hourly import HOUR, hourly_means
from shared.readings.quality import LOOKBACK, Overruling, list_flags, with_flags, without_flagged
from shared.readings.stations import Station, read_stations
from shared.readings.table import RAW_SCHEMA, in_schema
from shared.readings.variables import POLLUTANTS
from tests.cities import END


def site(name="a", **details):
    return Station(**{"id": name, "name": name, "latitude": 0, "longitude": 0, "timezone": "UTC"} | details)


def series(name="a", step=HOUR, **columns):
    rows = pl.DataFrame(columns, dict.fromkeys(columns, pl.Float64))
    times = pl.Series([END + place * step for place in range(len(rows))])
    return in_schema(rows.with_columns(station=pl.lit(name), time=times), RAW_SCHEMA)


def flags(rows, stations=None, variable="pm25", **options):
    return with_flags(rows, stations or [site()], **options).filter(station="a")[f"{variable} flag"].to_list()


def test_error_codes_are_flagged_and_zero_is_not():
    rows = series(pm25=[4, 0, -1, 99999, 2], co=[900, 900_000, 9999, 800, None])
    assert flags(rows) == [None, None, "impossible", "impossible", None]
    assert flags(rows, variable="co") == [None, "impossible", "error_code", None, None]
    assert without_flagged(with_flags(rows, [site()]))["pm25"].mean() == 2


def test_a_dead_channel_is_not_averaged_in():
    assert flags(series(pm25=[60, 60, 3], pm25_gap=[-120, 8, 4])) == ["channels_disagree", None, None]


def test_a_value_is_stuck_after_a_day_unless_the_air_is_clean():
    assert flags(series(pm25=[37] * 26 + [38])) == [None] * 24 + ["stuck"] * 2 + [None]
    assert flags(series(pm25=[0] * 25))[-1] == "stuck"
    assert not any(flags(series(pm25=[3] * 60)))


def test_a_sensor_at_the_top_of_its_range():
    assert flags(series(pm25=[700, 999.9, 999.9, 800])) == [None, None, "saturated", None]


def test_a_lone_spike_is_flagged_but_an_episode_is_not():
    spike = {"pm25": [20, 21, 22, 800, 750]}
    assert flags(series(**spike)) == [None, None, None, "spike", None]
    assert not any(flags(series(**spike, so2=[8, 9, 8, 200, 150])))
    both = pl.concat([series(**spike), series("b", pm25=[20, 20, 20, 300, 300])])
    assert not any(flags(both, [site(), site("b", latitude=0.1)]))
    assert "spike" in flags(both, [site(), site("b", latitude=3)])


def test_an_overruling_lifts_or_sets_flags_but_allows_nothing_impossible():
    rows, end = series(pm25=[20, 21, 800, -5]), END + 9 * HOUR
    rulings = [Overruling("a", "pm25", END, end, True), Overruling("a", "pm25", END, END + HOUR, False)]
    assert flags(rows, overrulings=rulings) == ["invalid", None, None, "impossible"]


@given(
    st.lists(
        st.tuples(st.sampled_from([None, 0, 3, 37, 800, 999.9]), st.integers(1, 30)), min_size=2, max_size=6
    ),
    st.data(),
)
def test_a_flag_needs_no_later_reading_and_none_before_the_lookback(runs, data):
    rows = series(pm25=[value for value, length in runs for _ in range(length)])
    hour = data.draw(st.integers(0, len(rows) - 1))
    assert flags(rows[max(hour - LOOKBACK // HOUR, 0) : hour + 1])[-1] == flags(rows)[hour]


def test_a_burst_of_readings_is_not_an_hour():
    burst = series(step=timedelta(seconds=10), pm25=[5] * 60)
    assert hourly_means(burst, [site(interval_minutes=5)])["pm25"].to_list() == [None]
    minutes = series(step=timedelta(minutes=1), pm25=[5] * 104)
    assert hourly_means(minutes, [site(interval_minutes=1)])["pm25"].to_list() == [5, None]


@pytest.mark.parametrize(
    ("correction", "raw", "humidity", "expected"),
    [
        ("epa-atm", 1, 90, 0),
        ("epa-atm", 20, 50, 11.92),
        ("epa-atm", 40, 50, 27.64),
        ("epa-atm", 235, 50, 200.04),
        ("epa-atm", 400, 50, 420.41),
        ("epa-atm", 40, None, None),
        ("epa-cf1", 100, 50, 53.84),
        ("epa-cf1", 590, 50, 345.65),
        ("epa-cf1", 800, 50, 586.48),
        ("none", 40, 50, 40),
    ],
)
def test_the_epa_correction(correction, raw, humidity, expected):
    found = corrected(series(pm25=[raw], humidity=[humidity]), [site(correction=correction)])["pm25"].item()
    assert found == pytest.approx(expected, abs=0.005)


def test_a_calibration_recovers_the_reference_or_is_refused():
    random = np.random.default_rng(0)
    truth, humidity = random.gamma(4, 8, 300), random.uniform(30, 90, 300)
    sensor, reference = series(pm25=2 * truth + 0.2 * humidity, humidity=humidity), series("b", pm25=truth)
    calibration, figures = fit_calibration(sensor, reference, "pm25")
    np.testing.assert_allclose(
        corrected(sensor, [site(correction="epa-atm", calibrations=[calibration])])["pm25"], truth
    )
    assert figures["mae_calibrated"] < 1e-6 < figures["mae_raw"]
    with pytest.raises(InputError, match="does not follow"):
        fit_calibration(sensor, series("b", pm25=truth[::-1]), "pm25")


def test_beijings_fireworks_pass(reference_folder):
    folder = reference_folder / "data/beijing"
    rows = read_readings(folder / "readings.csv.gz")
    flagged = list_flags(with_flags(rows, read_stations(folder / "stations.csv")))
    assert len(flagged) < 1e-4 * sum(rows[name].count() for name in POLLUTANTS)
    assert rows["pm25"].max() > 900
    assert "pm25" not in flagged["variable"]
