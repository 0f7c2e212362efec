import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from services.ingestion import batches
from shared.errors import InputError, LimitError
from shared.layouts.options import RowOptions
from shared.layouts.reader import Reader
from shared.readings.hourly import hourly_means
from shared.readings.stations import Station, read_stations
from shared.readings.table import SCHEMA, in_schema, merge_repeats, to_csv
from shared.readings.trailing import carried_forward, trailing_mean

CLEAN = "station,time,pm25,no2\na,2024-01-01T08:00:00+08:00,12.5,\nb,2024-01-01T01:00:00Z,7,30\n"
MIDNIGHT = datetime(2024, 1, 1, tzinfo=UTC)
STATIONS = "station,name,latitude,longitude,timezone\na,Park,22.8,108.3,Asia/Shanghai\n"


def posted(text, *, is_csv):
    reader = Reader(RowOptions())
    return reader.read_all(batches.Rows(text.encode(), is_csv).blocks(reader.recogniser()))


def from_csv(text):
    return posted(text, is_csv=True)


def from_json(rows):
    return posted(json.dumps(rows), is_csv=False)


def values(parsed):
    return in_schema(parsed.accepted, SCHEMA).select("station", "time", "pm25", "no2").rows()


def table(rows):
    return pl.DataFrame(rows).match_to_schema(SCHEMA, missing_columns="insert")


def station(**details):
    return Station(**{"id": "a", "name": "A", "latitude": 0, "longitude": 0, "timezone": "UTC"} | details)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace("12.5", "12,5"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("station,time,pm25,no2", "Station,TIME,PM2.5,NO2"),
        CLEAN.replace("T0", " 0"),
        CLEAN.replace("12.5,", "12.5,null"),
        CLEAN.replace("a,2024", '"a",2024'),
        CLEAN.replace("\n", ",\n"),
        "Hourly export\n\n" + CLEAN.replace("\nb", "\n\n,,,\nb") + "\n\n",
        CLEAN.rstrip(),
    ],
)
def test_files_as_people_save_them_give_the_same_rows(text):
    expected = [("a", MIDNIGHT, 12.5, None), ("b", MIDNIGHT + timedelta(hours=1), 7, 30)]
    assert values(from_csv(text)) == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("c,2024-01-01T00:00:00,1,2", "has no UTC offset"),
        ("c,01/02/2024 00:00,1,2", "day first or month first"),
        ("c,0024-01-01T00:00:00Z,1,2", "not between the years"),
        (",2024-01-01T00:00:00Z,1,2", "station: missing"),
        ("c,2024-01-01T00:00:00Z,high,2", "pm25: 'high' is not a number"),
        ("c,2024-01-01T00:00:00Z,1,NaN", "no2: 'NaN' is not a finite number"),
        ('c,2024-01-01T00:00:00Z,"1,234",2', "ambiguous"),
        ("c,2024-01-01T00:00:00Z,1", "3 cells but the header has 4"),
        ('c,2024-01-01T00:00:00Z,"1,2', "quotation mark"),
    ],
)
def test_a_bad_row_is_named_and_spoils_no_other(line, cause):
    parsed = from_csv(CLEAN.replace("\nb", f"\n{line}\nb"))
    (rejection,) = parsed.rejected
    assert (rejection.row, rejection.line) == (2, 3)
    assert cause in rejection.reason
    assert values(parsed) == values(from_csv(CLEAN))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        ("station,time,pm25\n", "no rows"),
        (CLEAN.replace("no2", "nox"), "unknown column 'nox'"),
        (CLEAN.replace("no2", "PM2.5"), "names pm25 twice"),
        (CLEAN.replace("pm25", ""), "column 3 has values but no name"),
    ],
)
def test_a_bad_table_is_refused_whole(text, cause):
    with pytest.raises(InputError, match=cause):
        from_csv(text)


