import json
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from hazecast_client import ApiError, Client
from shared.readings.hourly import HOUR
from tests.commands import environment
from tests.integration.receivers import Receiver, serving
from tests.integration.running import ADMIN_KEY, eventually, problem, this_hour

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def site(city):
    sites, _ = city.add_city("portal", days=8)
    city.settle()
    return sites[0]


def test_current_conditions_and_forecasts_come_as_geojson_and_ngsi_ld(city, site):
    (now,) = city.get("/v1/current", station=site.id)["items"]
    observed = city.get("/v1/aqi", station=site.id, **{"from": now["time"]})["items"][0]
    assert {"time": now["time"]} | now["index"] == observed
    reply = city.admin.get("/v1/current?network=portal&limit=1", headers={"Accept": "application/geo+json"})
    (feature,) = reply.json()["features"]
    assert feature["geometry"]["coordinates"] == [site.longitude, site.latitude]
    assert (feature["properties"]["aqi"], "next" in reply.links) == (observed["aqi"], True)
    (entity,) = city.get("/v1/current", station=site.id, format="ngsi-ld")
    assert entity["pm25"] == {"type": "Property", "value": now["values"]["pm25"], "unitCode": "GQ"}
    assert (entity["dateObserved"]["value"]["@value"], "null" in json.dumps(entity)) == (now["time"], False)

    hours, entities = city.forecast(site.id)["hours"], city.get(f"/v1/forecasts/{site.id}", format="ngsi-ld")
    assert [each["pm25"]["value"] for each in entities] == [hour["pm25"]["q50"] for hour in hours]
    assert (len({each["id"] for each in entities}), "co" in entities[0]) == (72, False)
    features = city.get("/v1/forecasts", network="portal", format="geojson", lead=24)["features"]
    assert features[0]["properties"]["hours"] == hours[23:24]


def test_a_public_network_is_read_without_a_key_and_no_other(city, site, network):
    private, anyone = city.add_station(network), city.client()
    hidden = {"network": "portal", "variable": "pm25", "threshold": 0, "public": False}
    rule = city.admin.post("/v1/alert-rules", json=hidden).json()
    eventually(lambda: city.get("/v1/alerts", rule=rule["id"])["items"])
    assert anyone.get("/v1/alerts", params={"rule": rule["id"]}).json()["items"] == []
    for path in ("current", "forecasts", f"forecasts/{site.id}/days", "stations", "alerts/cap.atom"):
        reply = anyone.get(f"/v1/{path}").raise_for_status()
        assert (reply.headers["cache-control"], private in reply.text) == ("public, max-age=60", False)
    for path in (f"current?network={private}", f"stations/{private}", f"alerts?network={private}"):
        problem(anyone.get(f"/v1/{path}"), 404)
    for path in ("keys", "models", f"readings?station={site.id}", "alert-rules", "endpoints"):
        problem(anyone.get(f"/v1/{path}"), 401)
    problem(city.client("wrong").get("/v1/current"), 401)


def test_an_unchanged_reply_is_not_sent_again_and_only_listed_origins_may_ask(city, platform, site):
    first = city.admin.get(f"/v1/forecasts/{site.id}", headers={"Origin": "https://city.example"})
    assert first.headers["access-control-allow-origin"] == "https://city.example"
    assert first.headers["cache-control"].startswith("private")
    again = city.admin.get(
        first.url, headers={"If-None-Match": first.headers["etag"], "Origin": "https://x.example"}
    )
    assert (again.status_code, again.content, "access-control-allow-origin" in again.headers) == (
        304,
        b"",
        False,
    )
    assert (
        "access-control-allow-origin"
        not in platform.admin.get("/v1/stations", headers={"Origin": "https://city.example"}).headers
    )


def test_a_post_with_an_idempotency_key_happens_once(platform, network):
    def create(name, client=platform.admin):
        return client.post(
            "/v1/keys", json={"name": name, "role": "read"}, headers={"Idempotency-Key": f'"{network}"'}
        )

    problem(create(""), 422)
    first, again = create(network), create(network)
    assert (again.status_code, again.json()) == (201, first.json())
    assert "different request" in problem(create("other"), 422)
    assert [key["name"] for key in platform.get("/v1/keys")["items"]].count(network) == 1
    assert first.json()["key"] not in str(platform.sql("SELECT * FROM idempotent_replies"))
    assert create(network, platform.client_with("admin")).json()["id"] != first.json()["id"]


