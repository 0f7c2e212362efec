"""Small posts of plain rows, committed together. Anything less plain is left to the general reader."""

import asyncio
from typing import Annotated, Any, NamedTuple, NotRequired

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from services.ingestion.writer import Row, store_posts
from shared.errors import InputError
from shared.readings.stations import Id
from shared.readings.table import parse_time
from shared.readings.variables import QUANTITIES
from shared.storage.database import transaction
from shared.storage.keys import Caller

MAX_BYTES = 2**13
MAX_GROUP = 1000

_TIME = r"(?-u)^2[01]\d\d-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[+-](0\d|1[0-3]):[0-5]\d)$"
_FIELDS: dict[str, Any] = {
    "station": Id,
    "time": Annotated[str, StringConstraints(pattern=_TIME), AfterValidator(parse_time)],
} | {
    name: NotRequired[Annotated[float, Field(ge=low, le=high)] | None]
    for name, (_, low, high) in QUANTITIES.items()
}
_Plain: Any = TypedDict("_Plain", _FIELDS)  # type: ignore[misc]
_ROWS = TypeAdapter[Any](list[_Plain] | _Plain, config=ConfigDict(strict=True, extra="forbid"))


def plain_rows(body: bytes) -> list[Row] | None:
    """Canonical JSON whose every row has a possible value. Gaps are left out."""
    try:
        given = _ROWS.validate_json(body)
    except ValidationError, InputError:
        return None
    rows = [
        {name: value for name, value in row.items() if value is not None}
        for row in (given if isinstance(given, list) else [given])
    ]
    return rows if rows and all(len(row) > 2 for row in rows) else None


class _Post(NamedTuple):
    caller: Caller
    rows: list[Row]
    stored: asyncio.Future[bool]


class _Committer:
    """While one group is being written, the next gathers. A post that comes alone waits for nothing."""

    def __init__(self) -> None:
        self._waiting: list[_Post] = []
        self._writing: asyncio.Task[None] | None = None

    async def __call__(self, caller: Caller, rows: list[Row]) -> bool:
        """Returns after the commit. False: a station is unknown, and nothing was stored."""
        self._waiting.append(post := _Post(caller, rows, asyncio.get_running_loop().create_future()))
        if not self._writing or self._writing.done():
            self._writing = asyncio.create_task(self._write_all())
        return await asyncio.shield(post.stored)

    async def _write_all(self) -> None:
        while group := self._waiting[:MAX_GROUP]:
            del self._waiting[: len(group)]
            try:
                outcomes = await asyncio.to_thread(_write, group)
            except Exception as error:
                for post in group:
                    post.stored.set_exception(error)
            else:
                for post, stored in zip(group, outcomes, strict=True):
                    post.stored.set_result(stored)


def _write(group: list[_Post]) -> list[bool]:
    with transaction() as connection:
        return store_posts(connection, [(post.caller, post.rows) for post in group])


commit = _Committer()
