"""Real processes are killed while sensors post, a job trains and a rule watches."""

import subprocess
import threading
from contextlib import contextmanager, suppress
from itertools import count

import httpx
import psutil
import redis

from hazecast.launcher.supervisor import free_ports
from shared.readings.hourly import HOUR
from tests.commands import COMMAND
from tests.integration.running import ADMIN_KEY, eventually, running, this_hour

SETTINGS = {"stale_after_hours": "48", "webhook_allow": "127.0.0.1/32", "retrain_days": "0"}


@contextmanager
def posting(platform, acknowledged):
    """Sensors that post all the while, singly and in batches."""
    done, minutes = threading.Event(), count(len(acknowledged) * 100)

    def sensor(size):
        client = platform.client(ADMIN_KEY)
        while not done.wait(0.2):
            times = [
                this_hour().replace(year=2020, month=1, day=1, hour=0) + next(minutes) * HOUR / 60
                for _ in range(size)
            ]
            rows = [{"station": "load", "time": time.isoformat(), "temperature": 5} for time in times]
            with suppress(httpx.TransportError):
                if client.post(
                    "/v1/readings", json=rows, params={"encoding": "utf-8"} if size > 1 else {}
                ).is_success:
                    acknowledged.update(times)

    threads = [threading.Thread(target=sensor, args=[size]) for size in (1, 1, 5)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


def kill(*processes):
    for process in [each for parent in processes for each in (parent, *parent.children(recursive=True))]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def succeeds(request):
    with suppress(httpx.TransportError):
        return request().is_success


def test_nothing_is_lost_or_doubled_whatever_is_killed(tmp_path, receiver):
    acknowledged, start, hours = set(), this_hour() - 20 * HOUR, count()

    def report_and_kill(platform, *victims):
        """Each hour opens an episode or closes one, and the victims die before it can be handled."""
        hour = next(hours)
        row = {
            "station": "watched",
            "time": (start + hour * HOUR).isoformat(),
            "pm25": 10 if hour % 2 else 90,
        }
        eventually(lambda: succeeds(lambda: platform.admin.post("/v1/readings", json=row)))
        kill(*victims)
        return hour

    def recover(platform, hour):
        query = {"origin": (start + hour * HOUR).isoformat()}
        eventually(lambda: succeeds(lambda: platform.admin.get("/v1/forecasts/watched", params=query)))
        eventually(lambda: len({headers["webhook-id"] for _, headers, _ in receiver.requests}) > hour)

    with running(tmp_path, survives=False, **SETTINGS) as first:
        first.add_station("load")
        first.add_city("city")
        rule = {
            "station": first.add_station("watched"),
            "variable": "pm25",
            "threshold": 75,
            "source": "observed",
        }
        secret = first.admin.post(
            "/v1/alert-rules", json=rule | {"clear_hours": 1, "webhook": receiver.url}
        ).json()["secret"]
        broker, program = redis.Redis.from_url(first.setting("redis_url")), first.program
        with posting(first, acknowledged):
            for names in (
                ["api"],
                ["scheduler"],
                ["postgres"],
                ["redis"],
                ["forecast-worker", "alerts-worker"],
            ):
                recover(first, report_and_kill(first, *map(program, names)))
            hour = report_and_kill(first)
            for _ in range(2000):
                broker.flushall()
            recover(first, hour)
            job = first.submit("city", model="ssa-vmd-gru", form="channels")
            before = eventually(
                lambda: [
                    each
                    for each in first.trials(job)
                    if each["outcome"] and each["trial"]["stage"] == "search"
                ]
            )
            hour = report_and_kill(first, first.process)

    with running(tmp_path, **SETTINGS) as second, posting(second, acknowledged):
        recover(second, hour)
        assert second.ended(job)["state"] == "succeeded"
        assert all(trial in second.trials(job) for trial in before)
        assert second.sql("SELECT count(*) FROM models") == [(1,)]
        assert len(acknowledged) > 100
        assert set(acknowledged) <= {
            time for (time,) in second.sql("SELECT time FROM readings WHERE station = 'load'")
        }
        assert second.sql("SELECT count(*) FROM forecasts WHERE station = 'watched'") == [(hour + 1,)]
    # A receiver may be sent a message again if its answer was lost, but never under another id.
    ids = [headers["webhook-id"] for _, headers, _ in receiver.requests]
    messages = dict(zip(ids, receiver.messages(secret), strict=True))
    assert [each["type"] for each in messages.values()] == (["alert.opened", "alert.closed"] * 9)[: hour + 1]


def test_readings_and_stored_forecasts_need_no_redis_training_or_decomposition(platform, network):
    (site,), _ = platform.add_city(network, stations=1, days=3)
    before = platform.forecast(site.id)
    frozen = [platform.program(name) for name in ("redis", "training", "decomposition")]
    for process in frozen:
        process.suspend()
    try:
        row = {"station": site.id, "time": (this_hour() - HOUR).isoformat(), "pm25": 61}
        assert platform.admin.post("/v1/readings", json=row).json()["accepted"] == 1
        assert platform.get(f"/v1/forecasts/{site.id}", lead=1)["origin"] == before["origin"]
    finally:
        for process in frozen:
            process.resume()
    platform.forecast(site.id, lambda forecast: forecast["hours"] != before["hours"])


def test_a_long_job_does_not_hold_up_the_hourly_forecast(platform, network):
    (site,), _ = platform.add_city(network, end=this_hour() - HOUR, stations=1)
    job = platform.submit(network, model="ssa-vmd-gru", budget="paper")
    eventually(lambda: any(trial["worker"] for trial in platform.trials(job)))
    platform.admin.post(
        "/v1/readings", json={"station": site.id, "time": (this_hour() - HOUR).isoformat(), "pm25": 9}
    )
    platform.forecast(
        site.id,
        lambda forecast: not forecast["stale"] and forecast["origin"][11:13] == f"{this_hour() - HOUR:%H}",
    )
    assert platform.admin.post(f"/v1/training-jobs/{job}/cancel").json()["state"] == "cancelled"


def test_two_replicas_of_everything_agree_and_send_each_message_once(city, network, receiver):
    (port,), variables = free_ports(1), city.program("scheduler").environ()
    commands = [
        ["serve", "all", f"--port={port}"],
        ["scheduler"],
        ["worker", "forecast"],
        ["worker", "alerts"],
    ]
    replicas = [
        psutil.Popen([*COMMAND, *command], env=variables, stderr=subprocess.DEVNULL) for command in commands
    ]
    try:
        other = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=city.admin.headers, trust_env=False)
        eventually(lambda: succeeds(lambda: other.get("/readyz")))
        rule = {
            "station": city.add_station(network),
            "variable": "pm25",
            "threshold": 75,
            "source": "observed",
        }
        other.post(
            "/v1/alert-rules", json=rule | {"clear_hours": 1, "webhook": receiver.url}
        ).raise_for_status()
        for hour in range(6):
            row = {
                "station": network,
                "time": (this_hour() + (hour - 7) * HOUR).isoformat(),
                "pm25": 10 if hour % 2 else 90,
            }
            for client in (other, city.admin):
                client.post("/v1/readings", json=row).raise_for_status()
            city.settle()
            eventually(
                lambda: other.get(f"/v1/forecasts/{network}").json() == city.get(f"/v1/forecasts/{network}")
            )
        eventually(lambda: not city.get("/v1/endpoints", network=network)["items"][0]["waiting"])
        assert len(receiver.requests) == 6

        made = city.admin.post("/v1/keys", json={"name": "brief", "role": "read"}).json()
        headers = {"Authorization": f"Bearer {made['key']}"}
        assert other.get(f"/v1/forecasts/{network}", headers=headers).is_success
        city.admin.delete(f"/v1/keys/{made['id']}")
        assert other.get(f"/v1/forecasts/{network}", headers=headers).status_code == 401
    finally:
        kill(*replicas)
