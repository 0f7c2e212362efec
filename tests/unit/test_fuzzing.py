import gzip
import json
from contextlib import suppress
from io import BytesIO
from zipfile import ZipFile

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from services.ingestion.single_posts import plain_rows
from shared.errors import InputError
from shared.layouts.options import FileOptions, RowOptions
from shared.layouts.reader import Reader
from shared.layouts.summary import survey
from shared.readings.stations import stations_in
from shared.readings.variables import VARIABLES
from shared.tables.containers import naming
from shared.tables.documents import read_document

TEXT = b'station,time,pm25,co\n"a",2024-01-01T00:00Z,1.5,300\nb,2024-01-01 01:00+08:00,,2e2\n'


def written(write):
    write(file := BytesIO())
    return file.getvalue()


def zipped(file):
    with ZipFile(file, "w") as archive:
        archive.writestr("a.csv", TEXT)


SAMPLES = [
    TEXT,
    TEXT.replace(b",", b";").replace(b"1.5", b"1,5"),
    TEXT.decode().encode("utf-16"),
    gzip.compress(TEXT, mtime=0),
    written(zipped),
    written(pl.read_csv(TEXT).write_excel),
    written(pl.read_csv(TEXT).write_json),
    b"station,name,latitude,longitude,timezone\na,A,1.5,2,UTC\n",
]
EDITS = st.tuples(
    st.floats(0, 1),
    st.integers(0, 4),
    st.binary(max_size=3) | st.sampled_from([b'"', b",", b"\n", b"\r", b"9" * 30]),
)


@settings(max_examples=400)
@given(st.sampled_from(range(len(SAMPLES))), st.lists(EDITS, min_size=1, max_size=3))
def test_a_damaged_file_is_read_or_refused_with_a_reason(sample, edits):
    data = SAMPLES[sample]
    for share, removed, added in edits:
        data = data[: (at := int(share * len(data)))] + added + data[at + removed :]
    with suppress(InputError), naming("file"):
        assert survey(BytesIO(data), FileOptions()).rows > 0
    with suppress(InputError), naming("file"):
        assert all(station.id for station in stations_in(BytesIO(data)))


@settings(max_examples=300)
@given(
    st.text(max_size=4) | st.sampled_from(["007", "NA", "null", "a b"]),
    st.from_regex(
        r"2[01][0-9]{2}-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[03]0(:[056]0(\.[0-9]{1,7})?)?(Z|[+-][01][0-9]:[03]0)",
        fullmatch=True,
    )
    | st.just("2024-02-29T10:00:00+05:30"),
    st.dictionaries(
        st.sampled_from(VARIABLES),
        st.none() | st.floats(-5, 400) | st.sampled_from([0, 999, 9999, True, "1"]),
        max_size=3,
    ),
)
def test_a_plain_row_means_what_the_general_reader_takes_it_to_mean(station, time, values):
    body, reader = json.dumps([{"station": station, "time": time} | values]).encode(), Reader(RowOptions())
    if plain := plain_rows(body):
        (general,) = reader.read_all([read_document(body, reader.recogniser())]).accepted.to_dicts()
        assert plain == [
            {name: general[name] for name in ("station", "time", *VARIABLES) if general.get(name) is not None}
        ]
