"""The commands that need no server."""

import re
import subprocess
import sys
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from shared.readings.synthetic import synthetic_city
from tests.cities import END, write_city
from tests.commands import hazecast

TEST_FROM = END - timedelta(days=6)


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return write_city(tmp_path_factory.mktemp("city"), *synthetic_city(END, days=30, stations=2))


def backtest(files, out, *flags, test_from=None):
    readings, stations = files
    times = ["--test-from", test_from or TEST_FROM.isoformat(), "--every", 24]
    return hazecast("backtest", readings, "--stations", stations, *times, "--out", out, "--workers=1", *flags)


def test_help_and_the_api_load_no_torch():
    code = """
import sys, hazecast.cli
hazecast.cli.build_app()
assert not {"numba", "polars", "torch"} & set(sys.modules)
from shared.settings import SERVICES
for name in SERVICES:
    __import__(f"services.{name}.app")
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_backtest_writes_the_forecast_file(city, tmp_path):
    result = backtest(city, tmp_path / "out.parquet", "--model", "persistence", "--horizon", 24)
    assert re.search(r"relative to persistence( +1\.000){3}", result.stdout), result.stderr
    table = pl.read_parquet(tmp_path / "out.parquet")
    assert table.columns == ["station", "origin", "lead", "variable", "q05", "q10", "q50", "q90", "q95"]
    assert table["origin"].unique().sort().to_list() == [TEST_FROM + timedelta(days=d) for d in range(5)]
    assert len(table) == 5 * 2 * 24 * 6


def test_backtest_forecasts_an_unlisted_station_and_says_so(tmp_path):
    stations, readings = synthetic_city(END, days=30, stations=2)
    files = write_city(tmp_path, stations[:1], readings)
    result = backtest(files, tmp_path / "out.parquet", "--model", "persistence")
    assert "does not list 'synthetic-2'" in result.stderr
    assert pl.read_parquet(tmp_path / "out.parquet")["station"].n_unique() == 2


def test_backtest_learns_nothing_from_the_test_period(tmp_path):
    stations, readings = synthetic_city(END, days=30, stations=2)
    later = pl.when(pl.col("time") > TEST_FROM).then(5).otherwise(1)
    tables = []
    for version in (readings, readings.with_columns(pl.col(pl.Float64) * later)):
        files = write_city(tmp_path, stations, version)
        backtest(
            files, tmp_path / "out.parquet", "--model", "vmd-gru", "--form", "channels", "--budget", "quick"
        )
        tables.append(pl.read_parquet(tmp_path / "out.parquet"))
    assert not tables[0].equals(tables[1])
    assert tables[0].filter(origin=TEST_FROM).equals(tables[1].filter(origin=TEST_FROM))


@pytest.mark.parametrize(
    ("flags", "test_from", "cause"),
    [
        ((), "2024-02-20T00:00:00", "--test-from: '2024-02-20T00:00:00' has no UTC offset"),
        ((), "2030-01-01T00:00:00Z", "where the readings end"),
        ((), "2024-02-05T00:00:00Z", "too little history"),
        (("--model", "lstm"), None, "--model: Input should be 'auto'"),
    ],
)
def test_backtest_names_what_is_wrong(city, tmp_path, flags, test_from, cause):
    result = backtest(city, tmp_path / "out.parquet", *flags, test_from=test_from)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr


def test_decompose_writes_modes_and_a_plot(city, tmp_path):
    flags = ["--method", "ceemdan", "--modes", 3, "--trials", 5, "--plot", tmp_path / "modes.png"]
    assert "choose one with --station" in hazecast("decompose", city[0], *flags).stderr
    table = pl.read_csv(hazecast("decompose", city[0], "--station", "synthetic-2", *flags).stdout.encode())
    assert table.columns == ["time", "pm25", "mode_1", "mode_2", "mode_3", "residual", "filled"]
    np.testing.assert_allclose(table[:, 2:6].sum_horizontal(), table["pm25"])
    assert 0 < table["filled"].sum() < 40
    assert (tmp_path / "modes.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("paper", "days", "headline"), [("nanning", 155, "SSA-VMD-GRU"), ("anhui", 25, "GCN_ATT")]
)
def test_reproduce_writes_one_self_contained_page(paper, days, headline, tmp_path):
    stations, readings = synthetic_city(END, days=days, stations=2, network="a<b>")
    columns = ["station", "time", "pm25", "no2"]
    readings = readings.with_columns(pl.exclude(columns) * None)
    path, _ = write_city(tmp_path, stations, readings)
    result = hazecast("reproduce", paper, path, "--budget", "quick", "--out", tmp_path / "report.html")
    assert result.returncode == 0, result.stderr
    page = (tmp_path / "report.html").read_text()
    for text in (headline, "persistence", "whole series first (LEAKS)", "that model, run live", "causal"):
        assert text in page
    assert set(re.findall(r'(?:src|href)="(#|\w+:)', page)) == {"#", "data:"}
    assert "<b>" not in page
