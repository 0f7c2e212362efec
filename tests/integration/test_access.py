import re

import httpx
import pytest

from tests.integration.running import ADMIN_KEY, PLACE, eventually, problem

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


def test_a_key_for_one_network_reaches_nothing_of_another_by_any_route(platform, network):
    (site,), _ = platform.add_city(network, stations=1)
    job, own = platform.ended(platform.submit(network, model="persistence")), {"station": site.id}
    span = {"variable": "pm25", "from": "2024-01-01T00:00Z", "to": "2024-01-02T00:00Z", "valid": True}

    def made(path, **body):
        return platform.admin.post(f"/v1/{path}", json=body).raise_for_status().json()["id"]

    rule = made("alert-rules", variable="pm25", threshold=0, **own)
    ((alert, identifier),) = eventually(
        lambda: platform.sql(
            "SELECT episode, identifier FROM cap_messages JOIN alert_episodes e ON e.id = episode WHERE "
            "rule = %s",
            rule,
        )
    )
    ((endpoint,),) = platform.sql(
        "INSERT INTO endpoints (network, url, secret, enabled) VALUES (%s, 'http://127.0.0.1:1', 'x', "
        "false) RETURNING id",
        network,
    )
    names = own | {
        "network": network,
        "version": job["version"],
        "job_id": job["id"],
        "rule_id": rule,
        "alert_id": alert,
        "identifier": identifier,
        "endpoint_id": endpoint,
        "delivery_id": 1,
        "name": "traffic",
        "key_id": made("keys", name="x", role="read", network=network),
        "device": made(
            "devices", kind="airgradient", station=platform.add_station(f"{network}-sensor", network=network)
        ),
        "overruling": made("overrulings", **own, **span),
    }
    row = own | {"time": "2024-01-01T00:00Z"}
    bodies = {
        "/v1/keys": {"name": "x", "role": "read", "network": network},
        "/v1/networks/{network}": {"standard": "eea-2024"},
        "/v1/stations/{station}": PLACE,
        "/v1/stations/{station}/calibrations": {"reference": site.id},
        "/v1/readings": row | {"pm25": 1},
        "/v1/imports": row | {"pm25": 1},
        "/v1/imports/stations": [{"id": site.id, "latitude": 1, "longitude": 1}],
        "/v1/weather": row | {"temperature": 1},
        "/v1/inputs/{name}": {"kind": "observed"},
        "/v1/devices": own | {"kind": "airgradient"},
        "/v1/openaq": {"latitude": 1, "longitude": 1},
        "/v1/overrulings": own | span,
        "/v1/analyses/grey-relational": own,
        "/v1/decompositions": own | {"method": "emd", "variable": "pm25"},
        "/v1/training-jobs": {"network": network},
        "/v1/alert-rules": own | {"variable": "silent"},
        "/v1/alert-rules/replay": own | {"variable": "pm25", "threshold": 1},
        "/v1/endpoints": {"network": network, "webhook": "http://127.0.0.1:1"},
        "/v1/endpoints/{endpoint_id}": {"enabled": False},
    }
    outsider = platform.client_with("admin", platform.add_station(f"outside-{network[7:]}"))
    for path, methods in platform.get("/openapi.json")["paths"].items():
        for method, operation in (
            methods.items() if not path.startswith((*WITH_THEIR_OWN_TOKEN, "/readyz")) else ()
        ):
            wanted = {each["name"] for each in operation.get("parameters", []) if each["in"] == "query"}
            given = own | {"network": network} | site.model_dump(include={"latitude", "longitude"})
            query, body = {name: given[name] for name in wanted & given.keys()}, bodies.get(path, {})
            reply = outsider.request(
                method, path.format(**names), params=query, json=None if method == "get" else body
            )
            if path == "/v1/audit":
                # It lists the outsider's own attempts, which name the network.
                assert all(each["status"] >= 400 for each in reply.json()["items"])
            elif reply.is_success:
                assert (method, "{" in path, network in reply.text) == ("get", False, False), path
            else:
                assert reply.status_code in (403, 404, 409, 422), path
                assert reply.status_code != 422 or "Field required" not in reply.text, (path, reply.text)
    problem(outsider.put("/v1/stations/planted", json=PLACE | {"network": network}), 404)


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
