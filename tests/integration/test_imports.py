"""Files through the upload route and `hazecast import`."""

from urllib.parse import quote

import pytest

from tests.exports import as_table, assert_holds, samples
from tests.integration.running import CSV, problem

EXPORT = """location_id,location,datetime,lat,lon,parameter,units,value
{0},Quay,2024-07-10T13:00Z,52.5,13.4,o3,ppb,50
"""
PURPLEAIR = "time_stamp,humidity,pm2.5_cf_1\n" + "".join(
    f"2024-07-10T12:{minute}0:00Z,50,100\n" for minute in range(6)
)


def upload(client, content, **query):
    return client.post("/v1/imports", params=query, content=content)


def test_every_published_sample_gives_its_values(platform, reference_folder):
    for place, (path, options, checks) in enumerate(samples(reference_folder)):
        if not checks:
            continue
        network, data = f"sample{place}", path.read_bytes()
        options = options | {"network": network} | ({"station": network} if "station" in options else {})
        understood = upload(platform.admin, data, dry_run=True, **options).raise_for_status().json()
        named = {check["station"] or understood["stations"][0]["id"] for check in checks}
        for station in named.intersection(understood["unknown"]):
            platform.add_station(quote(station), network=network, timezone=options.get("timezone", "UTC"))
        assert upload(platform.admin, data, **options).raise_for_status().json()["accepted"]
        # A device's one reading makes no hour; test_devices covers those.
        for check in (check for check in checks if check["time"]):
            query = {"station": check["station"] or min(named), "raw": True}
            assert_holds(
                as_table(
                    platform.admin.get("/v1/readings", params=query, headers={"Accept": "text/csv"}).content
                ),
                check,
            )


def test_a_dry_run_stores_nothing_and_an_import_creates_the_station(platform, network):
    platform.admin.put(f"/v1/networks/{network}", json={"standard": "eea-2024"})
    planned = upload(platform.admin, EXPORT.format(network), network=network, dry_run=True).json()
    assert (planned["created"], planned["layouts"], planned["accepted"]) == ([network], ["openaq"], None)
    assert platform.admin.get(f"/v1/stations/{network}").status_code == 404
    assert "unknown station" in problem(upload(platform.client_with("ingest"), EXPORT.format(network)), 422)
    for _ in range(2):
        assert upload(platform.admin, EXPORT.format(network), network=network).json()["accepted"] == 1
    assert platform.get(f"/v1/stations/{network}")["timezone"] == "Europe/Berlin"
    (reading,) = platform.get("/v1/readings", station=network)["items"]
    assert (reading["time"], reading["o3"]) == ("2024-07-10T12:00:00Z", pytest.approx(99.77, abs=0.01))


def test_the_command_and_posted_rows_convert_as_the_upload_does(platform, network, tmp_path):
    platform.admin.put(f"/v1/networks/{network}", json={"standard": "uk-daqi"})
    (path := tmp_path / "export.csv").write_text(EXPORT.format(network))
    assert (
        f"new stations:     {network}"
        in platform.command("import", path, "--network", network, "--dry-run").stdout
    )
    assert "1 rows accepted" in platform.command("import", path, "--network", network).stdout
    rows = f"Ozone in July\nSTATION;Time;O3 (ppb)\n{network};14.07.2024 15:00;50,0\n"
    platform.admin.post("/v1/readings?timezone=+02:00", content=rows, headers=CSV).raise_for_status()
    stored = [
        (row["time"], round(row["o3"], 2)) for row in platform.get("/v1/readings", station=network)["items"]
    ]
    assert stored == [("2024-07-10T12:00:00Z", 99.77), ("2024-07-14T13:00:00Z", 99.77)]


def test_a_sensors_file_sets_its_interval_and_correction_once(platform, station):
    assert upload(platform.admin, PURPLEAIR, station=station).json()["adjusted"] == [station]
    hours = [
        platform.get("/v1/readings", station=station, raw=raw)["items"][0]["pm25"] for raw in (True, False)
    ]
    assert hours == [100, pytest.approx(53.84)]
    assert "need the correction epa-atm" in problem(
        upload(platform.admin, PURPLEAIR.replace("cf_1", "atm"), station=station), 409
    )
    hourly = "time,station,pm25\n" + "".join(f"2024-07-11T0{hour}:00Z,{station},5\n" for hour in range(5))
    assert "complete no hour" in problem(upload(platform.admin, hourly), 409)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "layout is unknown"),
        (b"\x1f\x8bbroken", "cannot read"),
        (b"PK\x03\x04", "cannot read"),
        (b"PAR1", "Parquet"),
    ],
)
def test_a_file_that_cannot_be_read_is_a_problem(platform, content, cause):
    assert cause in problem(upload(platform.admin, content), 422)
