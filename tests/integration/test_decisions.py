"""Days, places, whole networks, past forecasts and their verification."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from shared.readings.synthetic import synthetic_city
from tests.cities import END
from tests.integration.running import problem

DAYS = 6
NETWORK = "decided"


@pytest.fixture(scope="module")
def city(platform):
    """A forecast from 23:00 of each of its last days, by the baseline."""
    sites, readings = synthetic_city(END, days=15, stations=3, network=NETWORK)
    sites = [site.model_copy(update={"latitude": 50 + place / 10}) for place, site in enumerate(sites)]
    for site in sites:
        platform.add_station(site.id, **site.model_dump(exclude={"id"}))
    for back in reversed(range(DAYS)):
        until = END - timedelta(days=back)
        platform.post(readings.filter(pl.col("time") < until))
        platform.forecast(sites[0].id, origin=(until - timedelta(hours=1)).isoformat())
    return sites, readings


def test_each_local_day_has_an_index_and_probabilities(platform, city):
    path = f"/v1/forecasts/{NETWORK}-1/days"
    days = platform.get(path)["days"]
    assert [day["date"] for day in days] == ["2024-03-01", "2024-03-02", "2024-03-03"]
    for day in days:
        assert sum(day["categories"].values()) == pytest.approx(1)
        assert day["aqi"]["q10"] < day["aqi"]["value"] < day["aqi"]["q90"]
        assert day["categories"][day["aqi"]["category"]] > 0.2
        assert (day["pm25_24h"]["limit"], day["o3_8h"]["limit"]) == (35.4, 137.3)
    at_median = platform.get(path, pm25_limit=days[1]["pm25_24h"]["q50"], standard="cn-hj633-2012")["days"][1]
    assert at_median["pm25_24h"]["probability"] == pytest.approx(0.5, abs=0.02)
    assert "Excellent" in at_median["categories"]


def test_a_network_comes_in_one_request_as_json_or_csv(platform, city):
    singles = [platform.get(f"/v1/forecasts/{site.id}") for site in city[0]]
    assert platform.get("/v1/forecasts", network=NETWORK) == {"items": singles, "next": None}
    cursor = platform.get("/v1/forecasts", network=NETWORK, limit=2)["next"]
    assert platform.get("/v1/forecasts", network=NETWORK, cursor=cursor)["items"] == singles[2:]
    table = pl.read_csv(
        platform.admin.get(f"/v1/forecasts?network={NETWORK}", headers={"Accept": "text/csv"}).content
    )
    assert table["no2_q90"].to_list() == [hour["no2"]["q90"] for each in singles for hour in each["hours"]]


def test_a_place_between_stations(platform, city):
    site = city[0][0]
    reply = platform.get("/v1/point-forecast", latitude=site.latitude + 0.001, longitude=site.longitude)
    assert [source["station"] for source in reply["sources"]] == [each.id for each in city[0]]
    own = platform.get(f"/v1/forecasts/{site.id}")["hours"][5]
    assert reply["hours"][5]["pm25"]["q50"] == pytest.approx(own["pm25"]["q50"], rel=0.03)
    assert reply["hours"][5]["aqi"]["value"] == pytest.approx(own["aqi"]["value"], rel=0.03)
    far = platform.admin.get("/v1/point-forecast", params={"latitude": -60, "longitude": 0})
    assert "within 50 km" in problem(far, 404)


def test_past_forecasts_by_origin_and_by_lead(platform, city):
    path = f"/v1/forecasts/{NETWORK}-1"
    first = platform.get(f"{path}/history", lead=24, limit=4)
    items = first["items"] + platform.get(f"{path}/history", lead=24, cursor=first["next"])["items"]
    assert len(items) == DAYS
    assert items[1]["hours"] == [platform.get(path, origin=items[1]["origin"])["hours"][23]]
    assert "no forecast from 2020" in problem(
        platform.admin.get(path, params={"origin": "2020-01-01T00:00Z"}), 404
    )


def test_verification_counts_settled_and_recent_forecasts_once(platform, city):
    station = city[0][1].id
    observed = city[1].filter(station=station)["pm25"]
    errors, naive = [], []
    for back, past in enumerate(reversed(platform.get(f"/v1/forecasts/{station}/history")["items"])):
        origin = len(observed) - 1 - 24 * back
        truth = observed[origin + 1 : origin + 25].to_numpy()
        errors += list(np.array([hour["pm25"]["q50"] for hour in past["hours"][: len(truth)]]) - truth)
        naive += list(observed.forward_fill()[origin] - truth)
    assert platform.sql("SELECT count(*) FROM verifications WHERE station = %s", station) == [(2,)]

    def row(**query):
        items = platform.get("/v1/verification", **query)["items"]
        return next(item for item in items if (item["pollutant"], item["leads"]) == ("pm25", "1-24"))

    mae, found = np.nanmean(np.abs(errors)), row(station=station)
    expected = (~np.isnan(errors)).sum(), mae, np.nanmean(errors), 1 - mae / np.nanmean(np.abs(naive))
    assert (found["count"], found["mae"], found["bias"], found["skill"]) == pytest.approx(expected, abs=1e-3)
    assert row(network=NETWORK)["count"] == sum(row(station=site.id)["count"] for site in city[0])
    assert len(platform.get("/v1/verification", station=station, leads="hours")["items"]) == 6 * 72
    assert platform.get("/v1/verification", station=station, version=99_999)["items"] == []
