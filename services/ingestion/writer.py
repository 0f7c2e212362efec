"""Storing readings: one upsert that also writes the outbox."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Connection

from shared.logs import request_id
from shared.readings.stations import ID_PATTERN, hour_offset_minutes
from shared.readings.table import CLOCK_DRIFT, Parsed, merge_repeats
from shared.readings.variables import CHANNEL_GAP, VARIABLES
from shared.storage.copying import stage
from shared.storage.keys import Caller

Row = dict[str, Any]

# During an import, forecasts are issued this often and not after every batch.
BULK_ROWS, BULK_PACE = 5000, timedelta(seconds=10)

_VALUES = (*VARIABLES, CHANNEL_GAP)
_COLUMNS = ", ".join(("station", "time", *_VALUES))
_STORED = ", ".join(f"readings.{name}" for name in _VALUES)
# The gap between twin channels belongs to the PM2.5 value that came with it.
_MERGED = ", ".join(
    [
        *(f"coalesce(excluded.{name}, readings.{name})" for name in VARIABLES),
        f"CASE WHEN excluded.pm25 IS NULL THEN readings.{CHANNEL_GAP} ELSE excluded.{CHANNEL_GAP} END",
    ]
)

# Rows are written in key order, so concurrent batches cannot deadlock. A repeat writes nothing.
# An event is not written twice, unless it may be handled before this transaction ends.
_UPSERT = f"""
    WITH written AS (
        INSERT INTO readings ({_COLUMNS}) SELECT {_COLUMNS} FROM {{source}} ORDER BY station, time
        ON CONFLICT (station, time) DO UPDATE SET (received_at, {", ".join(_VALUES)}) = (now(), {_MERGED})
        WHERE ({_STORED}) IS DISTINCT FROM ({_MERGED}) OR readings.time > readings.received_at + %(drift)s
        RETURNING station, time
    ), finished_hours AS (
        SELECT DISTINCT network, greatest(
            date_bin(%(pace)s, now(), 'epoch') + %(pace)s,
            date_bin('1 hour', time, timestamptz 'epoch' + minutes * interval '1 minute') + '1 hour'
        ) AS due_at
        FROM written JOIN json_to_recordset(%(stations)s) AS known (station text, network text, minutes int)
            USING (station)
        WHERE time <= now() + %(drift)s
    )
    INSERT INTO outbox (network, due_at, queue, request)
    SELECT network, due_at, unnest(ARRAY['forecast', 'alerts']), %(request)s FROM finished_hours AS hour
    WHERE due_at < now() + '1 minute' OR NOT EXISTS (
        SELECT FROM outbox WHERE network = hour.network AND queue = 'forecast' AND due_at = hour.due_at
    )
"""


def _known(connection: Connection, ids: list[str]) -> dict[str, Row]:
    query = "SELECT id, network, timezone FROM stations WHERE id IN (SELECT json_array_elements_text(%s))"
    return {
        station: {"station": station, "network": network, "minutes": hour_offset_minutes(zone)}
        for station, network, zone in connection.exec_driver_sql(query, (to_json(ids).decode(),)).all()
    }


def _upsert(
    connection: Connection, source: str, known: dict[str, Row], count: int, **parameters: str
) -> None:
    common = {
        "stations": to_json(list(known.values())).decode(),
        "pace": BULK_PACE if count >= BULK_ROWS else timedelta.resolution,
        "drift": CLOCK_DRIFT,
        "request": request_id.get(),
    }
    connection.exec_driver_sql(_UPSERT.format(source=source), common | parameters)


def store(connection: Connection, caller: Caller, parsed: Parsed) -> Parsed:
    """Write the sound rows; return the batch with its unknown stations refused too."""
    known = _known(
        connection, [name for name in parsed.accepted["station"].unique() if re.fullmatch(ID_PATTERN, name)]
    )
    parsed = parsed.only_stations(
        (station for station, own in known.items() if caller.may_see(own["network"])),
        "create it with PUT /v1/stations/{id}, or import it with --stations",
    )
    if len(rows := merge_repeats(parsed.accepted)):
        stage(connection, "readings", rows)
        _upsert(connection, "incoming_readings", known, len(rows))
    return parsed


def store_posts(connection: Connection, posts: Sequence[tuple[Caller, list[Row]]]) -> list[bool]:
    """Write each post whose stations are all known to its sender, and say which those were."""
    known = _known(connection, [row["station"] for _, rows in posts for row in rows])
    merged: dict[object, Row] = {}
    outcomes = []
    for caller, rows in posts:
        outcomes.append(
            all(row["station"] in known and caller.may_see(known[row["station"]]["network"]) for row in rows)
        )
        for row in rows if outcomes[-1] else ():
            merged.setdefault((row["station"], row["time"]), {}).update(row)
    source = "json_populate_recordset(NULL::readings, %(rows)s)"
    _upsert(connection, source, known, len(merged), rows=to_json(list(merged.values())).decode())
    return outcomes
