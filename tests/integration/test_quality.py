from datetime import timedelta

import polars as pl
import pytest

from tests.cities import END
from tests.integration.running import problem, this_hour

HOUR = timedelta(hours=1)


def post(platform, station, levels, end=END):
    rows = [
        {"station": station, "time": (end - age * HOUR).isoformat(), "pm25": level}
        for age, level in enumerate(levels[::-1], 1)
    ]
    platform.admin.post("/v1/readings", json=rows).raise_for_status()


def test_a_spike_stays_out_of_the_index_and_the_forecast_until_it_is_overruled(platform, station):
    post(platform, station, [20, 21, 22, 800])
    (flagged,) = platform.get("/v1/flags", station=station)["items"]
    assert (flagged["value"], flagged["flag"]) == (800, "spike")
    query = {"station": station, "standard": "cn-hj633"}
    assert [row["aqi"] for row in platform.get("/v1/aqi", **query)["items"]] == [29, 30, 32]
    assert platform.forecast(station)["origin"] < flagged["time"]

    span = {"from": flagged["time"], "to": END.isoformat()}
    ruling = (
        platform.admin.post(
            "/v1/overrulings", json={"station": station, "variable": "pm25", "valid": True} | span
        )
        .raise_for_status()
        .json()
    )
    assert platform.get("/v1/overrulings", station=station)["items"] == [ruling]
    assert platform.get("/v1/aqi", **query)["items"][-1]["aqi"] == 500
    platform.forecast(station, lambda forecast: forecast["origin"] == flagged["time"])
    platform.admin.delete(f"/v1/overrulings/{ruling['id']}").raise_for_status()
    assert platform.get("/v1/flags", station=station)["items"] == [flagged]


def test_a_neighbour_vouches_for_an_episode(platform, station):
    post(platform, station, [20, 21, 22, 800])
    post(platform, platform.add_station(f"{station}-near", network=station), [300])
    assert not platform.get("/v1/flags", station=station)["items"]


def test_each_station_has_a_status(platform, network):
    reports = {"ok": ([10, 11] * 42, 0), "faulty": ([37] * 30, 0), "silent": ([10, 11], 9), "new": None}
    for name, report in reports.items():
        station = platform.add_station(f"{network}-{name}", network=network)
        if report:
            post(platform, station, report[0], this_hour() - report[1] * HOUR)
    found = {each["state"]: each for each in platform.get("/v1/station-status", network=network)["items"]}
    assert {state: each["station"] for state, each in found.items()} == {
        name: f"{network}-{name}" for name in reports
    }
    assert (found["ok"]["completeness"], found["faulty"]["suspected_faults"]) == (
        {"pm25": 0.5},
        {"pm25": "stuck"},
    )


def test_a_fitted_calibration_applies_and_keeps_the_raw_values(platform, network):
    (reference,), readings = platform.add_city(network, END, days=9, stations=1)
    sensor = platform.add_station(f"{network}-sensor", network=network)
    path, request = f"/v1/stations/{sensor}/calibrations", {"reference": reference.id}
    assert "share 0 hours" in problem(platform.admin.post(path, json=request), 422)
    platform.post(readings.with_columns(station=pl.lit(sensor), pm25=2 * pl.col("pm25") + 6))
    assert platform.admin.post(path, json=request).json()["calibration"]["slope"] == pytest.approx(0.5)
    level, raw = (
        platform.get("/v1/readings", station=sensor, raw=raw)["items"][0]["pm25"] for raw in (False, True)
    )
    assert (level, raw) == pytest.approx((readings["pm25"][0], 2 * readings["pm25"][0] + 6))


def test_every_standard_serves_hours_days_and_forecasts(platform, network):
    (site,), _ = platform.add_city(network, END, days=4, stations=1)
    for standard in platform.get("/v1/standards")["items"]:
        query, names = {"standard": standard["id"]}, {each["name"] for each in standard["categories"]}
        replies = [
            platform.get("/v1/aqi", station=site.id, **query)["items"][50],
            platform.get("/v1/aqi/daily", station=site.id, **query)["items"][2],
            platform.forecast(site.id, **query)["hours"][5]["aqi"],
            platform.get(f"/v1/forecasts/{site.id}/days", **query)["days"][1]["aqi"],
        ]
        assert {reply["category"] for reply in replies} <= names, standard["id"]
    pages = [platform.get("/v1/aqi/daily", station=site.id, limit=2)]
    while pages[-1]["next"]:
        pages.append(platform.get("/v1/aqi/daily", station=site.id, limit=2, cursor=pages[-1]["next"]))
    assert [day for page in pages for day in page["items"]] == platform.get("/v1/aqi/daily", station=site.id)[
        "items"
    ]
