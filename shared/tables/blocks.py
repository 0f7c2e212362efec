"""What every container yields: rows of cells under a header that the caller recognised."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol

import polars as pl


class Header(NamedTuple):
    headings: Sequence[str]
    titles: Sequence[Sequence[str]] = ()  # the rows above it
    keyed: bool = False  # made of the keys of JSON objects, so a row may lack any


class Understanding(Protocol):
    @property
    def anchor(self) -> int:
        """A column that holds a digit in every row of data."""

    @property
    def numeric(self) -> Collection[int]:
        """Columns that may come as numbers instead of text."""


@dataclass(frozen=True)
class Recogniser[Plan: Understanding]:
    plan_for: Callable[[Header], Plan | None]
    refusal: str  # when no header is recognised
    row_keys: Collection[str] = ()  # under which a JSON object may hold its rows
    encoding: str = "utf-8-sig"


@dataclass(frozen=True)
class Block[Plan: Understanding]:
    """`cells` has a column for each heading, named by its place from "0", and three more.

    `row` counts from 1, without headers, titles or blank rows. `line` is the line in a text or the row in a
    sheet. `fault` says why the row cannot be read, and is null otherwise.
    """

    plan: Plan
    cells: pl.DataFrame
    part: str = ""  # of a zip file or workbook


@lru_cache(maxsize=4096)
def bare(heading: str) -> str:
    """Letter case and punctuation do not matter: `PM2.5` is `pm25`. But `PM1.0` is not `pm10`."""
    plain = re.sub("</?su[bp]>", "", unicodedata.normalize("NFKC", heading).casefold())
    return re.sub(r"[\W_]", "", re.sub(r"pm[\W_]?1[.,_ ]0", "pm1", plain))


def is_remark(heading: str) -> bool:
    """Any other unknown column may be a misspelled variable, or change what the numbers mean."""
    return bare(heading).removesuffix("s") in ("remark", "note", "comment", "description")


def text_at(column: int) -> pl.Expr:
    return pl.col(str(column)).cast(pl.String).str.strip_chars().replace("", None)


def numbered(cells: pl.DataFrame, first_row: int = 1) -> pl.DataFrame:
    """For rows that have no lines."""
    absent = {"line": pl.lit(None, pl.UInt32), "fault": pl.lit(None, pl.String)}
    return cells.with_row_index("row", first_row).with_columns(
        value.alias(name) for name, value in absent.items() if name not in cells.columns
    )
