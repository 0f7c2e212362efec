"""CSV or JSON as a table of text cells, before any cell is interpreted.

A table has the caller's columns, `row` (counted from 1, without the header or blank rows), `line` (in a
CSV file) and `fault` (why the row cannot be read, else null).
"""

import gzip
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
from pydantic_core import from_json

from shared.errors import InputError, LimitError

Result = TypeVar("Result")

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 20


@dataclass(frozen=True)
class Layout:
    required: Sequence[str]
    optional: Sequence[str]

    @property
    def columns(self) -> list[str]:
        return [*self.required, *self.optional]

    def column_for(self, heading: str) -> str | None:
        """Letter case and punctuation do not matter: `PM2.5` is `pm25`."""
        key = _bare(heading)
        return next((column for column in self.columns if _bare(column) == key), None)

    def unknown(self, heading: str) -> str:
        return f"unknown column {heading[:40]!r}; the columns are {', '.join(self.columns)}"


def _bare(heading: str) -> str:
    return re.sub(r'[\s"._-]', "", heading.lower())


def parse_file(path: Path, parse: Callable[[bytes], Result]) -> Result:
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    try:
        return parse(data)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start} is not UTF-8; save the text as UTF-8") from error


def _lines(data: bytes) -> pl.Series:
    return (
        pl.Series("text", [re.sub("\r\n?", "\n", decode(data))]).str.split("\n").explode(empty_as_null=True)
    )


def other_headings(data: bytes, layout: Layout) -> list[str]:
    """The header's names that the layout does not have, in lower case."""
    *_, headings = _find_header(_lines(data), layout)
    return [
        heading.strip(' "').lower()
        for heading in headings
        if _bare(heading) and not layout.column_for(heading)
    ]


def csv_cells(data: bytes, layout: Layout, max_rows: int | None = None) -> pl.DataFrame:
    lines = _lines(data)
    header_line, separator, written = _find_header(lines, layout)
    headings = _columns(written, layout)
    # Rows are checked one by one first, so that a ragged or misquoted row spoils no other.
    mark = re.escape(separator)
    quoted = '"(?:[^"]|"")*"'
    cell = f'(?:{quoted}|[^"{mark}]*)'
    text = pl.col("text")
    found = text.str.replace_all(quoted, "").str.count_matches(separator, literal=True) + 1
    fault = (
        pl.when(text.str.contains('"', literal=True) & ~text.str.contains(f"^{cell}(?:{mark}{cell})*$"))
        .then(pl.lit("a quotation mark is not closed, or stands inside a cell"))
        .when(found != len(headings))
        .then(pl.format(f"the row has {{}} cells but the header has {len(headings)}", found))
    )
    rows = (
        lines.to_frame()
        .with_row_index("line", 1)
        .slice(header_line)
        .filter(text.str.contains(f'[^\\s"{mark}]') & (text != lines[header_line - 1]))
        .with_row_index("row", 1)
    )
    _check_count(len(rows), max_rows)
    rows = rows.with_columns(fault=fault)
    sound = rows.select(
        pl.when(pl.col("fault").is_null())
        .then(text)
        .otherwise(pl.lit(separator * (len(headings) - 1)))
        .str.join("\n")
    ).item()
    names = [column or f"unnamed {i}" for i, column in enumerate(headings)]
    cells = pl.read_csv(
        f"{separator.join(names)}\n{sound}".encode(), separator=separator, infer_schema=False
    ).select(pl.all().str.strip_chars().replace("", None))
    for i, column in enumerate(headings):
        if column is None and cells[names[i]].count():
            raise InputError(f"column {i + 1} has values but no name in the header")
    return _complete(rows.drop("text").hstack(cells), layout)


def _find_header(lines: pl.Series, layout: Layout) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines.head(MAX_TITLE_LINES + 1), 1):
        for separator in SEPARATORS:
            headings = line.split(separator, 200)
            if len(headings) > 1 and set(layout.required) <= set(map(layout.column_for, headings)):
                return number, separator, headings
    raise InputError(f"found no header row with the columns {', '.join(layout.required)}")


def _columns(headings: list[str], layout: Layout) -> list[str | None]:
    columns = [layout.column_for(heading) for heading in headings]
    for heading, column in zip(headings, columns, strict=True):
        if column is None and _bare(heading):
            raise InputError(layout.unknown(heading))
        if column and columns.count(column) > 1:
            raise InputError(f"the header names {column} twice")
    return columns


def json_cells(data: bytes, layout: Layout, max_rows: int | None = None) -> pl.DataFrame:
    try:
        # NaN is not JSON, but Python writes it; it should cost one row, not the batch.
        document = from_json(decode(data), allow_inf_nan=True)
    except ValueError as error:
        raise InputError(f"the body is not JSON: {error}") from error
    objects = document if isinstance(document, list) else [document]
    _check_count(len(objects), max_rows)
    known = set(layout.columns)
    faults = [_object_fault(item, known, layout) for item in objects]
    sound: list[dict[str, Any]] = [{} if fault else item for item, fault in zip(objects, faults, strict=True)]
    cells = {
        column: [
            None if (value := item.get(column)) is None else str(value).strip() or None for item in sound
        ]
        for column in set().union(*sound)
    }
    table = pl.DataFrame(cells | {"fault": faults}, schema=dict.fromkeys([*cells, "fault"], pl.String))
    return _complete(table.with_row_index("row", 1).with_columns(line=pl.lit(None, pl.UInt32)), layout)


def _object_fault(item: Any, known: set[str], layout: Layout) -> str | None:
    if not isinstance(item, dict):
        return "the row is not a JSON object"
    return None if item.keys() <= known else layout.unknown(min(item.keys() - known))


def _check_count(rows: int, max_rows: int | None) -> None:
    if rows == 0:
        raise InputError("there are no rows")
    if max_rows is not None and rows > max_rows:
        raise LimitError(f"{rows:,} rows are more than the limit of {max_rows:,}; send them in batches")


def _complete(table: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    absent = [pl.lit(None, pl.String).alias(name) for name in layout.columns if name not in table.columns]
    return table.with_columns(absent).select("row", "line", "fault", *layout.columns)
