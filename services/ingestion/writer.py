"""Storing a batch of readings: COPY, then one upsert that also writes the outbox."""

import re
from datetime import timedelta

from sqlalchemy import Connection

from shared.readings.stations import ID_PATTERN
from shared.readings.table import CLOCK_DRIFT, Parsed, merge_repeats
from shared.readings.variables import CHANNEL_GAP, VARIABLES
from shared.storage.copying import stage
from shared.storage.keys import Caller
from shared.storage.networks import among, find_stations
from shared.storage.tables import stations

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
_UPSERT = f"""
    WITH written AS (
        INSERT INTO readings ({_COLUMNS}) SELECT {_COLUMNS} FROM incoming_readings ORDER BY station, time
        ON CONFLICT (station, time) DO UPDATE SET (received_at, {", ".join(_VALUES)}) = (now(), {_MERGED})
        WHERE ({_STORED}) IS DISTINCT FROM ({_MERGED}) OR readings.time > readings.received_at + %(drift)s
        RETURNING station, time
    )
    INSERT INTO outbox (network, due_at, queue)
    SELECT * FROM (
        SELECT DISTINCT network,
            greatest(now(), date_bin('1 hour', time, timestamptz 'epoch' + clock) + '1 hour')
        FROM written JOIN unnest(%(ids)s::text[], %(networks)s::text[], %(clocks)s::interval[])
            AS known (station, network, clock) USING (station)
        WHERE time <= now() + %(drift)s
    ) AS finished_hours, unnest(ARRAY['forecast', 'alerts'])
"""


def store(connection: Connection, caller: Caller, parsed: Parsed) -> Parsed:
    """Write the sound rows; return the batch with its unknown stations refused too."""
    named = [name for name in parsed.accepted["station"].unique() if re.fullmatch(ID_PATTERN, name)]
    known = find_stations(connection, among(named), caller.sees(stations.c.network))
    parsed = parsed.only_stations(
        (station.id for station in known),
        "create it with PUT /v1/stations/{id}, or import it with --stations",
    )
    rows = merge_repeats(parsed.accepted)
    if rows.is_empty():
        return parsed
    stage(connection, "readings", rows)
    connection.exec_driver_sql(
        _UPSERT,
        {
            "ids": [station.id for station in known],
            "networks": [station.network for station in known],
            "clocks": [timedelta(minutes=station.hour_offset_minutes) for station in known],
            "drift": CLOCK_DRIFT,
        },
    )
    return parsed
