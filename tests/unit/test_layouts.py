"""Publishers' layouts. The fixtures are synthetic."""

import gzip
import json
from datetime import datetime
from io import BytesIO
from zipfile import ZipFile

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from shared.errors import InputError, LimitError
from shared.layouts.options import FileOptions
from shared.layouts.summary import survey
from shared.tables import delimited
from tests.commands import hazecast
from tests.exports import as_table, assert_holds, converted, samples, values

PLAIN = "station,time,pm25\npark,2026-07-10T12:00Z,7.5\n"
PLAIN_VALUES = {("park", "2026-07-10 12:00", "pm25"): 7.5}
AQS = (
    '"State Code","County Code","Site Num","Parameter Code","POC","Latitude","Longitude","Date Local",'
    '"Time Local","Date GMT","Time GMT","Sample Measurement","Units of Measure"\n'
    '"06","037","0016","44201",1,34.1,-117.8,"2026-07-10","04:00","2026-07-10","12:00",'
    '0.05,"Parts per million"\n'
    "6,37,16,88101,1,34.1,-117.8,7/10/2026,4:00,7/10/2026,12:00,9,Micrograms/cubic meter (LC)\n"
    "6,37,16,42601,1,34.1,-117.8,7/10/2026,4:00,7/10/2026,12:00,3,Parts per billion\n"
)
UK_AIR = """Hourly data
Site Name,,"Quay",,,,"Hill",
Latitude,,56.4,,,,55.1,
Longitude,,-2.9,,,,-3.2,
Date,Time,"Nitrogen dioxide",Status,"Ozone",Status,"Carbon monoxide",Status
2026-07-10,23:00:00,15,V ugm-3,No data,V ugm-3,0.2,P mgm-3
2026-07-10,24:00:00,16,S ugm-3,40,V ugm-3,No data,

End
"""
LONG = "location_id,datetime,parameter,units,value\n"
MAPPING = """
time = "{Day} {Hour}"
stamps = "end"
timezone = "+01:00"
station = "Site"
missing = [-1, 99999]
variables = { pm25 = "Fine", co = "CO" }
units = { pm25 = "ug/m3", co = "mg/m3" }
"""


def summary(text, **options):
    return survey(BytesIO(text.encode()), FileOptions(**options))


def test_every_published_sample_gives_its_values(reference_folder):
    for path, options, checks in samples(reference_folder):
        flags = [f"--{name}={value}" for name, value in options.items()]
        if checks:
            result = hazecast("convert", path, *flags)
            assert result.returncode == 0, result.stderr
            rows = as_table(result.stdout.encode())
        for check in checks:
            assert_holds(rows.filter(station=check["station"]) if check["station"] else rows, check)


def test_aqs_reads_the_same_after_a_spreadsheet_has_saved_it():
    found = values(AQS)
    assert found == {
        ("06-037-0016", "2026-07-10 12:00", "pm25"): 9,
        ("06-037-0016", "2026-07-10 12:00", "o3"): pytest.approx(98.09, abs=0.01),
    }
    understood = summary(AQS)
    assert (understood.skipped, understood.stations[0].latitude) == ({"it measures 42601": 1}, 34.1)


def test_sites_side_by_side_with_statuses_and_hours_that_end():
    assert values(UK_AIR) == {
        ("Quay", "2026-07-10 22:00", "no2"): 15,
        ("Quay", "2026-07-10 23:00", "o3"): 40,
        ("Hill", "2026-07-10 22:00", "co"): 200,
    }
    assert [(each.id, each.longitude) for each in summary(UK_AIR).stations] == [
        ("Hill", -3.2),
        ("Quay", -2.9),
    ]


@pytest.mark.parametrize("piece", [7, 60, 10_000])
def test_stacked_blocks_with_their_own_titles_and_columns(monkeypatch, piece):
    monkeypatch.setattr(delimited, "PIECE", piece)
    period = "10-07-2026 10:00,10-07-2026 11:00"
    text = (
        f"Station,North\nFrom Date,To Date,PM2.5\n{period},40\n\nStation,South\nFrom Date,To "
        f"Date,CO,NO2\n{period},0.9,None\n"
    )
    assert values(text) == {
        ("North", "2026-07-10 04:30", "pm25"): 40,
        ("South", "2026-07-10 04:30", "co"): 900,
    }


def test_a_mapping_with_a_fixed_offset_and_error_codes():
    rows = "".join(f"a,2026-03-29,{hour}:00,{hour},\n" for hour in range(1, 25))
    assert converted(f"Site,Day,Hour,Fine,CO\n{rows}", mapping=MAPPING)["time"].n_unique() == 24
    text = "Site,Day,Hour,Fine,CO\na,2026-07-10,14:00,0,0.9\na,2026-07-10,15:00,-1,99999\n"
    assert values(text, mapping=MAPPING) == {
        ("a", "2026-07-10 12:00", "pm25"): 0,
        ("a", "2026-07-10 12:00", "co"): 900,
    }


def test_a_row_for_each_day():
    mapping = 'shape = "hours"\ntime = "day"\nhour_prefix = "H"\nstamps = "end"\nvariables = { o3 = "o3" }'
    found = values(
        "day,H01,H24\n2026-07-10,5,6\n", mapping=mapping, timezone="UTC", station="a", unit=["o3=ug/m3"]
    )
    assert found == {("a", "2026-07-10 00:00", "o3"): 5, ("a", "2026-07-10 23:00", "o3"): 6}


