"""A real platform for tests: PostgreSQL, Redis, Celery workers and the services, from `hazecast up`."""

import json
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import httpx
import psutil
import psycopg

from hazecast.launcher.supervisor import free_ports
from shared.readings.hourly import hour_of
from shared.readings.synthetic import synthetic_city
from shared.readings.table import to_csv
from shared.storage.generation import LAG_SECONDS
from tests.commands import COMMAND, environment, hazecast

ADMIN_KEY = "test-admin-key"
PLACE = {"name": "Park", "latitude": 22.8, "longitude": 108.3, "timezone": "Asia/Shanghai"}
CSV = {"Content-Type": "text/csv"}


def this_hour():
    return hour_of(datetime.now(UTC), 0)


def eventually(probe, seconds=120):
    """The first true value that `probe` returns."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still {value!r} after {seconds} seconds"
        time.sleep(0.2)
    return value


def problem(reply, status):
    """The detail of a reply that must be problem details with this status."""
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), (
        reply.text
    )
    assert reply.json()["status"] == status
    return reply.json()["detail"]


class Platform:
    def __init__(self, process, folder, url):
        self.process, self.folder, self.url = process, folder, url
        self.admin = self.client(ADMIN_KEY)

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def client_with(self, role, network=None):
        request = {"name": "test", "role": role, "network": network}
        return self.client(self.admin.post("/v1/keys", json=request).json()["key"])

    def output(self):
        return (self.folder.parent / "output.txt").read_text()

    def command(self, *arguments):
        return hazecast(*arguments, url=self.url, key=ADMIN_KEY)

    def get(self, path, **query):
        return self.admin.get(path, params=query).raise_for_status().json()

    def program(self, name):
        return psutil.Process(json.loads((self.folder / "processes.json").read_text())[name]["pid"])

    def setting(self, name):
        return self.program("scheduler").environ()[f"HAZECAST_{name.upper()}"]

    def sql(self, statement, *parameters):
        with psycopg.connect(self.setting("database_url")) as connection:
            cursor = connection.execute(statement, parameters)
            return None if cursor.description is None else cursor.fetchall()

    def add_station(self, station, **details):
        self.admin.put(
            f"/v1/stations/{station}", json=PLACE | {"network": station} | details
        ).raise_for_status()
        return station

    def add_city(self, network, end=None, days=25, stations=2):
        """Returns its stations and readings."""
        sites, readings = synthetic_city(end or this_hour(), days=days, stations=stations, network=network)
        for site in sites:
            self.add_station(site.id, **site.model_dump(exclude={"id"}))
        self.post(readings)
        return sites, readings

    def post(self, readings):
        self.admin.post("/v1/readings", content=to_csv(readings), headers=CSV).raise_for_status()

    def settle(self):
        """Wait until the events that are due have been handled."""
        eventually(lambda: not self.sql("SELECT FROM outbox WHERE due_at <= now()"))
        time.sleep(LAG_SECONDS)

    def submit(self, network, **options):
        reply = self.admin.post("/v1/training-jobs", json={"network": network, "budget": "quick"} | options)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def trials(self, job):
        return self.get(f"/v1/training-jobs/{job}/trials")["items"]

    def ended(self, job):
        path = f"/v1/training-jobs/{job}"
        eventually(lambda: self.get(path)["finished_at"], 360)
        return self.get(path)

    def train(self, network, **options):
        """Returns the model's version."""
        job = self.ended(self.submit(network, **options))
        assert job["state"] == "succeeded", job
        return job["version"]

    def forecast(self, station, until=lambda forecast: True, **query):
        def probe():
            reply = self.admin.get(f"/v1/forecasts/{station}", params=query)
            return reply.is_success and until(reply.json()) and reply.json()

        return eventually(probe)


@contextmanager
def running(folder, *flags, stop_signal=signal.SIGTERM, survives=True, **settings):
    """On leaving, it must stop cleanly and leave no process behind."""
    (port,) = free_ports(1)
    command = [*COMMAND, "up", f"--data-dir={folder / 'data'}", f"--port={port}", "--workers=1", *flags]
    with (folder / "output.txt").open("w") as output:
        variables = environment(**{"admin_key": ADMIN_KEY} | settings)
        process = psutil.Popen(command, env=variables, stdout=output, stderr=subprocess.STDOUT)
    platform, children = Platform(process, folder / "data", f"http://127.0.0.1:{port}"), []
    try:
        eventually(lambda: process.poll() is not None or "Ctrl-C" in platform.output(), 400)
        assert process.poll() is None, platform.output()
        yield platform
    finally:
        with suppress(psutil.NoSuchProcess):
            children = process.children(recursive=True)
            process.send_signal(stop_signal)
        code = process.wait(90)
    if survives and stop_signal != signal.SIGKILL:
        assert code == 0
        eventually(lambda: not any(map(is_alive, children)), 10)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
