"""Cells as numbers."""

from collections.abc import Collection
from contextlib import suppress

import polars as pl

GAPS = ("", "null", "na", "n/a", "#n/a")
_SPACED = r"^[+-]?[1-9]\d{0,2}(\s\d{3})+([.,]\d+)?$"
_ADVICE = "leave a missing value empty or null"


def _grouped(thousands: str, decimal: str) -> str:
    return rf"^[+-]?[1-9]\d{{0,2}}(\{thousands}\d{{3}})+(\{decimal}\d+)?$"


def read_numbers(cells: pl.DataFrame, missing: Collection[str] = ()) -> tuple[pl.DataFrame, pl.Series | None]:
    """The columns as floats, and each row's first fault, if any row has one."""
    gaps = [*GAPS, *(marker.lower() for marker in missing)]
    # Most files need no more than a cast.
    numbers = cells.cast(pl.Float64, strict=False)
    odd = [column.name for column in cells if numbers[column.name].null_count() > column.null_count()]
    faults = []
    if odd:
        texts = cells.select(pl.selectors.string().str.strip_chars().str.replace("−", "-", literal=True))
        texts = texts.select(
            pl.when(pl.all().str.contains(_SPACED))
            .then(pl.all().str.replace_all(r"\s", ""))
            .otherwise(pl.all())
        )
        texts = texts.select(pl.when(~pl.all().str.to_lowercase().is_in(gaps)).then(pl.all()))
        decimal, grouped = _marks(texts)
        for name in texts.columns if decimal == "," else odd:
            number, ambiguous = _number(pl.col(name), decimal, grouped=grouped)
            found = texts.select(number, ambiguous=ambiguous, text=name)
            numbers = numbers.with_columns(found[name])
            faults += [
                _fault(
                    name,
                    found["text"],
                    found["ambiguous"],
                    "is ambiguous; write it with a decimal point and no thousands separator",
                ),
                _fault(
                    name,
                    found["text"],
                    found[name].is_null() & found["text"].is_not_null(),
                    f"is not a number; {_ADVICE}",
                ),
            ]
    codes = []
    for marker in missing:
        with suppress(ValueError):
            codes.append(float(marker))
    if codes:
        numbers = numbers.select(pl.when(~pl.all().is_in(codes)).then(pl.all()))
    faults += [
        _fault(column.name, column, ~column.is_finite(), f"is not a finite number; {_ADVICE}")
        for column in numbers
    ]
    found_faults = [fault for fault in faults if fault is not None]
    return numbers, pl.select(fault=pl.coalesce(found_faults)).to_series() if found_faults else None


def _marks(texts: pl.DataFrame) -> tuple[str | None, bool]:
    """The decimal mark, where the cells prove one, and whether they prove a thousands separator."""

    def some(pattern: str, unless: str = "^$") -> bool:
        return any((column.str.contains(pattern) & ~column.str.contains(unless)).any() for column in texts)

    if not some(","):
        return ".", False
    point, comma = (some(rf"^[+-]?[\d.,]*\{mark}\d+$", _grouped(mark, mark)) for mark in ".,")
    if point == comma:
        return None, False
    return (".", some(r"\d,\d{3}\.\d")) if point else (",", some(r"\d\.\d{3},\d"))


def _number(text: pl.Expr, decimal: str | None, *, grouped: bool) -> tuple[pl.Expr, pl.Expr]:
    thousands = "." if decimal == "," else ","
    in_thousands = text.str.contains(_grouped(thousands, "," if decimal == "," else "."))
    plain = pl.when(in_thousands).then(text.str.replace_all(thousands, "", literal=True)).otherwise(text)
    number = plain.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return number, in_thousands & (not grouped)


def _fault(name: str, cells: pl.Series, faulty: pl.Series, cause: str) -> pl.Expr | None:
    if not faulty.any():
        return None
    return pl.when(faulty).then(
        pl.concat_str(pl.lit(f"{name}: '"), cells.cast(pl.String).str.head(40), pl.lit(f"' {cause}"))
    )
