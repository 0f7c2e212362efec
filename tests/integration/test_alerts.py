import re
from datetime import timedelta
from pathlib import Path

import pytest
from celery import Celery
from lxml import etree

from shared.readings.hourly import HOUR
from tests.integration.running import eventually, problem, this_hour

CAP, ATOM = "{urn:oasis:names:tc:emergency:cap:1.2}", "{http://www.w3.org/2005/Atom}"
AWKWARD = '=Park <b>&"\uffff</b>'


def post(city, station, hours_ago, pm25):
    """Returns once every consequence of the reading has been decided."""
    row = {"station": station, "time": (this_hour() - hours_ago * HOUR).isoformat(), "pm25": pm25}
    city.admin.post("/v1/readings", json=[row]).raise_for_status()
    city.settle()


def make_rule(city, station, **fields):
    reply = city.admin.post(
        "/v1/alert-rules", json={"station": station, "variable": "pm25", "threshold": 75} | fields
    )
    assert reply.status_code == 201, reply.text
    city.settle()
    return reply.json()


def cap_messages(city, network):
    """Oldest first."""
    feed = etree.fromstring(city.admin.get("/v1/alerts/cap.atom", params={"network": network}).content)
    links = [entry.find(f"{ATOM}link").get("href") for entry in feed.iterfind(f"{ATOM}entry")]
    return [etree.fromstring(city.admin.get(link).raise_for_status().content) for link in reversed(links)]


def test_an_episode_arrives_once_and_in_order_despite_outages(city, network, receiver):
    station = city.add_station(network, name=AWKWARD)
    rule = make_rule(city, station, source="observed", webhook=receiver.url)
    queue = Celery(broker=city.setting("redis_url"), set_as_current=False)
    for hour, value in enumerate([40, 60, 80, 90, 72, 85, 160, 170, None, None, 120, 60, 70, 50, 45, 80]):
        receiver.status = 503 if 2 <= hour <= 7 else 200
        if hour in (6, 14):
            eventually(lambda: receiver.requests)
            city.program("alerts-worker").kill()
        if value:
            post(city, station, 20 - hour, value)
        queue.send_task("alerts.evaluate", [network], queue="alerts")
    eventually(lambda: not city.get("/v1/endpoints", network=network)["items"][0]["waiting"])

    messages = receiver.messages(rule["secret"])
    assert [(each["type"], each["data"]["level"], each["data"]["ending"]) for each in messages] == [
        ("alert.opened", 1, None),
        ("alert.escalated", 2, None),
        ("alert.closed", 2, "cleared"),
        ("alert.opened", 1, None),
    ]
    assert [each["data"]["value"] for each in messages[:2]] == [80, 160]
    assert messages[0]["data"]["stations"][0]["name"] == AWKWARD
    assert len({headers["webhook-id"] for _, headers, _ in receiver.requests}) == 4 < len(receiver.requests)

    published = cap_messages(city, network)
    assert [each.findtext(f"{CAP}msgType") for each in published] == ["Alert", "Update", "Cancel", "Alert"]
    own = [
        ",".join(each.findtext(f"{CAP}{name}") for name in ("sender", "identifier", "sent"))
        for each in published
    ]
    assert [each.findtext(f"{CAP}references") for each in published] == [
        None,
        own[0],
        f"{own[0]} {own[1]}",
        None,
    ]
    assert all(re.fullmatch(r"[^\s,<&]+,[^\s,<&]+,[\d:T-]{19}-00:00", reference) for reference in own)
    assert published[0].findtext(f".//{CAP}circle") == "22.80000,108.30000 5"
    assert published[0].findtext(f".//{CAP}areaDesc").startswith('=Park <b>&"')


def test_cap_messages_are_valid_against_the_schema(city, network, reference_folder):
    station = city.add_station(network, name=AWKWARD * 9)
    rule = make_rule(city, station, probability=0.3, within_hours=24, note="Call\nus")
    post(city, station, 3, 100)
    post(city, station, 2, 400)
    city.admin.delete(f"/v1/alert-rules/{rule['id']}").raise_for_status()
    schema = etree.XMLSchema(file=str(Path(reference_folder, "reference", "CAP-v1.2.xsd")))
    published = cap_messages(city, network)
    assert [each.findtext(f"{CAP}msgType") for each in published] == ["Alert", "Update", "Cancel"]
    for message in published:
        schema.assertValid(message)
        assert len(message.findtext(f".//{CAP}headline")) < 140
    assert published[-1].findtext(f".//{CAP}responseType") != "AllClear"


