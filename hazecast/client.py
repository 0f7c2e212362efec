"""The public API, as the commands use it."""

import time
from collections.abc import Callable, Iterable, Iterator
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import httpx
import polars as pl

from shared.errors import HazecastError, NotFoundError, UnavailableError
from shared.readings.stations import Station
from shared.readings.table import TIME_FORMAT
from shared.settings import settings

ROWS_PER_REQUEST = 50_000
POLL_SECONDS = 0.5


class Client:
    def __init__(self, url: str, key: str, *, trust_env: bool = True):
        headers = {"Authorization": f"Bearer {key}"}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=trust_env)

    @classmethod
    def from_settings(cls) -> "Client":
        return cls(settings().url, settings().secret("key"))

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        given = {name: value for name, value in options.pop("params", {}).items() if value is not None}
        try:
            reply = self.http.request(method, path, params=given, **options)
        except httpx.TransportError as error:
            raise UnavailableError(f"no answer from {self.http.base_url} (HAZECAST_URL): {error}") from error
        if not reply.headers.get("content-type", "").startswith("application/"):
            raise UnavailableError(f"{reply.url} answered {reply.status_code} {reply.reason_phrase}")
        # A batch with no sound row is an error that still lists its rows.
        if reply.is_error and "rejected" not in (body := reply.json()):
            kind = NotFoundError if reply.status_code == HTTPStatus.NOT_FOUND else HazecastError
            raise kind(body.get("detail", reply.text))
        return reply

    def call(self, method: str, path: str, **options: Any) -> Any:
        return self.send(method, path, **options).json()

    def items(self, path: str, **query: str | None) -> Iterator[Any]:
        while True:
            page = self.call("GET", path, params=query)
            yield from page["items"]
            if not page["next"]:
                return
            query["cursor"] = page["next"]

    def put_stations(self, stations: Iterable[Station], network: str | None = None) -> None:
        for station in stations:
            details = station.model_dump(mode="json", exclude={"id"}, exclude_unset=True) | (
                {"network": network} if network else {}
            )
            self.call("PUT", f"/v1/stations/{quote(station.id)}", json=details)

    def post_rows(self, path: str, rows: pl.DataFrame, **query: str | None) -> pl.Series:
        """Returns why each row was refused, and null for those that were not."""
        faults = pl.repeat(None, len(rows), dtype=pl.String, eager=True).alias("fault")
        for first in range(0, len(rows), ROWS_PER_REQUEST):
            body = rows.slice(first, ROWS_PER_REQUEST).write_csv(datetime_format=TIME_FORMAT)
            receipt = self.call(
                "POST", path, params=query, content=body, headers={"Content-Type": "text/csv"}
            )
            if rejected := receipt["rejected"]:
                faults.scatter(
                    [first + row["row"] - 1 for row in rejected], [row["reason"] for row in rejected]
                )
        return faults

    def train(self, request: dict[str, Any], report: Callable[[float], None]) -> Any:
        """Submit a job, and return it once it has succeeded."""
        job = self.call("POST", "/v1/training-jobs", json=request)
        while job["state"] in ("queued", "running"):
            time.sleep(POLL_SECONDS)
            job = self.call("GET", f"/v1/training-jobs/{job['id']}")
            report(job["progress"])
        if job["state"] != "succeeded":
            raise HazecastError(
                f"training job {job['id']} {job['state']}" + (f": {job['error']}" if job["error"] else "")
            )
        return job

    def forecast(self, station: str, **query: str | int | None) -> Any:
        return self.call("GET", f"/v1/forecasts/{quote(station, safe='')}", params=query)

    def first_forecast(self, network: str, version: int | None) -> Any:
        """Waits for it, as it is issued moments after the readings or the model arrive."""
        deadline, query = time.monotonic() + 120, {"network": network, "version": version, "limit": 1}
        while not (found := self.call("GET", "/v1/forecasts", params=query)["items"]):
            if time.monotonic() > deadline:
                raise NotFoundError(f"network {network!r} has no forecast yet")
            time.sleep(POLL_SECONDS)
        return found[0]
