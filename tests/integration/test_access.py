import re

import httpx
import pytest

from tests.integration.running import ADMIN_KEY, PLACE, problem

WITH_THEIR_OWN_TOKEN = ("/v1/push", "/v1/sign-in")
INGESTING = ("readings", "weather", "inputs", "imports", "imports/stations")
READ_ONLY_POSTS = ("/v1/analyses", "/v1/decompositions")


@pytest.fixture(scope="module")
def routes(platform):
    paths = platform.client().get("/openapi.json").json()["paths"]
    return [
        (method.upper(), re.sub("{.*?}", "1", path))
        for path, methods in paths.items()
        for method in methods
        if path.startswith("/v1/") and not path.startswith(WITH_THEIR_OWN_TOKEN)
    ]


def test_one_document_describes_every_service(platform, routes):
    for path in ("keys", "readings", "aqi", "decompositions", "training-jobs", "models", "forecasts/1"):
        assert f"/v1/{path}" in dict(map(reversed, routes))
    document = platform.client().get("/openapi.json")
    named = set(re.findall(r'"#/components/schemas/([^"]+)"', document.text))
    assert named <= document.json()["components"]["schemas"].keys()
    assert "openapi.json" in platform.client().get("/docs").text


@pytest.mark.parametrize("key", [None, "wrong"])
def test_every_route_needs_a_key(platform, routes, key):
    for method, path in routes:
        assert "key" in problem(platform.client(key).request(method, path), 401)


def test_a_reader_changes_nothing_and_an_ingester_only_posts(platform, routes):
    reader, ingester = platform.client_with("read"), platform.client_with("ingest")
    for method, path in routes:
        if method != "GET" and not path.startswith(READ_ONLY_POSTS):
            assert "role" in problem(reader.request(method, path), 403)
        may_ingest = (method, path) in [("POST", f"/v1/{name}") for name in INGESTING]
        assert (ingester.request(method, path).status_code != 403) == may_ingest, path


def test_a_key_for_one_network_sees_no_other(platform, network):
    (site,), _ = platform.add_city(network, stations=1)
    job = platform.ended(platform.submit(network, model="persistence"))
    platform.forecast(site.id)
    outsider = platform.client_with("admin", platform.add_station(f"{network}-outside"))
    attempts = [
        outsider.get(f"/v1/stations/{site.id}"),
        outsider.get(f"/v1/forecasts/{site.id}"),
        outsider.get("/v1/readings", params={"station": site.id}),
        outsider.get("/v1/aqi", params={"station": site.id}),
        outsider.get(f"/v1/models/{job['version']}"),
        outsider.get(f"/v1/models/{job['version']}/explanation"),
        outsider.get(f"/v1/training-jobs/{job['id']}/trials"),
        outsider.post("/v1/analyses/grey-relational", json={"station": site.id}),
        outsider.post("/v1/decompositions", json={"method": "emd", "station": site.id, "variable": "pm25"}),
        outsider.post("/v1/training-jobs", json={"network": network}),
        outsider.post("/v1/keys", json={"name": "x", "role": "read", "network": network}),
        outsider.put("/v1/stations/planted", json=PLACE | {"network": network}),
        outsider.delete("/v1/keys/1"),
        outsider.get(f"/v1/forecasts/{site.id}/days"),
        outsider.get(f"/v1/forecasts/{site.id}/history"),
        outsider.get(f"/v1/models/{job['version']}/file"),
        outsider.post(f"/v1/models/{job['version']}/promote"),
        *(
            outsider.get(f"/v1/{path}?network={network}")
            for path in ("forecasts", "verification", "weather", "inputs")
        ),
        *(
            outsider.post(f"/v1/{path}?network={network}")
            for path in ("models/rollback", "weather", "inputs")
        ),
    ]
    for reply in attempts:
        assert "unknown" in problem(reply, 404)
    problem(
        outsider.get("/v1/point-forecast", params=site.model_dump(include={"latitude", "longitude"})), 404
    )
    problem(outsider.put(f"/v1/stations/{site.id}", json=PLACE), 409)
    problem(
        outsider.post("/v1/readings", json={"station": site.id, "time": "2024-01-01T00:00Z", "pm25": 1}), 422
    )
    for path in ("models", "training-jobs", "stations", "networks", "keys"):
        assert f'"{network}"' not in outsider.get(f"/v1/{path}").text


def test_keys_are_stored_hashed_and_can_be_revoked(platform):
    made = platform.admin.post("/v1/keys", json={"name": "portal", "role": "read"}).json()
    rows = str(platform.sql("SELECT * FROM api_keys"))
    assert made["key"] not in rows + platform.admin.get("/v1/keys").text
    assert ADMIN_KEY not in rows
    assert platform.client(made["key"]).get("/v1/stations").is_success
    assert platform.admin.delete(f"/v1/keys/{made['id']}").status_code == 204
    assert "revoked" in problem(platform.client(made["key"]).get("/v1/stations"), 401)


def test_internal_routes_are_behind_the_proxy_and_need_the_service_token(platform):
    problem(platform.admin.post("/internal/datasets"), 404)
    direct = f"{platform.setting('analysis_url')}/internal/datasets"
    reply = httpx.post(direct, headers=platform.admin.headers, trust_env=False)
    assert "service token" in problem(reply, 401)
