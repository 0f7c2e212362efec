import json
import os
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit
from zipfile import ZipFile

import psycopg
import pytest
import redis

from tests.commands import hazecast
from tests.integration.running import ADMIN_KEY, eventually, problem, running, this_hour

FIRST_FORMAT = Path(__file__).parent / "backups" / "0001.zip"


def log_lines(platform):
    lines = (
        line for path in (platform.folder / "logs").glob("*.log") for line in path.read_text().splitlines()
    )
    return [json.loads(line) for line in lines if line.startswith("{")]


def test_metrics_and_their_rules_pass_promtool(platform, station):
    if not (promtool := shutil.which("promtool")):
        pytest.skip("promtool is not on the PATH")
    metrics = platform.client_with("read").get("/metrics").raise_for_status().text
    subprocess.run([promtool, "check", "metrics"], input=metrics, text=True, check=True)
    subprocess.run([promtool, "check", "rules", files("infra") / "prometheus-rules.yml"], check=True)
    assert 'route="/v1/stations/{station}",status="201"' in metrics
    assert 'hazecast_service_up{service="alerts"} 1.0' in metrics
    problem(platform.client().get("/metrics"), 401)
    problem(platform.client_with("admin", station).get("/metrics"), 403)


def test_a_request_id_follows_the_work_across_services_and_tasks(platform, network):
    platform.add_city(network, stations=1)
    request = {"network": network, "model": "persistence"}
    reply = platform.admin.post("/v1/training-jobs", json=request, headers={"X-Request-Id": network})
    assert reply.headers["x-request-id"] == network
    expected = {"training", "training-worker", "analysis", "forecast-worker", "alerts-worker"}
    eventually(
        lambda: (
            expected <= {line["process"] for line in log_lines(platform) if line.get("request_id") == network}
        )
    )


def test_admins_actions_are_recorded_and_no_secret_is_logged(platform, station):
    admin = platform.client_with("admin", station)
    token = admin.post("/v1/devices", json={"station": station, "kind": "airgradient"}).json()["token"]
    platform.client().post(f"/v1/push/{token}", json={"pm02": 4}).raise_for_status()
    admin.post("/v1/endpoints", json={"webhook": "http://user:hunter2@127.0.0.1:1/"})
    admin.get("/v1/keys")
    trail = admin.get("/v1/audit").json()["items"]
    assert [(each["action"], each["status"]) for each in trail] == [
        ("POST /v1/endpoints", 422),
        ("POST /v1/devices", 201),
    ]
    assert "airgradient" in platform.command("audit").stdout
    written = "".join(path.read_text() for path in (platform.folder / "logs").iterdir())
    written += str(trail) + platform.admin.get("/metrics").text
    password = urlsplit(platform.setting("redis_url")).password
    for secret in (token, "hunter2", ADMIN_KEY, platform.setting("service_token"), password):
        assert secret not in written


def test_the_embedded_servers_are_closed_to_other_users(city):
    address = psycopg.conninfo.conninfo_to_dict(city.setting("database_url")) | {"password": ""}
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(**address)
    with pytest.raises(redis.AuthenticationError):
        redis.Redis("127.0.0.1", urlsplit(city.setting("redis_url")).port).ping()
    assert city.folder.stat().st_mode & 0o077 == (city.folder / "servers.json").stat().st_mode & 0o077 == 0
    assert city.setting("database_url") not in " ".join(city.program("api").cmdline())


def test_postgresqls_own_full_disk_is_named(city, network):
    city.sql("CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$")
    city.sql("CREATE TRIGGER no_room BEFORE INSERT ON readings FOR EACH ROW EXECUTE FUNCTION no_room()")
    row = {"station": city.add_station(network), "time": this_hour().isoformat(), "pm25": 1}
    try:
        for query in ("", "?encoding=utf-8"):
            assert "disk" in problem(city.admin.post(f"/v1/readings{query}", json=row), 507)
    finally:
        city.sql("DROP FUNCTION no_room CASCADE")
    assert city.admin.post("/v1/readings", json=row).is_success


def test_a_backup_of_the_running_platform_restores_whole(city, network, tmp_path):
    """Into the database at TEST_RESTORE_URL, such as an empty TimescaleDB, or else into a new folder."""
    (site,), _ = city.add_city(network, stations=1)
    city.train(network, model="persistence")
    city.settle()
    paths = [f"/v1/readings?station={site.id}", f"/v1/forecasts/{site.id}", f"/v1/models?network={network}"]
    before, backup = [city.admin.get(path).json() for path in paths], tmp_path / "backup.zip"
    hazecast("backup", backup, "--data-dir", city.folder).check_returncode()
    assert backup.stat().st_mode & 0o077 == 0
    assert "PostgreSQL is up to date" in hazecast("doctor", "--data-dir", city.folder).stdout
    assert (
        "already has stations"
        in hazecast("restore", backup, database_url=city.setting("database_url")).stderr
    )

    url = os.environ.get("TEST_RESTORE_URL", "")
    target = [] if url else ["--data-dir", tmp_path / "data"]
    with ZipFile(backup) as whole, ZipFile(tmp_path / "cut.zip", "w") as cut:
        for name in whole.namelist():
            cut.writestr(
                name, b"".join(whole.read(name).splitlines(True)[: -1 if name == "readings.csv" else None])
            )
    assert (
        "nothing was restored" in hazecast("restore", tmp_path / "cut.zip", *target, database_url=url).stderr
    )
    hazecast("restore", backup, *target, database_url=url).check_returncode()
    with running(tmp_path, database_url=url, stale_after_hours="48", min_free_mb=str(10**9)) as restored:
        assert [restored.admin.get(path).json() for path in paths] == before
        assert restored.client_with("read").get(paths[1]).is_success
        if not url:
            row = {"station": site.id, "time": this_hour().isoformat(), "pm25": 1}
            for path in ("readings", "readings?encoding=utf-8", "imports"):
                assert "disk is nearly full" in problem(restored.admin.post(f"/v1/{path}", json=row), 507)


def test_data_stored_in_the_first_format_opens_whole(tmp_path):
    """The backup holds a synthetic city with a trained model, forecasts, a rule and its alert."""
    hazecast("restore", FIRST_FORMAT, "--data-dir", tmp_path / "data").check_returncode()
    stored = json.loads(ZipFile(FIRST_FORMAT).read("hazecast-backup.json"))["rows"]
    with running(tmp_path, retrain_days="0") as upgraded:
        for table in ("readings", "forecasts", "models", "alert_episodes", "cap_messages"):
            assert upgraded.sql(f"SELECT count(*) FROM {table}") == [(stored[table],)] != [(0,)]
        before = upgraded.get("/v1/forecasts/synthetic-1")
        upgraded.admin.post("/v1/models/1/promote").raise_for_status()
        upgraded.settle()
        again = upgraded.get("/v1/forecasts/synthetic-1", origin=before["origin"])
        assert again["hours"][0]["pm25"] == pytest.approx(before["hours"][0]["pm25"], abs=0.05)
        assert upgraded.get("/v1/alerts")["items"][0]["condition"]["variable"] == "pm25"
