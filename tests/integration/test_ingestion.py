import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import quote

import polars as pl
import pytest

from shared.readings.synthetic import synthetic_city
from tests.cities import END, write_city
from tests.integration.running import CSV, PLACE, problem, this_hour


def reading(station, hour, **values):
    return {"station": station, "time": (END + timedelta(hours=hour)).isoformat(), **values}


def stored(platform, station, *columns, **query):
    items = platform.get("/v1/readings", station=station, **query)["items"]
    return [tuple(item[column] for column in columns) for item in items]


def test_a_station_is_created_then_changed(platform, network):
    path = f"/v1/stations/{network}"
    assert platform.admin.put(path, json=PLACE | {"network": network}).status_code == 201
    assert platform.admin.put(path, json=PLACE | {"name": "Quay"}).status_code == 200
    (listed,) = platform.get("/v1/stations", network=network)["items"]
    assert (listed["name"], listed["network"]) == ("Quay", network)


@pytest.mark.parametrize("change", [{"latitude": 91}, {"timezone": "Mars"}, {"name": "a\0b"}, {"height": 3}])
def test_a_bad_station_is_refused_by_field(platform, change):
    assert problem(platform.admin.put("/v1/stations/bad", json=PLACE | change), 422).startswith(*change)


def test_a_networks_stations_share_their_clock_hours(platform, station):
    indian = PLACE | {"network": station, "timezone": "Asia/Kolkata"}
    assert "begin at other minutes" in problem(platform.admin.put("/v1/stations/delhi", json=indian), 409)


def test_a_stations_id_stays_text(platform, network):
    station = 'Nǐ hǎo, "x"; DROP TABLE readings -- 100% \\N?'
    platform.add_station(quote(station), network=network)
    assert platform.admin.post("/v1/readings", json=[reading(station, 0, pm25=1)]).json()["accepted"] == 1
    assert stored(platform, station, "station", "pm25") == [(station, 1)]


def test_late_repeated_and_partial_rows_merge(platform, station):
    batches = [
        [reading(station, 2, pm25=30), reading(station, 0, pm25=10)],
        reading(station, 1, pm25=20),
        [reading(station, 0, pm25=10), reading(station, 1, no2=5), reading(station, 2, pm25=31)],
    ]
    for batch in batches:
        platform.admin.post("/v1/readings", json=batch).raise_for_status()
    assert stored(platform, station, "pm25", "no2") == [(10, None), (20, 5), (31, None)]


def test_good_rows_are_kept_beside_bad_ones(platform, station):
    rows = [
        reading("nowhere", 0, pm25=1),
        reading(station, 1, pm25=1, time="2024-03-01T01:00:00"),
        reading(station, 2, pm25="high"),
        reading(station, 3, pm25=float("nan")),
        reading(station, 4, pm25=4),
    ]
    receipt = platform.admin.post("/v1/readings", content=json.dumps(rows)).json()
    causes = ["unknown station 'nowhere'", "no UTC offset", "'high' is not a number", "not a finite number"]
    for number, (rejection, cause) in enumerate(zip(receipt["rejected"], causes, strict=True), 1):
        assert (rejection["row"], cause in rejection["reason"]) == (number, True)
    assert (receipt["accepted"], stored(platform, station, "pm25")) == (1, [(4,)])


@pytest.mark.parametrize(
    ("body", "media_type", "status", "cause"),
    [
        (
            b'[{"station": "nowhere", "time": "2024-01-01T00:00:00Z"}]',
            "application/json",
            422,
            "row 1: station",
        ),
        (b"[{", "application/json", 422, "not JSON"),
        (b"[" * 100_000, "application/json", 422, "recursion limit"),
        (b"[]", "application/json", 422, "no rows"),
        (b"station,time\n\xff,2024-01-01T00:00Z", "text/csv", 422, "not UTF-8"),
        (b"<a/>", "text/xml", 415, "Content-Type"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_body_with_nothing_to_accept_is_a_problem(platform, body, media_type, status, cause):
    reply = platform.admin.post("/v1/readings", content=body, headers={"Content-Type": media_type})
    assert cause in problem(reply, status)


def test_a_body_past_its_limit_is_refused(platform):
    reply = platform.admin.put("/v1/stations/big", json=PLACE | {"name": "x" * 1_100_000})
    assert "limit of 1 MiB" in problem(reply, 413)


def test_impossible_and_future_values_are_kept_but_not_shown(platform, station):
    future = {"station": station, "time": (this_hour() + timedelta(days=2)).isoformat(), "pm25": 9}
    platform.admin.post("/v1/readings", json=[reading(station, 0, pm25=-999, no2=3), future])
    assert stored(platform, station, "pm25", "no2") == [(None, 3)]
    assert stored(platform, station, "pm25", include_flagged=True, include_future=True) == [(-999,), (9,)]


def test_pages_and_the_csv_stream_hold_the_same_span(platform, network):
    (site,), readings = platform.add_city(network, END, days=3, stations=1)
    query = {
        "station": site.id,
        "from": "2024-02-27T13:00:00+08:00",
        "to": "2024-02-29T05:00:00Z",
        "limit": 20,
    }
    pages = [platform.get("/v1/readings", **query)]
    while pages[-1]["next"]:
        pages.append(platform.get("/v1/readings", **query, cursor=pages[-1]["next"]))
    assert [len(page["items"]) for page in pages] == [20, 20, 8]
    assert [item["pm25"] for page in pages for item in page["items"]] == readings["pm25"][5:53].to_list()
    stream = platform.admin.get("/v1/readings", params=query, headers={"Accept": "text/csv"})
    assert pl.read_csv(stream.content, schema=readings.schema).equals(readings[5:53])


def test_overlapping_batches_at_once_all_commit(platform, station):
    lines = [f"{station},{reading(station, hour)['time']},{hour}" for hour in range(2000)]

    def post(order):
        body = "\n".join(["station,time,pm25", *lines[::order]])
        return platform.admin.post("/v1/readings", content=body, headers=CSV).status_code

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(post, [1, -1] * 3)) == {200}
    assert stored(platform, station, "pm25", limit=5000) == [(hour,) for hour in range(2000)]


def test_import_names_the_lines_that_it_could_not_send(platform, network, tmp_path):
    readings, stations = write_city(tmp_path, *synthetic_city(END, days=1, stations=1, network=network))
    header, *lines = readings.read_text().splitlines()
    readings.write_text("\n".join([header, "broken", *lines, lines[0].replace(network, "other")]))
    result = platform.command("import", readings, "--stations", stations)
    assert result.returncode == 1
    assert "24 rows accepted, 2 rejected" in result.stdout
    assert "line 2: the row has 1 cells" in result.stderr
    assert "line 27: station: unknown station 'other-1'" in result.stderr
