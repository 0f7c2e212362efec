"""When what a process has remembered of keys and forecasts must be forgotten."""

import asyncio
from collections.abc import Hashable
from time import monotonic

from sqlalchemy import func, select

from shared.storage.database import transaction
from shared.storage.tables import api_keys, serving

# The longest that a process can be behind the database.
LAG_SECONDS = 0.1

_MARKS = select(
    select(func.sum(func.extract("epoch", serving.c.issued_at))).scalar_subquery(),
    select(func.count(api_keys.c.revoked_at)).scalar_subquery(),
)


class _Generation:
    def __init__(self) -> None:
        self._value: Hashable = None
        self._asked_at, self._turn = float("-inf"), asyncio.Lock()

    async def __call__(self) -> Hashable:
        """It changes when a forecast is issued or a key is revoked. Concurrent requests share one query."""
        needed = monotonic() - LAG_SECONDS
        if self._asked_at < needed:
            async with self._turn:
                if self._asked_at < needed:
                    started = monotonic()
                    self._value, self._asked_at = await asyncio.to_thread(_read), started
        return self._value


def _read() -> Hashable:
    with transaction() as connection:
        return tuple(connection.execute(_MARKS).one())


generation = _Generation()
