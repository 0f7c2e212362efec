"""Shapes that many routes use: times, periods and pages."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from fastapi import Response
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import to_json

from shared.errors import InputError
from shared.readings.stations import Id
from shared.readings.table import parse_time
from shared.tables.times import YEARS

MAX_PAGE = 10_000


def _instant(value: object) -> datetime:
    if isinstance(value, datetime):
        return value
    try:
        # An offset's plus sign turns into a space when a URL is typed by hand.
        return parse_time(re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", str(value)))
    except InputError as error:
        raise ValueError(str(error)) from None


Instant = Annotated[datetime, BeforeValidator(_instant)]
Serial = Annotated[int, Field(ge=0, lt=2**63)]
PageSize = Annotated[int, Field(ge=1, le=MAX_PAGE)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Period(Body):
    start: Instant = Field(datetime(YEARS[0], 1, 1, tzinfo=UTC), alias="from", description="Inclusive.")
    end: Instant = Field(datetime(YEARS[-1] + 1, 1, 1, tzinfo=UTC), alias="to", description="Exclusive.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start > self.end:
            raise ValueError("`from` is after `to`")
        return self


class HourQuery(Period):
    station: Id
    cursor: Instant | None = None
    limit: PageSize = 1000

    @property
    def first(self) -> datetime:
        return max(self.start, self.cursor or self.start)


class Page[Item](BaseModel):
    items: list[Item]
    next: str | None = Field(description="Pass it as `cursor`, with the same query, for the next page.")


def page_of[Item](found: Sequence[Item], limit: int, cursor_of: Callable[[Item], object]) -> Page[Item]:
    """From up to `limit` + 1 items. The cursor names the last one returned."""
    return Page(
        items=list(found[:limit]), next=str(cursor_of(found[limit - 1])) if len(found) > limit else None
    )


def hour_page(rows: list[dict[str, Any]], limit: int, continues_at: datetime | None) -> Response:
    """From hourly rows in order. The cursor names the first hour not returned."""
    following = rows[limit]["time"] if len(rows) > limit else continues_at
    return json_response({"items": rows[:limit], "next": following})


def json_response(content: object, media_type: str = "application/json") -> Response:
    """For large replies built from trusted numbers, which need no second validation. NaN becomes null."""
    return Response(to_json(content, inf_nan_mode="null"), media_type=media_type)
