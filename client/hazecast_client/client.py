"""The routes that programs use most, as data frames."""

import time
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from hazecast_client.transport import ApiError, Transport

if TYPE_CHECKING:
    import polars as pl

Time = datetime | str | None
ROWS_PER_REQUEST = 50_000
POLL_SECONDS = 0.5
_TIMES = ("time", "origin", "onset", "data_hour", "opened_at", "closed_at")
_TEXTS = ("station", "model", "weather", "aqi_category", "aqi_dominant")
_INTEGERS = ("version", "lead", "aqi_value", "aqi_q10", "aqi_q90")


class Client(Transport):
    def stations(self, network: str | None = None) -> pl.DataFrame:
        return _frame(self.items("/v1/stations", network=network))

    def readings(self, station: str, start: Time = None, end: Time = None) -> pl.DataFrame:
        """Hourly, without flagged values. Pollutants are in µg/m³."""
        return self._csv("/v1/readings", {"station": station, "from": start, "to": end})

    def aqi(
        self, station: str, start: Time = None, end: Time = None, standard: str | None = None
    ) -> pl.DataFrame:
        query = {"station": station, "from": start, "to": end, "standard": standard, "limit": 10_000}
        return _frame(self.items("/v1/aqi", **query))

    def current(self, network: str | None = None, standard: str | None = None) -> pl.DataFrame:
        """Each station's newest hour."""
        return _frame(
            {name: item[name] for name in ("station", "time", "stale")}
            | item["values"]
            | {name: (item["index"] or {}).get(name) for name in ("aqi", "category", "dominant")}
            for item in self.items("/v1/current", network=network, standard=standard)
        )

    def forecasts(self, network: str | None = None, standard: str | None = None) -> pl.DataFrame:
        """A row for each station and hour, with columns such as `pm25_q50`, `aqi_value` and `stale`."""
        return self._csv("/v1/forecasts", {"network": network, "standard": standard})

    def forecast(self, station: str, standard: str | None = None) -> pl.DataFrame:
        return self._csv(f"/v1/forecasts/{quote(station, safe='')}", {"standard": standard})

    def alerts(self, network: str | None = None, state: str | None = "open") -> pl.DataFrame:
        return _frame(self.items("/v1/alerts", network=network, state=state))

    def put_station(self, station: str, **details: object) -> Any:
        return self.call("PUT", f"/v1/stations/{quote(station, safe='')}", json=details)

    def post_readings(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Returns the rows that were refused, each with its `fault`."""
        return rows.with_columns(self.post_rows("/v1/readings", rows)).drop_nulls("fault")

    def post_rows(self, path: str, rows: pl.DataFrame, **query: str | None) -> pl.Series:
        """Returns why each row was refused, and null for those that were not."""
        import polars as pl

        faults = pl.repeat(None, len(rows), dtype=pl.String, eager=True).alias("fault")
        for first in range(0, len(rows), ROWS_PER_REQUEST):
            body = rows.slice(first, ROWS_PER_REQUEST).write_csv()
            receipt = self.call(
                "POST", path, params=query, content=body, headers={"Content-Type": "text/csv"}
            )
            if rejected := receipt["rejected"]:
                faults.scatter(
                    [first + row["row"] - 1 for row in rejected], [row["reason"] for row in rejected]
                )
        return faults

    def create_rule(self, **rule: object) -> Any:
        return self.call("POST", "/v1/alert-rules", json=rule)

    def train(self, request: Mapping[str, object], report: Callable[[float], None] = lambda _: None) -> Any:
        """Submit a job, and return it once it has succeeded."""
        return self.wait_for(self.call("POST", "/v1/training-jobs", json=request)["id"], report)

    def wait_for(self, job_id: int, report: Callable[[float], None] = lambda _: None) -> Any:
        while (job := self.call("GET", f"/v1/training-jobs/{job_id}"))["state"] in ("queued", "running"):
            report(job["progress"])
            time.sleep(POLL_SECONDS)
        if job["state"] != "succeeded":
            raise ApiError(
                f"training job {job_id} {job['state']}" + (f": {job['error']}" if job["error"] else "")
            )
        report(1)
        return job

    def _csv(self, path: str, query: Mapping[str, object]) -> pl.DataFrame:
        import polars as pl

        if not (content := self.send("GET", path, params=query, headers={"Accept": "text/csv"}).content):
            return pl.DataFrame()
        # Nothing is inferred, or a station named 007 would become a number.
        cells = pl.read_csv(content, infer_schema=False)
        return _with_times(
            cells.with_columns(
                pl.col(name) == "true"
                if name == "stale"
                else pl.col(name).cast(int if name in _INTEGERS else float)
                for name in cells.columns
                if name not in (*_TEXTS, *_TIMES)
            )
        )


def _frame(items: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    import polars as pl

    return _with_times(pl.DataFrame(list(items), infer_schema_length=None))


def _with_times(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(
        frame[name].cast(str).str.to_datetime("%+", time_zone="UTC")
        for name in _TIMES
        if name in frame.columns
    )