@pytest.mark.parametrize(
    "stamp",
    [
        "2026-07-14 15:00",
        "14/07/2026 15:00",
        "7/14/2026 3:00 PM",
        "14.07.2026 15.00.00",
        "14-Jul-2026 15:00",
        "2026/7/14 15:00:00",
        "July 14, 2026 3 pm",
        "20260714T1500",
    ],
)
def test_dates_as_people_spell_them(stamp):
    assert values(f'station,time,pm25\na,"{stamp}",1', timezone="Europe/Berlin") == {
        ("a", "2026-07-14 13:00", "pm25"): 1
    }


def test_the_hour_that_comes_twice_in_autumn():
    rows = "".join(f"a,2026-10-25 {hour}:00,{value}\n" for value, hour in enumerate([1, 2, 2, 3]))
    assert converted(f"station,time,pm25\n{rows}", timezone="Europe/Berlin")["time"].dt.hour().to_list() == [
        23,
        0,
        1,
        2,
    ]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("when,dust\n2026-07-10 12:00,1\n", {}, "--mapping"),
        (PLAIN.replace("Z", ""), {}, "--timezone"),
        ("station,time,pm25\na,01/02/2026 00:00,1\n", {"timezone": "UTC"}, "--date-order"),
        ("station,time,pm25\na,2026-03-29 02:00,1\n", {"timezone": "Europe/Berlin"}, "fixed offset"),
        ("date,ws,wd,co\n2026-07-10T12:00Z,1,2,3\n", {"station": "a"}, "--unit co="),
        ("date,ws,wd,no2\n2026-07-10T12:00Z,1,2,3\n", {}, "--station"),
        (LONG + "1,2026-07-10T12:00Z,pm25,AQI,154\n", {}, "'AQI' is not one of its units"),
        (LONG + "1,2026-07-10T12:00Z,co,,900\n", {}, "is not one of its units"),
        (LONG + "1,2026-07-10T12:00Z,co,ppm,1\n", {"unit": ["co=mg/m3"]}, "it states co in ppm"),
        (PLAIN, {"mapping": "variables = 3"}, "the mapping: variables"),
    ],
)
def test_what_cannot_be_known_is_refused_with_the_option_that_settles_it(text, options, cause):
    with pytest.raises(InputError, match=cause):
        converted(text, **options)


def test_gases_are_converted_at_the_reference_temperature():
    text = (
        LONG
        + "1,2026-07-10T12:00Z,co,ug/m3,900\n2,2026-07-10T12:00Z,co,mg/m³,0.9\n3,2026-07-10T12:00Z,co,ppm,1\n"
    )
    assert converted(text)["co"].round(1).to_list() == [900, 900, 1144.9]
    assert converted(text, reference_celsius=20)["co"].round(1).to_list() == [900, 900, 1164.4]


def zipped(**members):
    with ZipFile(packed := BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


def workbook():
    with xlsxwriter.Workbook(packed := BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Export"])
        sheet.write_row(2, 0, ["Station", "Time", "PM2.5"])
        sheet.write_row(3, 0, ["park", None, 7.5])
        sheet.write_datetime(
            3, 1, datetime.fromisoformat("2026-07-10T12:00"), book.add_format({"num_format": "d/m/yy h:mm"})
        )
    return packed.getvalue()


def parquet():
    converted(PLAIN).write_parquet(packed := BytesIO())
    return packed.getvalue()


@pytest.mark.parametrize(
    "pack",
    [
        lambda: gzip.compress(PLAIN.encode()),
        lambda: zipped(readme="Notes", data=gzip.compress(PLAIN.encode())),
        lambda: json.dumps([{"station": "park", "time": "2026-07-10T12:00Z", "pm25": 7.5}]),
        workbook,
        parquet,
    ],
)
def test_every_container_gives_the_same_values(pack):
    assert values(pack(), timezone="UTC") == PLAIN_VALUES


def test_a_cut_or_deeply_nested_archive_is_refused(tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(PLAIN.encode())[:-9])
    assert "cut.gz: cannot read" in hazecast("convert", tmp_path / "cut.gz").stderr
    data = PLAIN.encode()
    for _ in range(5):
        data = gzip.compress(data)
    with pytest.raises(LimitError, match="nested"):
        converted(data)


@given(
    st.sampled_from([AQS, UK_AIR, PLAIN]),
    st.integers(0, 400),
    st.text(',;"\n\0(a1.:/-é ', max_size=8),
    st.integers(0, 9),
)
def test_a_damaged_file_gives_rows_or_a_clear_error(text, place, inserted, removed):
    place %= len(text)
    try:
        outcome = summary(text[:place] + inserted + text[place + removed :]).rows
    except InputError as error:
        outcome = len(str(error))
    assert outcome > 0


def test_a_dry_run_says_what_was_understood(tmp_path):
    (tmp_path / "aqs.csv").write_text(AQS)
    shown = hazecast("convert", tmp_path / "aqs.csv", "--dry-run").stdout
    assert all(
        fact in shown
        for fact in (
            "us-aqs",
            "06-037-0016",
            "2026-07-10T12:00",
            "Parts per million",
            "1 where it measures 42601",
        )
    )


@pytest.mark.parametrize(
    ("text", "station"),
    [
        ("station,time,pm25,Remarks\n12.0,2026-07-10T12:00Z,1023.5,new filter\n", "12.0"),
        ("station;time;pm25\npark;2026-07-10T12:00Z;1\xa0023,5\n", "park"),
        (LONG + "12.0,2026-07-10T13:00Z,pm25,ug/m3,1 023.5\n", "12"),
    ],
)
def test_remarks_spaced_thousands_and_ids_as_a_spreadsheet_writes_them(text, station):
    assert values(text) == {(station, "2026-07-10 12:00", "pm25"): 1023.5}
