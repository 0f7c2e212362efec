"""The one reader: from a block of cells, by its plan, to canonical readings."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

import polars as pl

from shared.errors import InputError
from shared.layouts.layout import Layout
from shared.layouts.options import RowOptions
from shared.layouts.plan import Group, Plan, Slot, plan_for
from shared.layouts.quantities import Converter, with_derived
from shared.readings.stations import ID_PATTERN, MAX_ID_LENGTH
from shared.readings.table import Parsed
from shared.readings.units import DEFAULT_REFERENCE_CELSIUS
from shared.tables.blocks import Block, Recogniser, bare, is_remark, text_at
from shared.tables.numbers import read_numbers
from shared.tables.times import TIME, Clock

PLACE_KEYS = ("station_name", "latitude", "longitude", "station_timezone")
_COMPASS = [
    "N",
    "NNE",
    "NE",
    "ENE",
    "E",
    "ESE",
    "SE",
    "SSE",
    "S",
    "SSW",
    "SW",
    "WSW",
    "W",
    "WNW",
    "NW",
    "NNW",
]
_HOUR = timedelta(hours=1)
_TOO_LONG = "it is a mean over more than an hour"
_FAULT, _STATION, _TIME = pl.col("fault"), pl.col("station"), pl.col("time")


@dataclass(frozen=True)
class Batch:
    """`parsed` has `station`, `time`, the variables that the block has, and those of PLACE_KEYS."""

    plan: Plan
    part: str
    rows: int
    parsed: Parsed
    skipped: Counter[str]  # rows that are sound but not readings, by reason


@dataclass
class Reader:
    """For one file, whose blocks it must be given in order."""

    options: RowOptions
    network_celsius: float = DEFAULT_REFERENCE_CELSIUS
    clocks: dict[str, Clock] = field(default_factory=dict)  # by layout
    _chosen: bool = False
    _renamed: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.converter = Converter(self.options, self.network_celsius)

    def recogniser(self) -> Recogniser[Plan]:
        layouts = self.options.layouts()
        return Recogniser(
            partial(plan_for, layouts),
            _refusal(layouts),
            [layout.rows for layout in layouts if layout.rows],
            self.options.encoding,
        )

    def read(self, block: Block[Plan]) -> Batch:
        plan, layout, skipped = block.plan, block.plan.layout, Counter[str]()
        rows = _wanted(plan, _with_keys(plan, block.cells), skipped)
        rows, slots = _stacked(plan, rows)
        rows = self._with_time(layout, self._with_station(layout, rows), skipped)
        rows = self._with_numbers(layout, rows, slots)
        rows, variables = self.converter.convert(layout, rows, slots)
        rows, variables = with_derived(rows, variables)
        if len(plan.groups) > 1:
            rows = rows.filter(
                _FAULT.is_not_null()
                | pl.any_horizontal(False, *(pl.col(name).is_not_null() for name in variables))
            )
        if earlier := [name for name in layout.of_the_hour_before if name in variables]:
            moved = rows.filter(_FAULT.is_null()).select(pl.exclude(*variables), *earlier)
            rows = pl.concat([rows.drop(earlier), moved.with_columns(_TIME - _HOUR)], how="diagonal")
        places = [key for key in PLACE_KEYS if key in rows.columns]
        table = rows.select("row", "line", "fault", "station", "time", *variables, *places)
        return Batch(plan, block.part, len(block.cells), Parsed(table), skipped)

    def read_all(self, blocks: Iterable[Block[Plan]]) -> Parsed:
        if not (tables := [self.read(block).parsed.table for block in blocks]):
            raise InputError("there are no rows")
        return Parsed(pl.concat(tables, how="diagonal"))

    def _with_station(self, layout: Layout, rows: pl.DataFrame) -> pl.DataFrame:
        given = self.options.station
        if "station" not in rows.columns:
            if given is None:
                raise InputError("it names no station; add a column station, or set the option --station")
            return rows.with_columns(station=pl.lit(given))
        if not layout.strict:
            # An id is part of a URL.
            rows = rows.with_columns(_STATION.str.replace_all("/", "-", literal=True))
        named = set(rows["station"].unique().drop_nulls())
        if given is not None:
            self._chosen |= given in named and not self._renamed
            if self._chosen:
                return rows.filter((given == _STATION) | _FAULT.is_not_null())
            self._renamed |= named
            if len(self._renamed) > 1:
                raise InputError(
                    f"it has several stations and {given!r} is not among the first; leave out the option "
                    f"--station, or give one of {', '.join(sorted(self._renamed)[:10])}"
                )
            return rows.with_columns(station=pl.lit(given))
        faults = {name: cause for name in named if (cause := _id_fault(name))}
        if faults or rows["station"].has_nulls():
            fault = _STATION.replace_strict(faults, default=None, return_dtype=pl.String)
            rows = rows.with_columns(
                pl.coalesce(_FAULT, fault, pl.when(_STATION.is_null()).then(pl.lit("station: missing")))
            )
        return rows

    def _clock(self, layout: Layout) -> Clock:
        # A publisher's own convention is a fact, which the option does not change.
        zone = "UTC" if layout.offset_seconds else layout.timezone or self.options.timezone
        clock = Clock(zone, self.options.date_order, layout.dates, layout.epoch, layout.hours_from_one)
        return self.clocks.setdefault(layout.name, clock)

    def _with_time(self, layout: Layout, rows: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
        if layout.stamps == "arrival":
            return rows.with_columns(time=pl.lit(datetime.now(UTC).replace(microsecond=0), TIME))
        if "hour" in rows.columns:
            rows = rows.with_columns(pl.concat_str("time", pl.lit(" "), "hour", pl.lit(":00")))
        series = pl.struct(key for key in ("station", "variable") if key in rows.columns)
        for key in ("time", "end") if "end" in rows.columns else ("time",):
            stamps = rows[key]
            instants, faults = self._clock(layout).read(stamps, rows.select(series).to_series())
            if faults.count() or stamps.has_nulls():
                fault = pl.when(stamps.is_null()).then(pl.lit("missing")).otherwise(faults)
                rows = rows.with_columns(pl.coalesce(_FAULT, pl.concat_str(pl.lit(f"{key}: "), fault)))
            rows = rows.with_columns(instants.alias(key))
        if "offset_seconds" in rows.columns:
            offset = pl.col("offset_seconds").cast(pl.Int32, strict=False) * self._clock(layout).used_timezone
            unclear = pl.when(~(offset.abs() < 86_400).fill_null(False)).then(
                pl.lit("the UTC offset is not a number of seconds")
            )
            rows = rows.with_columns(_TIME - pl.duration(seconds=offset), pl.coalesce(_FAULT, unclear))

        length = pl.lit(timedelta(minutes=60 if layout.minutes == "spacing" else layout.minutes))
        if "end" in rows.columns:
            rows = _skip(rows, pl.when(pl.col("end") - _TIME > _HOUR).then(pl.lit(_TOO_LONG)), skipped)
        elif layout.minutes == "spacing":
            steps = _TIME.drop_nulls().unique().sort().diff()
            rows = rows.with_columns(
                step=steps.quantile(0.1, "lower").over(series), steps=steps.count().over(series)
            )
            rows = _skip(
                rows, pl.when(pl.col("step") > _HOUR, pl.col("steps") >= 3).then(pl.lit(_TOO_LONG)), skipped
            )
            length = pl.min_horizontal("step", length)
        return rows.with_columns(_TIME - length) if layout.stamps == "end" else rows

    def _with_numbers(self, layout: Layout, rows: pl.DataFrame, slots: list[str]) -> pl.DataFrame:
        if rows.schema.get("wind_direction") == pl.String:
            bearings = {point: str(22.5 * place) for place, point in enumerate(_COMPASS)}
            written = pl.col("wind_direction")
            rows = rows.with_columns(
                written.str.strip_chars().str.to_uppercase().replace_strict(bearings, default=written)
            )
        numbers, faults = read_numbers(rows.select(slots), layout.missing)
        rows = rows.with_columns(numbers)
        return rows if faults is None else rows.with_columns(pl.coalesce(_FAULT, faults))


def _refusal(layouts: Sequence[Layout]) -> str:
    if len(layouts) > 1:
        return (
            "its layout is unknown: no row is the header of a supported export; describe it with the "
            "option --mapping"
        )
    (layout,) = layouts
    if layout.strict:
        return "found no header row with the columns station, time"
    needed = [*layout.recognised_by, *layout.keep, *layout.time[:1], *layout.variable[:1], *layout.value[:1]]
    return f"found no header row with {', '.join(needed)} and a column of values"


def _id_fault(name: str) -> str | None:
    if "\ufffd" in name:
        return "station: it is not UTF-8; save the text as UTF-8, or set the option --encoding"
    if len(name) > MAX_ID_LENGTH or not re.fullmatch(ID_PATTERN, name):
        return (
            f"station: {name[:40]!r} is no id, which begins with a letter or digit and has up to "
            f"{MAX_ID_LENGTH} characters but no /"
        )
    return None


def _with_keys(plan: Plan, cells: pl.DataFrame) -> pl.DataFrame:
    for place in plan.ignored if plan.layout.strict else ():
        if is_remark(plan.header.headings[place]):
            continue
        filled = text_at(place).is_not_null()
        if plan.header.keyed:
            cells = cells.with_columns(pl.coalesce(_FAULT, pl.when(filled).then(pl.lit(plan.unknown(place)))))
        elif plan.header.headings[place] or cells.select(filled.any()).item():
            raise InputError(plan.unknown(place))
    return cells.with_columns(**plan.keys)


def _skip(rows: pl.DataFrame, reason: pl.Expr, skipped: Counter[str]) -> pl.DataFrame:
    reasons = rows.select(reason=pl.when(_FAULT.is_null()).then(reason)).to_series()
    skipped.update(dict(reasons.drop_nulls().value_counts().iter_rows()))
    return rows.filter(reasons.is_null())


def _among(rows: pl.DataFrame, cell: pl.Expr, meanings: dict[str, str]) -> pl.Expr:
    """What each cell means, whatever its letter case and punctuation. A number keeps its sign."""

    def key(text: str) -> str:
        return text if text[1:].isdecimal() else bare(text)

    known = {key(text): meaning for text, meaning in meanings.items()}
    found = {
        text: known[key(text)]
        for text in rows.select(cell.drop_nulls().unique()).to_series()
        if key(text) in known
    }
    return cell.replace_strict(found, default=None, return_dtype=pl.String)


def _wanted(plan: Plan, rows: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    layout = plan.layout
    if "variable" in plan.keys:
        names = {name: variable for variable, names in layout.variables.items() for name in names}
        variable = _among(rows, pl.col("variable"), dict(names))
        other = pl.format("it measures {}", pl.col("variable").fill_null("nothing").str.head(40))
        rows = _skip(rows, pl.when(variable.is_null()).then(other), skipped).with_columns(variable)
    elif layout.shape != "wide":
        rows = rows.with_columns(variable=pl.lit(next(iter(layout.variables))))
    for wanted, rules in ((True, layout.keep), (False, layout.drop)):
        for heading, values in rules.items():
            if (place := plan.place_of(heading)) is not None:
                listed = _among(rows, text_at(place), dict.fromkeys(values, "listed")).is_not_null()
                reason = pl.concat_str(
                    pl.lit(f"its {heading} is "), text_at(place).fill_null("empty").str.head(40)
                )
                rows = _skip(rows, pl.when(listed != wanted).then(reason), skipped)
    return rows


def _slot_cells(layout: Layout, name: str, slot: Slot) -> Iterator[pl.Expr]:
    value, units = pl.col(str(slot.column)), [] if slot.unit is None else [pl.lit(slot.unit)]
    if slot.unit_column is not None:
        units.append(text_at(slot.unit_column))
    if slot.status_column is not None:
        # A unit may follow the status, as in `V ugm-3`.
        status = text_at(slot.status_column).str.splitn(" ", 2).struct
        invalid = status[0].str.to_lowercase().is_in([marker.lower() for marker in layout.invalid])
        value = pl.when(~invalid.fill_null(False)).then(value)
        units.append(status[1])
    yield value.alias(name)
    if units:
        yield pl.coalesce(units).alias(f"{name} unit")


def _stacked(plan: Plan, rows: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The rows once for each group of columns, and the names of the slots."""
    keys = ["row", "line", "fault", *(key for key in (*plan.keys, "variable") if key in rows.columns)]

    def part(group: Group, slots: dict[str, Slot]) -> pl.DataFrame:
        cells = [cell for name, slot in slots.items() for cell in _slot_cells(plan.layout, name, slot)]
        shared = {key: pl.lit(value) for key, value in group._asdict().items() if value is not None}
        columns = {
            str(place)
            for slot in slots.values()
            for place in (slot.column, slot.status_column, slot.unit_column)
            if place is not None
        }
        narrow = pl.DataFrame([rows[name] for name in {*keys, *columns}])
        return narrow.with_columns(*cells, **shared).drop(columns)

    groups = plan.groups or {Group(): {}}
    parts = [part(group, slots) for group, slots in groups.items()]
    return pl.concat(parts, how="diagonal_relaxed"), list(
        dict.fromkeys(name for slots in groups.values() for name in slots)
    )
