from datetime import timedelta

import numpy as np
import pytest

from shared.aqi.catalogue import with_aqi
from shared.readings.cube import Cube
from tests.cities import END
from tests.integration.running import problem


@pytest.fixture(scope="module")
def city(platform):
    sites, readings = platform.add_city("analysed", END, days=10, stations=1)
    return Cube.from_hourly(readings, sites)


def test_the_aqi_follows_the_networks_standard_unless_another_is_named(platform, station):
    rows = [
        {"station": station, "time": f"2024-01-01T0{hour}:00Z", "pm25": 115, "no2": 20} for hour in (0, 1)
    ]
    platform.admin.post("/v1/readings", json=rows)

    def second_hour(**query):
        (item,) = platform.get(
            "/v1/aqi", station=station, **query, **{"from": rows[1]["time"], "to": "2024-01-01T02:00Z"}
        )["items"]
        return item["aqi"], item["category"], item["dominant"]

    assert second_hour() == (193, "Unhealthy", "pm25")
    platform.admin.put(f"/v1/networks/{station}", json={"standard": "cn-hj633-2012"})
    assert second_hour() == (150, "Lightly polluted", "pm25")
    assert second_hour(standard="us-epa-2024")[0] == 193


def test_running_means_reach_across_pages(platform, city):
    query = {"station": "analysed-1", "to": END.isoformat(), "limit": 50}
    pages = [platform.get("/v1/aqi", **query)]
    while pages[-1]["next"]:
        pages.append(platform.get("/v1/aqi", **query, cursor=pages[-1]["next"]))
    served = [item["aqi"] for page in pages for item in page["items"]]
    assert served == with_aqi(city, "us-epa-2024").series("aqi")[0].tolist()


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"standard": "who"}, "standard: Input should be"),
        ({"from": "2024-01-01T00:00:00"}, "from: '2024-01-01T00:00:00' has no UTC offset"),
        ({"from": "2025-01-01T00:00Z", "to": "2024-01-01T00:00Z"}, "`from` is after `to`"),
    ],
)
def test_a_bad_query_names_its_field(platform, city, query, cause):
    assert cause in problem(platform.admin.get("/v1/aqi", params={"station": "analysed-1"} | query), 422)


def test_grey_relational_ranking(platform, city):
    request = {"station": "analysed-1", "target": "pm25"}
    ranking = platform.admin.post("/v1/analyses/grey-relational", json=request).json()["ranking"]
    by_name = {row["variable"]: row for row in ranking}
    assert by_name.keys() == set(city.variables) - {"pm25"}
    assert by_name["pm10"]["selected"]
    assert by_name["pm10"]["pearson"] > 0.5 > 0 > by_name["wind_speed"]["pearson"]
    empty = platform.admin.post("/v1/analyses/grey-relational", json=request | {"to": "2000-01-01T00:00Z"})
    assert "no readings" in problem(empty, 422)


@pytest.mark.parametrize("method", ["vmd", "emd", "eemd", "ceemdan"])
def test_both_engines_decompose_values(platform, method):
    values = (50 + np.random.default_rng(0).normal(0, 4, 120).cumsum()).tolist()
    request = {"method": method, "values": values, "modes": 3, "trials": 3, "seed": 5}
    native, reference = (
        platform.admin.post("/v1/decompositions", json=request | {"engine": engine}).json()
        for engine in ("native", "reference")
    )
    np.testing.assert_allclose(np.sum(native["modes"], axis=0) + native["residual"], values)
    np.testing.assert_allclose(native["modes"], reference["modes"], atol=0.1)


def test_a_stations_series_is_decomposed_with_its_gaps_listed(platform, city):
    start = city.start + timedelta(days=1)
    request = {"method": "vmd", "station": "analysed-1", "variable": "no2", "from": start.isoformat()}
    reply = platform.admin.post("/v1/decompositions", json=request).json()
    total = np.sum(reply["modes"], axis=0) + reply["residual"]
    assert reply["filled"]
    total[reply["filled"]] = np.nan
    np.testing.assert_allclose(total, city.series("no2")[0, 24:])


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"values": [1, 2, None, 4]}, 422, "values.2"),
        ({"values": [1, 2]}, 422, "at least 4"),
        ({"values": None}, 422, "either `values`"),
        ({"modes": 0}, 422, "modes"),
        ({"values": [1] * 6000, "trials": 1000}, 413, "samples times trials"),
    ],
)
def test_a_bad_decomposition_names_its_cause(platform, change, status, cause):
    request = {"method": "eemd", "values": [1, 2, 3, 4]} | change
    assert cause in problem(platform.admin.post("/v1/decompositions", json=request), status)