def test_new_forecasts_stream_as_events_and_a_stream_can_be_resumed(platform, station):
    def event(lines):
        fields = {}
        while "data" not in fields or "id" not in fields:
            name, _, value = next(lines).partition(": ")
            fields = fields | {name: value} if name or value else {}
        return fields

    def post(hours_ago):
        row = {"station": station, "time": (this_hour() - hours_ago * HOUR).isoformat(), "pm25": 20}
        platform.admin.post("/v1/readings", json=[row]).raise_for_status()

    with platform.admin.stream("GET", f"/v1/forecast-events?station={station}") as stream:
        post(2)
        first = event(stream.iter_lines())
    assert json.loads(first["data"]) == platform.forecast(station)
    post(1)
    newer = platform.forecast(station, lambda forecast: forecast != json.loads(first["data"]))
    with platform.admin.stream("GET", stream.url, headers={"Last-Event-ID": first["id"]}) as stream:
        assert json.loads(event(stream.iter_lines())["data"]) == newer


def test_the_client_returns_data_frames(city):
    with Client(city.url, ADMIN_KEY, trust_env=False) as client:
        client.put_station("007", name="Quay", latitude=1, longitude=2, timezone="UTC", network="quay")
        rows = pl.DataFrame({"station": ["007", "008"], "time": this_hour() - HOUR, "pm25": 12.5})
        assert client.post_readings(rows)["station"].to_list() == ["008"]
        city.settle()
        for frame in (client.readings("007"), client.current("quay")):
            assert frame.select(rows.columns).rows() == rows.rows()[:1]
        assert client.forecast("007").equals(forecasts := client.forecasts("quay"))
        assert forecasts.select("station", "time", "lead", "stale").row(0) == ("007", this_hour(), 1, False)
        assert (
            client.aqi("007")["time"].dtype,
            len(client.stations("quay")),
            len(client.alerts("quay")),
        ) == (rows["time"].dtype, 1, 0)
        with pytest.raises(ApiError, match="unknown station"):
            client.forecast("008")


def test_the_client_needs_nothing_of_the_platform():
    code = "import sys, hazecast_client; print({'shared', 'torch', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_command_line_covers_an_admins_work(city, site, receiver):
    def run(line):
        result = city.command(*line.split())
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert city.client(run("keys create screen --network portal").strip()).get("/v1/stations").is_success
    run("stations put dock --name [b]Dock --latitude 1 --longitude 2 --timezone UTC --network docks")
    assert "[b]Dock" in run("stations list --network docks")
    assert "new" in run("stations status --network docks")
    assert run("devices add dock purpleair").startswith("/v1/push/")
    assert "whsec_" in run(f"rules create --network portal --preset who-pm25-day --webhook {receiver.url}")
    rule = city.get("/v1/alert-rules", network="portal")["items"][-1]
    assert "critical success index" in run("rules replay --network portal --variable aqi --threshold 80")
    run(f"endpoints test {rule['endpoints'][0]}")
    assert "endpoint.test" in run(f"endpoints log {rule['endpoints'][0]}")
    run(f"rules delete {rule['id']}")
    for group in ("keys", "devices", "jobs", "models", "rules", "alerts", "endpoints"):
        assert "network" in run(f"{group} list") or group in ("devices", "alerts")
    assert "unknown training job" in city.command("jobs", "watch", 10**9).stderr


def a_signed_message(city):
    with serving(Receiver()) as receiver:
        made = city.admin.post("/v1/endpoints", json={"webhook": receiver.url}).json()
        city.admin.post(f"/v1/endpoints/{made['id']}/test")
        return made["secret"], *eventually(lambda: receiver.requests)[0][1:]


@pytest.mark.parametrize("guide", ["city-it.md", "alerts.md"])
def test_the_guides_examples_run(city, site, receiver, guide):
    variables = environment(
        url=city.url,
        key=city.admin.post("/v1/keys", json={"name": guide, "role": "admin", "network": "portal"}).json()[
            "key"
        ],
    )
    variables |= {
        "STATION": site.id,
        "RECEIVER": receiver.url,
        "NO_PROXY": "127.0.0.1",
        "PATH": f"{Path(sys.executable).parent}:{variables['PATH']}",
    }
    examples = re.findall(r"```(sh|python)\n(.*?)```", (DOCS / guide).read_text(), re.DOTALL)
    assert len(examples) >= 3
    for language, code in examples:
        if "def receive(" in code:
            # The receiver's example is given a real message.
            variables["WEBHOOK_SECRET"], headers, body = a_signed_message(city)
            code += (
                f"assert receive({headers}, {body}) == 200 and seen\nassert receive({headers}, b'[]') == 400"
            )
        command = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
        result = subprocess.run([*command, code], env=variables, capture_output=True, text=True, check=False)
        assert result.returncode == 0, code + result.stderr


def test_the_api_description_loads_nothing_from_outside(platform):
    page = platform.client().get("/docs").text
    assert "://" not in page
    for path in re.findall(r'(?:src|href)="(.*?)"', page):
        platform.client().get(f"/{path}").raise_for_status()