def test_json_rows_are_judged_one_by_one():
    good = {"station": "a", "time": "2024-01-01T00:00:00Z", "pm25": 3}
    bad = [{"pm25": float("nan")}, {"pm25": True}, {"pm25": [1]}, {"pm2": 1}, {"time": 1704067200}]
    parsed = from_json([good, *(good | change for change in bad), 5])
    assert values(parsed) == [("a", MIDNIGHT, 3, None)]
    assert [rejection.row for rejection in parsed.rejected] == [2, 3, 4, 5, 6, 7]


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(batches, "MAX_ROWS", 1)
    with pytest.raises(LimitError, match="limit of 1"):
        from_csv(CLEAN)


@given(st.text(',;"\n\ra1.:TZ-é ', max_size=60))
def test_any_text_gives_rows_or_a_clear_error(text):
    parsed = from_csv(CLEAN + text)
    assert values(parsed)[:2] == values(from_csv(CLEAN))
    assert all(rejection.reason for rejection in parsed.rejected)


@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "station": st.text('ab,"é;', max_size=4).map("a".__add__),
                "time": st.integers(0, 10**9).map(lambda seconds: MIDNIGHT + timedelta(seconds=seconds)),
                "pm25": st.floats(allow_nan=False, allow_infinity=False),
            }
        ),
        min_size=1,
        max_size=5,
    )
)
def test_written_csv_reads_back_exactly(rows):
    assert from_csv(to_csv(table(rows))).accepted.select(SCHEMA.names()).equals(table(rows))


def test_a_repeat_replaces_values_and_erases_none():
    key = {"station": "a", "time": "2024-01-01T00:00:00Z"}
    merged = merge_repeats(from_json([key | {"pm25": 1, "no2": 2}, key | {"pm25": 3}]).accepted)
    assert merged.select("pm25", "no2").rows() == [(3, 2)]


def test_an_hour_needs_three_quarters_of_its_readings():
    minutes = [0, 15, 30, 60, 75]
    rows = [{"station": "a", "time": MIDNIGHT + timedelta(minutes=m), "pm25": float(m)} for m in minutes]
    assert hourly_means(table(rows), [station(interval_minutes=15)])["pm25"].to_list() == [15, None]


def test_hours_follow_the_local_clock_and_each_variables_own_mean():
    rows = [
        {"station": "a", "time": MIDNIGHT + timedelta(minutes=m), "wind_direction": d, "precipitation": 1.0}
        for m, d in ((30, 350.0), (60, 30.0))
    ]
    hours = hourly_means(table(rows), [station(timezone="Asia/Kolkata", interval_minutes=30)])
    assert hours.select("time", "wind_direction", "precipitation").rows() == [
        (MIDNIGHT + timedelta(minutes=30), 10, 2)
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (STATIONS.replace("22.8", "122.8"), "line 2: latitude"),
        (STATIONS.replace("Asia/Shanghai", "CST"), "not an IANA time zone"),
        (STATIONS.replace("a,Park", "=1+1,Park"), "line 2: id"),
        (STATIONS + "a,Park,1,2,UTC\n", "listed twice"),
    ],
)
def test_a_bad_stations_file_is_refused(tmp_path, text, cause):
    (tmp_path / "stations.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_stations(tmp_path / "stations.csv")


@given(arrays(float, (1, 30), elements=st.floats(0, 1000) | st.just(np.nan)), st.integers(1, 40))
def test_trailing_statistics_equal_their_definitions(series, hours):
    windows = [series[0, max(end - hours, 0) : end] for end in range(1, 31)]
    present = [window[~np.isnan(window)] for window in windows]
    expected = np.array([(each.mean(), each[-1]) if len(each) else (np.nan,) * 2 for each in present])
    np.testing.assert_allclose(trailing_mean(series, hours)[0], expected[:, 0], atol=1e-9)
    np.testing.assert_array_equal(carried_forward(series, hours)[0], expected[:, 1])
