"""Reading exports in tests, and the spot checks of the published samples."""

import json
from datetime import datetime, timedelta
from io import BytesIO

import polars as pl
import pytest

from shared.layouts.options import FileOptions
from shared.layouts.summary import Survey
from shared.layouts.writing import write_canonical
from shared.readings.units import conversion

# The samples that name no station.
NAMELESS = ("openaq-v3", "AirQualityUCI", "openair", "purpleair", "open-meteo")


def converted(data, **options):
    """The canonical table of a file with no bad row."""
    survey, out = Survey(FileOptions(**options)), BytesIO()
    write_canonical(survey.batches(BytesIO(data.encode() if isinstance(data, str) else data)), out)
    assert not survey.rejected
    return as_table(out.getvalue())


def as_table(csv):
    text = pl.read_csv(csv, infer_schema=False)
    return text.with_columns(
        pl.exclude("station", "time").cast(pl.Float64), pl.col("time").str.to_datetime(time_zone="UTC")
    )


def values(data, **options):
    """Every value, as (station, time, variable): value."""
    rows = converted(data, **options).unpivot(index=["station", "time"]).drop_nulls().iter_rows()
    return {(station, f"{time:%Y-%m-%d %H:%M}", name): value for station, time, name, value in rows}


def samples(reference_folder):
    """Each one's path, the options that a user would give, and its checks."""
    folder = reference_folder / "data/formats"
    for name, expected in json.loads((folder / "expected.json").read_bytes()).items():
        options = {
            "timezone": expected["timezone"],
            "station": "sample" if name.startswith(NAMELESS) else None,
        }
        yield folder / name, {key: value for key, value in options.items() if value}, expected["checks"]


def assert_holds(rows, check):
    if check["time"]:
        start = datetime.fromisoformat(check["time"])
        rows = rows.filter(pl.col("time").is_between(start, start + timedelta(hours=1), closed="left"))
    factor, offset = conversion(check["variable"], check["unit"])
    expected = pytest.approx(check["value"] * factor + offset, rel=1e-4, abs=1e-4)
    assert rows[check["variable"]].mean() == expected, check
