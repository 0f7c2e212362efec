import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import polars as pl
import pytest

from shared.readings.cube import Cube
from shared.readings.synthetic import synthetic_city
from shared.readings.table import TIME_FORMAT
from tests.cities import END, foresight, with_telling_pressure, write_city
from tests.integration.running import eventually, problem, running, this_hour

HOUR = timedelta(hours=1)


def weather_is(status):
    return lambda forecast: forecast["weather"]["status"] == status


def test_weather_is_used_exported_and_marked_when_it_runs_out(platform, network, tmp_path):
    sites, readings = synthetic_city(END, days=124, stations=2, network=network)
    readings = with_telling_pressure(readings)
    cube = Cube.from_hourly(readings, sites)
    origin, station = 120 * 24, sites[0].id
    files = write_city(tmp_path, sites, readings.filter(pl.col("time") <= cube.time_at(origin)))
    weather = tmp_path / "weather.csv"
    foresight(cube, [origin], pressure="pressure").write_csv(weather, datetime_format=TIME_FORMAT)
    imported = platform.command("import", files[0], "--stations", files[1], "--weather", weather)
    assert "72 rows accepted" in imported.stdout, imported.stderr
    version = platform.train(network)
    model = platform.get(f"/v1/models/{version}")
    assert model["informed_scores"]["25-48"] < model["scores"]["25-48"]
    served = platform.forecast(station, weather_is("used"))

    assert platform.command("export", tmp_path / "bundle", "--network", network).returncode == 0
    command = [sys.executable, tmp_path / "bundle", files[0], "--weather", weather]
    edge = pl.read_csv(subprocess.run(command, capture_output=True, check=True).stdout)
    expected = [list(hour["pm25"].values()) for hour in served["hours"]]
    np.testing.assert_allclose(edge.filter(station=station, variable="pm25")[:, 4:], expected, atol=0.011)

    platform.post(readings.filter(pl.col("time") <= cube.time_at(origin + 30)))
    assert platform.forecast(station, weather_is("partial"))["weather"]["hours"] == 42
    platform.post(readings)
    platform.forecast(station, weather_is("fallback"))
    assert "forecast without weather" in platform.command("forecast", station).stdout


def test_inputs_are_declared_before_they_are_posted(platform, station):
    query, row = {"network": station}, {"time": "2024-01-01T05:00Z", "traffic": 900}
    assert "declare one" in problem(platform.admin.post("/v1/inputs", params=query, json=row), 422)
    assert "taken" in problem(
        platform.admin.put("/v1/inputs/pm_25", params=query, json={"kind": "observed"}), 422
    )
    platform.admin.put("/v1/inputs/traffic", params=query, json={"kind": "observed"}).raise_for_status()
    rows = [
        row,
        row | {"station": station},
        row | {"issued": "2024-01-01T00:00Z"},
        row | {"station": "elsewhere"},
    ]
    receipt = platform.admin.post("/v1/inputs", params=query, json=rows).json()
    assert receipt["accepted"] == 2
    assert "declared as observed" in receipt["rejected"][0]["reason"]
    assert "unknown station 'elsewhere'" in receipt["rejected"][1]["reason"]
    assert platform.get("/v1/inputs", **query)["items"] == [
        {"name": "traffic", "kind": "observed", "unit": None}
    ]


class OpenMeteo(BaseHTTPRequestHandler):
    """Every value but the wind speed is its hour of the day."""

    def do_GET(self):
        url = urlsplit(self.path)
        query, today = dict(parse_qsl(url.query)), this_hour().replace(hour=0)
        self.server.queries.append(query)
        if url.path == "/v1/archive":
            first, last = (
                datetime.fromisoformat(query[name]).replace(tzinfo=UTC) for name in ("start_date", "end_date")
            )
        else:
            first, last = (
                today - timedelta(int(query["past_days"])),
                today + timedelta(int(query["forecast_days"]) - 1),
            )
        times = [first + hour * HOUR for hour in range((last - first) // HOUR + 24)]
        hourly = {name: [time.hour for time in times] for name in query["hourly"].split(",")}
        hourly["wind_speed_10m"] = [5 if query.get("wind_speed_unit") == "ms" else 18] * len(times)
        hourly["surface_pressure"] = [None] * len(times)
        as_numbers = query.get("timeformat") == "unixtime"
        hourly["time"] = [int(time.timestamp()) if as_numbers else f"{time:%Y-%m-%dT%H:%M}" for time in times]
        status, body = self.server.failure or (200, json.dumps({"latitude": 0.0, "hourly": hourly}))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def open_meteo():
    with ThreadingHTTPServer(("127.0.0.1", 0), OpenMeteo) as server:
        server.queries, server.failure = [], None
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_open_meteo_is_off_by_default(platform):
    assert platform.get("/v1/weather")["open_meteo"] is False
    assert platform.sql("SELECT count(*) FROM weather_fetches") == [(0,)]


def test_open_meteo_brings_forecasts_and_past_weather_and_outlives_failures(open_meteo, tmp_path):
    base = f"http://127.0.0.1:{open_meteo.server_port}/v1"
    urls = {"open_meteo_forecast_url": f"{base}/forecast", "open_meteo_archive_url": f"{base}/archive"}
    open_meteo.failure = 429, '{"error": true, "reason": "Minutely limit exceeded for s3cret"}'
    with running(tmp_path, open_meteo="true", open_meteo_key="s3cret", **urls) as platform:

        def fetch_until(wanted):
            def probe():
                status = platform.get("/v1/weather", network="city")
                return wanted(status["open_meteo_error"] or "") and status

            platform.sql("UPDATE weather_fetches SET due_at = now()")
            return eventually(probe)

        _, readings = platform.add_city("city")
        assert "s3cret" not in fetch_until(lambda error: "429" in error)["open_meteo_error"]
        open_meteo.failure = 200, "Unexpected error while streaming data"
        fetch_until(lambda error: "broke off" in error)
        open_meteo.failure, asked = None, this_hour()
        status = fetch_until(lambda error: not error)

        # Five calendar days reach least far from a day's last hour.
        assert datetime.fromisoformat(status["reaches"]) >= asked + 96 * HOUR
        assert datetime.fromisoformat(status["newest_issue"]) > datetime.now(UTC) - timedelta(minutes=5)
        start = readings["time"].min()
        past = dict(
            platform.sql("SELECT variable, value FROM covariates WHERE time = %s AND issued = time", start)
        )
        assert (past["temperature"], past["precipitation"], past["wind_speed"]) == (
            start.hour,
            (start.hour + 1) % 24,
            5,
        )
        assert "pressure" not in past
        assert open_meteo.queries[-1]["apikey"] == "s3cret"

        job = platform.ended(platform.submit("city"))
        read = {name for trial in platform.trials(job["id"]) for name in trial["trial"]["recipe"]["outside"]}
        assert read == {"temperature", "humidity", "precipitation", "wind_east", "wind_north"}
        assert "s3cret" not in "".join(log.read_text() for log in (platform.folder / "logs").iterdir())