def test_forecast_rules_warn_from_fresh_data_and_never_from_an_archive(city, network, receiver):
    city.admin.put(f"/v1/networks/{network}", json={"standard": "us-epa-2024"})
    kinds = [
        {},
        {"variable": "aqi", "probability": 0.5},
        {"average": "day"},
        {"average": "8h", "source": "observed"},
    ]
    rules = [
        make_rule(city, None, network=network, **{"threshold": 1, "escalate_at": []} | each) for each in kinds
    ]
    made = city.admin.post(
        "/v1/endpoints", json={"network": network, "webhook": receiver.url, "forecasts": True}
    ).json()
    city.add_city(network, end=this_hour() - timedelta(days=30), days=5)
    city.settle()
    assert (city.get("/v1/alerts", network=network)["items"], receiver.requests) == ([], [])

    sites, readings = city.add_city(network, days=5)
    city.settle()
    alerts = city.get("/v1/alerts", network=network, state="open")["items"]
    assert sorted(alert["rule"] for alert in alerts) == [rule["id"] for rule in rules]
    served = [city.forecast(site.id) for site in sites]
    by_value = next(alert for alert in alerts if alert["rule"] == rules[0]["id"])
    highest = max(hour["pm25"]["q50"] for forecast in served for hour in forecast["hours"])
    assert (by_value["value"], by_value["station_count"]) == (round(highest, 1), 2)
    eventually(lambda: len(receiver.requests) == 2)
    assert [each["data"] for each in receiver.messages(made["secret"])] == served

    replayed = city.admin.post(
        "/v1/alert-rules/replay",
        json={
            "network": network,
            "variable": "pm25",
            "threshold": readings["pm25"].median(),
            "probability": 0.1,
        },
    ).json()
    assert replayed["forecasts_scored"] > 100
    assert (
        replayed["forecast"]["caught"]
        == sum(each["hours_of_warning"] is not None for each in replayed["episodes"])
        > 0
    )
    assert len(city.get("/v1/alerts", network=network)["items"]) == len(rules)


def test_a_silent_or_faulty_station_and_a_stale_forecast_are_reported(city, network):
    station = city.add_station(network)
    for variable in ("silent", "faulty", "stale_forecast"):
        make_rule(city, None, network=network, variable=variable, threshold=None)

    def open_now():
        return sorted(
            alert["condition"]["variable"]
            for alert in city.get("/v1/alerts", network=network, state="open")["items"]
        )

    post(city, station, 24 * 100, 20)
    assert open_now() == []
    post(city, station, 60, 20)
    assert open_now() == ["silent", "stale_forecast"]
    for hours_ago, value in ((5, 21), (4, 20_000), (3, 20_000), (2, 22)):
        post(city, station, hours_ago, value)
    assert open_now() == ["faulty"]
    post(city, station, 1, 23)
    assert (open_now(), cap_messages(city, network)) == ([], [])


def test_failed_training_is_reported_until_a_job_succeeds(city, network):
    city.add_city(network, stations=1)
    make_rule(city, None, network=network, variable="training_failed", threshold=None)
    city.sql("DELETE FROM readings WHERE station IN (SELECT id FROM stations WHERE network = %s)", network)
    city.sql("INSERT INTO training_jobs (network, options, trigger) VALUES (%s, '{}', 'admin')", network)
    (alert,) = eventually(lambda: city.get("/v1/alerts", network=network)["items"])
    assert "has no readings" in alert["description"]
    city.add_city(network, stations=1)
    city.train(network, model="persistence")
    eventually(lambda: city.get("/v1/alerts", network=network, state="closed")["items"])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"threshold": True}, "threshold"),
        ({"probability": 70}, "probability"),
        ({"unit": "ppb"}, "unit"),
        ({"webhook": "localhost/hook"}, "webhook: give an http"),
        ({"webhook": "http://127.0.0.1:99999/"}, "webhook"),
        ({"notify": "syslog://"}, "notify: give an Apprise URL"),
        ({"notify": "mailto://127.0.0.1?to=a@example.org&template=x"}, "not allowed"),
        ({"endpoints": [10**9]}, "no endpoint"),
    ],
)
def test_a_bad_rule_is_refused_when_it_is_made(platform, station, fields, cause):
    rule = {"station": station, "variable": "pm25", "threshold": 75} | fields
    assert cause in problem(platform.admin.post("/v1/alert-rules", json=rule), 422)
    assert platform.get("/v1/alert-rules", network=station)["items"] == []
