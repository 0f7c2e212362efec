"""Requests to OpenAQ's API, version 3."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from http import HTTPStatus
from itertools import count
from typing import Any

import httpx
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from shared.errors import UnavailableError
from shared.readings.stations import Latitude, Longitude
from shared.settings import settings
from shared.web.schemas import Body

PAGE_SIZE = 1000
MAX_PAGES = 20
MAX_WAIT = timedelta(hours=1)


class Area(Body):
    latitude: Latitude
    longitude: Longitude
    radius_km: float = Field(25, ge=0.1, le=25)
    days: int = Field(180, ge=1, le=1825, description="Of history to fetch.")
    max_stations: int = Field(30, ge=1, le=200, description="The nearest are taken.")
    low_cost: bool = Field(
        False, description="Take low-cost sensors even where there are reference monitors."
    )


class _Reply(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Named(_Reply):
    name: str | None = None


class _Moment(_Reply):
    utc: datetime


class _Position(_Reply):
    latitude: float | None
    longitude: float | None


class Sensor(_Reply):
    id: int
    parameter: _Named


class Location(_Named):
    id: int
    timezone: str | None = None
    is_mobile: bool = False
    is_monitor: bool = False
    coordinates: _Position
    sensors: list[Sensor]
    provider: _Named | None = None
    licenses: list[_Named] | None = None
    datetime_last: _Moment | None = None


class _Meta(BaseModel):
    limit: int = PAGE_SIZE


class _Page(BaseModel):
    meta: _Meta = _Meta()
    results: list[dict[str, Any]]


class RateLimitError(UnavailableError):
    """The key has no request left for `Api.wait`."""


class RefusedError(UnavailableError):
    """This one request will fail again; others may not."""


class Api:
    def __init__(self, http: httpx.Client):
        self.http, self.requests, self.wait = http, 0, timedelta()

    def locations(self, area: Area) -> list[Location]:
        query = {
            "coordinates": f"{area.latitude:.4f},{area.longitude:.4f}",
            "radius": round(1000 * area.radius_km),
        }
        try:
            return TypeAdapter(list[Location]).validate_python(list(self._results("/locations", query)))
        except ValidationError:
            raise RefusedError("OpenAQ's list of locations lacks a field") from None

    def hours(self, sensor: int, start: datetime, end: datetime) -> list[dict[str, Any]]:
        """Those that end after `start` and by `end`."""
        window = {
            "datetime_from": start.isoformat(timespec="seconds"),
            "datetime_to": end.isoformat(timespec="seconds"),
        }
        return list(self._results(f"/sensors/{sensor}/hours", window))

    def _results(self, path: str, query: Mapping[str, object]) -> Iterator[dict[str, Any]]:
        for number in count(1):
            page = self._get(path, {**query, "limit": PAGE_SIZE, "page": number})
            yield from page.results
            if len(page.results) < max(page.meta.limit, 1):
                return
            if number == MAX_PAGES:
                raise RefusedError(f"OpenAQ's {path} has more than {MAX_PAGES} pages")

    def _get(self, path: str, query: dict[str, Any]) -> _Page:
        if self.wait:
            raise RateLimitError
        self.requests += 1
        key = settings().secret("openaq_key")
        try:
            reply = self.http.get(
                settings().openaq_url.rstrip("/") + path, params=query, headers={"X-API-Key": key}
            )
        except httpx.HTTPError as error:
            raise UnavailableError(f"OpenAQ did not answer: {type(error).__name__}") from None
        limited = reply.status_code == HTTPStatus.TOO_MANY_REQUESTS
        if limited or reply.headers.get("x-ratelimit-remaining") == "0":
            seconds = reply.headers.get("x-ratelimit-reset", "")
            self.wait = min(timedelta(seconds=int(seconds[:6]) + 1 if seconds.isdecimal() else 60), MAX_WAIT)
        if limited:
            raise RateLimitError
        if not reply.is_success:
            advice = "; check HAZECAST_OPENAQ_KEY" if reply.status_code in (401, 403) else ""
            kind = RefusedError if reply.status_code in (404, 408, 422) else UnavailableError
            raise kind(f"OpenAQ answered {reply.status_code} to {path}{advice}")
        try:
            return _Page.model_validate_json(reply.content)
        except ValidationError:
            raise UnavailableError(f"OpenAQ's reply to {path} is not a page of results") from None
