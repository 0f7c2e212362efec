"""Ingestion and forecast reads through HTTP, each beside its baseline. It needs wrk."""

import os
import re
import subprocess
import sys
from datetime import UTC, datetime
from statistics import median

import polars as pl
import psycopg

from benchmarks.harness import Bench, platform, timed, wait_until
from hazecast import terminal
from hazecast.launcher.supervisor import free_ports
from hazecast.server import put_stations
from hazecast_client import Client
from shared.readings.hourly import hour_of
from shared.readings.synthetic import synthetic_city
from shared.readings.table import to_csv

STATIONS, BATCH_ROWS, SECONDS = 100, 50_000, 8
# Each request is a new reading of the hour in progress, from the next sensor in turn.
_POSTS = """
n = 0
function request()
  n = n + 1
  local row = '[{"station": "synthetic-%%d", "time": "%s.%%06dZ", "pm25": 12.5, "pm10": 20}]'
  return wrk.format("POST", "/v1/readings", nil, row:format(n %% %d + 1, n))
end
"""
_READS = """
n = 0
function request()
  n = n + 1
  return wrk.format("GET", "/v1/forecasts/synthetic-" .. n %% %d + 1)
end
"""


def rate(bench: Bench, url: str, connections: int, script: str = "") -> float:
    (path := bench.folder / "requests.lua").write_text(script)
    headers = [f"--header=Authorization: Bearer {bench.key}", "--header=Content-Type: application/json"]
    command = [
        "wrk",
        "-t1",
        f"-c{connections}",
        f"-d{SECONDS}",
        "--timeout=30",
        f"--script={path}",
        *headers,
        url,
    ]
    report = subprocess.check_output(command, text=True)
    if "Non-2xx" in report:
        raise RuntimeError(report)
    return float(re.findall(r"Requests/sec: +(\S+)", report)[0])


def copy_directly(bench: Bench, bodies: list[str], columns: list[str]) -> None:
    changes = ", ".join(f"{name} = excluded.{name}" for name in columns[2:])
    with psycopg.connect(bench.database_url) as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS direct (LIKE readings INCLUDING ALL)")
        connection.execute(
            "CREATE TEMPORARY TABLE staged (LIKE readings INCLUDING DEFAULTS) ON COMMIT DELETE ROWS"
        )
        for body in bodies:
            with connection.cursor().copy(
                f"COPY staged ({', '.join(columns)}) FROM STDIN (FORMAT csv, HEADER)"
            ) as copy:
                copy.write(body)
            connection.execute(
                f"INSERT INTO direct SELECT * FROM staged ON CONFLICT (station, time) DO UPDATE SET {changes}"
            )
            connection.commit()


def post_all(bench: Bench, bodies: list[str], media_type: str) -> None:
    for body in bodies:
        assert not bench.client.call(
            "POST", "/v1/readings", content=body, headers={"Content-Type": media_type}
        )["rejected"]


def bulk(bench: Bench, readings: pl.DataFrame) -> list[tuple[str, float, float]]:
    """Three rounds of new rows for each format, in turn with the baseline."""
    rates: dict[str, list[tuple[float, float]]] = {"text/csv": [], "application/json": []}
    for place, part in enumerate(readings.sort("time").iter_slices(len(readings) // 6)):
        media_type, batches = list(rates)[place % 2], list(part.iter_slices(BATCH_ROWS))
        texts = list(map(to_csv, batches))
        bodies = texts if media_type == "text/csv" else [batch.write_json() for batch in batches]
        settle(bench)
        direct = timed(copy_directly, bench, texts, part.columns)
        rates[media_type].append((len(part) / timed(post_all, bench, bodies, media_type), len(part) / direct))
    return [
        (
            f"rows in bulk, {media_type}; COPY and upsert",
            median(own for own, _ in pairs),
            median(other for _, other in pairs),
        )
        for media_type, pairs in rates.items()
    ]


def settle(bench: Bench) -> None:
    with psycopg.connect(bench.database_url, autocommit=True) as connection:
        wait_until(
            lambda: not connection.execute("SELECT FROM outbox WHERE due_at < now() + '11 s'").rowcount
        )


def main() -> None:
    now, (port,) = hour_of(datetime.now(UTC), 0), free_ports(1)
    stations, readings = synthetic_city(now, days=500, stations=STATIONS)
    with platform() as bench:
        put_stations(bench.client, stations)
        rows, other = bulk(bench, readings), f"http://127.0.0.1:{port}"
        command = [
            sys.executable,
            "-m",
            "uvicorn",
            "benchmarks.conventional:app",
            f"--port={port}",
            "--log-level=error",
        ]
        with subprocess.Popen(command, env=os.environ | {"DATABASE_URL": bench.database_url}) as baseline:
            try:
                wait_until(lambda: Client(other, trust_env=False).call("GET", "/empty"))
                settle(bench)
                reads = rate(bench, bench.url, 64, _READS % STATIONS)
                rows.append(("forecast reads; an empty route", reads, rate(bench, f"{other}/empty", 64)))
                for second, connections in enumerate((1, 16, 64)):
                    script = _POSTS % (f"{now:%Y-%m-%dT%H:%M}:{second:02}", STATIONS)
                    label = f"single posts, {connections} at once; pydantic and ORM"
                    rows.append(
                        (
                            label,
                            rate(bench, bench.url, connections, script),
                            rate(bench, other, connections, script),
                        )
                    )
            finally:
                baseline.terminate()
    terminal.print_table(
        ["each second: hazecast; the baseline", "hazecast", "baseline", "ratio"],
        [(label, round(ours), round(theirs), ours / theirs) for label, ours, theirs in rows],
    )


if __name__ == "__main__":
    main()
