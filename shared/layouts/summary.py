"""What was understood of a file: the dry run's report, and the stations that the file describes."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import IO, Any

import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from shared.errors import InputError
from shared.layouts.options import RowOptions
from shared.layouts.reader import PLACE_KEYS, Batch, Reader
from shared.readings.stations import Correction, Id, Interval, Latitude, Longitude, Name, Zone, is_zone
from shared.readings.table import Parsed, Rejection, list_faults
from shared.readings.units import DEFAULT_REFERENCE_CELSIUS
from shared.tables.containers import read_blocks

LISTED_REJECTIONS = 100
MAX_REASONS = 50
_INTERVALS = [minutes for minutes in range(1, 61) if 60 % minutes == 0]


class FoundStation(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    id: Id
    name: Name | None = None
    latitude: Latitude | None = None
    longitude: Longitude | None = None
    timezone: Zone | None = None
    interval_minutes: Interval | None = Field(None, description="Null if the rows are too few to tell.")
    correction: Correction | None = None


class Summary(BaseModel):
    model_config = ConfigDict(defer_build=True)

    layouts: list[str]
    timezones: list[str] = Field(description="Of times without an offset; empty if every time has its own.")
    stamps: list[str] = Field(description="What the file's times mark. Readings are stamped at the start.")
    units: dict[str, list[str]]
    ignored_columns: list[str]
    stations: list[FoundStation]
    first: datetime | None
    last: datetime | None
    rows: int
    skipped: dict[str, int] = Field(description="Rows that are sound but are not readings, by reason.")
    rejected_rows: int
    rejected: list[Rejection] = Field(description=f"The first {LISTED_REJECTIONS}.")


class Adoption(BaseModel):
    """What becomes of a file's stations on the server."""

    created: list[str] = Field(description="From the positions in the file.")
    adjusted: list[str] = Field(
        description="They had no readings, and take the file's interval or correction."
    )
    unknown: list[str] = Field(
        description="Their rows are refused: there is no position, or the key is not an admin's."
    )
    reference_celsius: float = Field(description="Of their network's standard.")


class Survey:
    """Reads one file, and keeps count of what passes."""

    def __init__(self, options: RowOptions, network_celsius: float = DEFAULT_REFERENCE_CELSIUS):
        self.reader = Reader(options, network_celsius)
        self.rows = self.accepted = self.rejected_rows = 0
        self.rejected: list[Rejection] = []
        self.skipped = Counter[str]()
        self._ignored: dict[str, None] = {}
        self._stamps: dict[str, str] = {}  # by layout
        self._stations: dict[str, dict[str, Any]] = {}
        self._span: list[datetime] = []

    def batches(self, file: IO[bytes]) -> Iterator[Batch]:
        """Raises at the end if the file gave no reading."""
        for block in read_blocks(file, self.reader.recogniser()):
            batch = self.reader.read(block)
            self.rows += batch.rows
            self.accepted += batch.parsed.table["fault"].null_count()
            self.skipped = Counter(dict((self.skipped + batch.skipped).most_common(MAX_REASONS)))
            self._stamps[block.plan.layout.name] = block.plan.layout.stamps
            self._ignored |= dict.fromkeys(block.plan.header.headings[place] for place in block.plan.ignored)
            self.reject(batch.parsed.faulty, batch.part)
            yield batch
        if not self.accepted:
            causes = [
                *self.rejected,
                *(f"{count:,} rows where {reason}" for reason, count in self.skipped.items()),
            ]
            raise InputError(
                f"it has no reading that can be used:{list_faults(causes)}" if causes else "there are no rows"
            )

    def send(self, file: IO[bytes], store: Callable[[Parsed], Parsed]) -> int:
        """Returns how many readings were stored. `store` gives back its rows with any further faults."""
        stored = 0
        for batch in self.batches(file):
            if len(sound := batch.parsed.accepted):
                result = store(Parsed(sound))
                stored += len(result.accepted)
                self.reject(result.faulty, batch.part)
        return stored

    def reject(self, faulty: pl.DataFrame, part: str) -> None:
        self.rejected_rows += faulty["row"].n_unique()
        listed = faulty.head(LISTED_REJECTIONS - len(self.rejected))
        self.rejected += [Rejection(**row, part=part or None) for row in listed.iter_rows(named=True)]
        self.rejected.sort(key=lambda each: (each.part or "", each.row))

    def note_stations(self, batch: Batch) -> None:
        if (rows := batch.parsed.accepted).is_empty():
            return
        self._span = [*self._span, *rows.select(first=pl.min("time"), last=pl.max("time")).row(0)]
        self._span = [min(self._span), max(self._span)]
        steps = pl.col("time").unique().sort().diff().drop_nulls()
        found = rows.group_by("station").agg(
            *(pl.col(key).drop_nulls().last() for key in PLACE_KEYS if key in rows.columns),
            step=pl.when(steps.len() >= 2).then(steps.quantile(0.5, "lower")),
        )
        zones = (self.reader.options.timezone, batch.plan.layout.timezone)
        for row in found.iter_rows(named=True):
            described = {
                "name": as_name(row.get("station_name")),
                "latitude": _degrees(row.get("latitude"), 90),
                "longitude": _degrees(row.get("longitude"), 180),
                "timezone": next(filter(is_zone, (row.get("station_timezone"), *zones)), None),
                "interval_minutes": row["step"] and _interval(row["step"]),
                "correction": batch.plan.layout.correction,
            }
            known = self._stations.setdefault(row["station"], {})
            known |= {
                key: value for key, value in described.items() if value not in (None, "") and key not in known
            }

    def summary(self) -> Summary:
        clocks = self.reader.clocks.values()
        return Summary(
            layouts=list(self._stamps),
            timezones=sorted({clock.timezone for clock in clocks if clock.used_timezone and clock.timezone}),
            stamps=sorted(set(self._stamps.values())),
            units={name: sorted(units) for name, units in self.reader.converter.seen.items()},
            ignored_columns=list(filter(None, self._ignored)),
            stations=[FoundStation(id=name, **details) for name, details in sorted(self._stations.items())],
            first=self._span[0].astimezone(UTC) if self._span else None,
            last=self._span[1].astimezone(UTC) if self._span else None,
            rows=self.rows,
            skipped=self.skipped,
            rejected_rows=self.rejected_rows,
            rejected=self.rejected,
        )


def survey(file: IO[bytes], options: RowOptions) -> Summary:
    """Reads the whole file without keeping it, and leaves it at its start."""
    found = Survey(options)
    for batch in found.batches(file):
        found.note_stations(batch)
    file.seek(0)
    return found.summary()


def as_name(text: str | None) -> str:
    return " ".join(filter(str.isprintable, (text or "").split()))[:200]


def _degrees(text: str | None, limit: float) -> float | None:
    try:
        degrees = float((text or "").replace(",", "."))
    except ValueError:
        return None
    return degrees if abs(degrees) <= limit else None


def _interval(step: timedelta) -> int:
    """The shortest interval that the rows fill, allowing for a clock's jitter."""
    return next((minutes for minutes in _INTERVALS if step <= timedelta(minutes=minutes) * 1.1), 60)
