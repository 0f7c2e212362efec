"""Cells as instants, however their dates and clocks are spelled. What cannot be known is a fault."""

import calendar
import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import polars as pl

from shared.errors import InputError

DateOrder = Literal["dmy", "mdy", "ymd"]
TIME = pl.Datetime("us", "UTC")
YEARS = range(1900, 2200)

_OFFSET = r"(?:utc|gmt)? ?(?P<sign>[+-])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?"
_SPELLING = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?P<mark>[-/. ]) ?(?P<b>\d{1,2}|[a-z]{3,9})[-/., ]+(?P<c>\d{4}|\d{1,2})"
    r"(?:[t ,_]+(?P<hour>\d{1,2})(?:[:.h]?(?P<minute>[0-5]\d)(?:[:.]?(?P<second>[0-5]\d(?:\.\d+)?))?)?"
    rf"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?P<zone>z|utc|gmt|{_OFFSET})?)?$"
)
_MONTHS = {
    name.lower(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
} | {"sept": 9}
_STAMP = pl.col("stamp")


def zone_of(name: str) -> timedelta | str:
    """A fixed offset, or the name of a zone."""
    if fixed := re.fullmatch(_OFFSET, name.strip().lower()):
        return int(f"{fixed['sign']}1") * timedelta(
            hours=int(fixed["hours"]), minutes=int(fixed["minutes"] or 0)
        )
    if name.strip().lower() in ("z", "utc", "gmt"):
        return timedelta()
    try:
        pl.Series(dtype=pl.Datetime()).dt.replace_time_zone(ZoneInfo(name).key)
    except ZoneInfoNotFoundError, ValueError, OSError, pl.exceptions.PolarsError:
        raise InputError(
            f"{name[:60]!r} is neither a zone such as Asia/Shanghai nor an offset such as +08:00"
        ) from None
    return name


@dataclass
class Clock:
    """Reads one file's stamps, and remembers what its earlier pieces have shown."""

    timezone: str | None = None
    date_order: DateOrder | None = None
    usual_dates: str | None = None  # such as d-m-y; it settles the order only for dates with that separator
    epoch: bool = False  # a bare number counts seconds from 1970
    hours_from_one: bool = False
    _shown_order: DateOrder | None = None
    _has_clock: bool = False
    used_timezone: bool = False

    def read(self, stamps: pl.Series, series: pl.Series | None = None) -> pl.DataFrame:
        """`instant` and `fault` for each stamp. In a series, order tells repeated clock times apart."""
        # Stations share their times, so each spelling is parsed once.
        spellings = stamps.drop_nulls().unique().to_frame("stamp")
        standard = spellings.with_columns(
            instant=_STAMP.str.to_datetime(
                "%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", time_zone="UTC", strict=False
            )
        )
        is_standard = pl.col("instant").dt.year().is_between(YEARS[0], YEARS[-1]).fill_null(False)
        parsed, others = standard.filter(is_standard), standard.filter(~is_standard).drop("instant")
        self._has_clock |= len(parsed) > 0
        if len(others):
            parsed = pl.concat([parsed, self._spelled_out(others)], how="diagonal")
        rows = stamps.to_frame("stamp").join(parsed, on="stamp", how="left", maintain_order="left")
        if "later" in rows.columns and rows["later"].count():
            rows = self._told_apart(rows.with_columns(series=pl.lit(0) if series is None else series))
        return rows.select("instant", fault="fault" if len(others) else pl.lit(None, pl.String))

    def _spelled_out(self, spellings: pl.DataFrame) -> pl.DataFrame:
        text = _STAMP.str.to_lowercase()
        if self.epoch:
            seconds = text.str.extract(r"^(\d{9,10})$").cast(pl.Int64)
            text = pl.coalesce(pl.from_epoch(seconds).dt.to_string("%F %Tz"), text)
        text = text.str.replace(r"^(\d{4})(\d\d)(\d\d)[t ]?", "$1-$2-$3 ").str.strip_chars()
        parts = spellings.with_columns(text.str.extract_groups(_SPELLING).struct.unnest())
        self._has_clock |= parts["hour"].count() > 0
        date, undecided = self._date(parts)
        hour, half = pl.col("hour").cast(pl.Int64), pl.col("half")
        seconds = (
            3600 * pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p")).fill_null(0)
            + 60 * pl.col("minute").cast(pl.Int64).fill_null(0)
            + pl.col("second").cast(pl.Float64).fill_null(0)
        )
        offset = pl.when(pl.col("sign") == "-").then(-1).otherwise(1) * (
            60 * pl.col("hours").cast(pl.Int64).fill_null(0) + pl.col("minutes").cast(pl.Int64).fill_null(0)
        )
        parts = parts.with_columns(
            local=date.cast(pl.Datetime("us"))
            + pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64))
        )
        local, naive = pl.col("local"), pl.col("zone").is_null()
        causes = [
            (undecided, "could be day first or month first; set the option --date-order to dmy, mdy or ymd"),
            (
                local.is_null() | (seconds > 86_400) | (half.is_not_null() & (hour > 12)),
                "is not a date and time such as 2026-07-10T14:00:00+08:00",
            ),
            (
                ~local.dt.year().is_between(YEARS[0], YEARS[-1]),
                f"is not between the years {YEARS[0]} and {YEARS[-1]}",
            ),
            (hour.is_null() & (not self._has_clock), "has no time of day; daily values are not readings"),
            (
                (seconds == 0) & self.hours_from_one,
                "has hour 0 where the publisher counts 1 to 24, so its day is unclear",
            ),
            (naive & (self.timezone is None), "has no UTC offset; add one, or set the option --timezone"),
        ]
        fault = pl.coalesce(
            pl.when(faulty).then(pl.format(f"'{{}}' {cause}", _STAMP.str.head(40)))
            for faulty, cause in causes
        )
        parts = parts.with_columns(fault=fault).with_columns(
            local=pl.when(pl.col("fault").is_null()).then(local)
        )
        stated = (local - pl.duration(minutes=offset)).dt.replace_time_zone("UTC")
        first, second = (
            pl.when(naive).then(self._in_zone(local, choice)).otherwise(stated)
            for choice in ("earliest", "latest")
        )
        table = parts.select(
            "stamp", "fault", "local", naive=naive, instant=first, later=pl.when(second != first).then(second)
        )
        self.used_timezone |= bool((table["naive"] & table["local"].is_not_null()).any())
        if len(skipped := table.filter(local.is_not_null(), pl.col("instant").is_null())):
            raise InputError(
                f"the clocks of {self.timezone} skipped {skipped['stamp'][0]!r}, so the file does "
                "not follow summer "
                "time; set the option --timezone to its fixed offset, such as +01:00"
            )
        return table.drop("local", "naive")

    def _in_zone(self, local: pl.Expr, choice: Literal["earliest", "latest"]) -> pl.Expr:
        zone = zone_of(self.timezone or "UTC")
        if isinstance(zone, timedelta):
            return (local - zone).dt.replace_time_zone("UTC")
        return local.dt.replace_time_zone(zone, ambiguous=choice, non_existent="null").dt.convert_time_zone(
            "UTC"
        )

    def _date(self, parts: pl.DataFrame) -> tuple[pl.Expr, pl.Expr]:
        """The date, and where it depends on an order that is not known."""
        a, b, c = (pl.col(name).cast(pl.Int64, strict=False) for name in "abc")
        named_a, named_b = (pl.col(name).replace_strict(_MONTHS, default=None) for name in "ab")
        year_first, year_last = (pl.col(name).str.len_bytes() == 4 for name in "ac")
        open_order = a.is_not_null() & b.is_not_null() & ~year_first
        day_first, month_first = parts.select(
            (open_order & year_last & (day > 12) & (day <= 31) & (month <= 12)).any().alias(str(place))
            for place, (day, month) in enumerate([(a, b), (b, a)])
        ).row(0)
        if day_first != month_first:
            self._shown_order = self._shown_order or ("dmy" if day_first else "mdy")
        usual = self.usual_dates or "   "
        order = (
            pl.when(named_a.is_not_null())
            .then(pl.lit("mdy"))
            .when(year_first)
            .then(pl.lit("ymd"))
            .when(named_b.is_not_null())
            .then(pl.lit("dmy"))
            .otherwise(
                pl.coalesce(
                    pl.lit(self.date_order, pl.String),
                    pl.when(year_last).then(pl.lit(self._shown_order, pl.String)),
                    pl.when(year_last & (pl.col("mark") == usual[1])).then(pl.lit(usual[::2])),
                    pl.when(year_last & (a == b)).then(pl.lit("dmy")),
                )
            )
        )
        is_ymd, is_mdy = order == "ymd", order == "mdy"
        year, written = (
            pl.when(is_ymd).then(first).otherwise(last) for first, last in ((a, c), (year_first, year_last))
        )
        year = pl.when(written).then(year).otherwise(year + 2000 - 100 * (year >= 70))
        month = pl.when(is_mdy).then(pl.coalesce(named_a, a)).otherwise(pl.coalesce(named_b, b))
        day = pl.when(is_ymd).then(c).when(is_mdy).then(b).otherwise(a)
        date = pl.format("{}-{}-{}", year.cast(pl.String).str.zfill(4), month, day).str.to_date(
            "%Y-%m-%d", strict=False
        )
        return date, open_order & order.is_null()

    def _told_apart(self, rows: pl.DataFrame) -> pl.DataFrame:
        instant, later, pair = pl.col("instant"), pl.col("later"), ("series", "stamp")
        newest_first = (instant.drop_nulls().first() > instant.drop_nulls().last()).over("series")
        is_second = (pl.int_range(pl.len()).over(pair) == 1) != newest_first
        unclear = later.is_not_null() & (pl.len().over(pair) != 2)
        cause = f"'{{}}' came twice in {self.timezone}, as summer time ended; give it a UTC offset"
        return rows.with_columns(
            instant=pl.when(later.is_not_null() & is_second).then(later).otherwise(instant),
            fault=pl.when(unclear).then(pl.format(cause, _STAMP)).otherwise("fault"),
        )
