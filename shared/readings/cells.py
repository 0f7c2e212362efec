"""Tables whose columns have fixed names: stations, weather and declared inputs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import IO, NamedTuple

import polars as pl

from shared.errors import InputError
from shared.tables.blocks import Block, Header, Recogniser, bare, is_remark, text_at
from shared.tables.containers import read_blocks


class Named(NamedTuple):
    columns: Columns
    header: Header
    names: list[str | None]  # of each heading
    anchor: int
    numeric: tuple[int, ...] = ()


@dataclass(frozen=True)
class Columns:
    required: Sequence[str]  # the first holds a digit in every row
    optional: Sequence[str]
    # Given the other headings, the names of further columns.
    further: Callable[[list[str]], list[str]] = lambda headings: []

    @property
    def columns(self) -> list[str]:
        return [*self.required, *self.optional]

    def column_for(self, heading: str) -> str | None:
        return next((column for column in self.columns if bare(column) == bare(heading)), None)

    def recogniser(self) -> Recogniser[Named]:
        return Recogniser(self._named, f"found no header row with the columns {', '.join(self.required)}")

    def _named(self, header: Header) -> Named | None:
        if not set(self.required) <= set(map(self.column_for, header.headings)):
            return None
        others = [heading for heading in header.headings if bare(heading) and not self.column_for(heading)]
        whole = replace(self, optional=[*self.optional, *self.further(others)])
        names = [whole.column_for(heading) for heading in header.headings]
        if twice := next((name for name in names if name and names.count(name) > 1), None):
            raise InputError(f"the header names {twice} twice")
        return Named(whole, header, names, names.index(self.required[0]))


def named_cells(blocks: Iterable[Block[Named]]) -> pl.DataFrame:
    """`row`, `line`, `fault`, and every column as text."""
    tables = list(map(_named_cells, blocks))
    if not tables:
        raise InputError("there are no rows")
    return pl.concat(tables, how="diagonal")


def _named_cells(block: Block[Named]) -> pl.DataFrame:
    (columns, header, names, *_), faults = block.plan, [pl.col("fault")]
    for place, (heading, name) in enumerate(zip(header.headings, names, strict=True)):
        if name:
            garbled = text_at(place).str.contains("\ufffd", literal=True)
            faults.append(pl.when(garbled).then(pl.lit(f"{name}: it is not UTF-8; save the text as UTF-8")))
            continue
        if is_remark(heading):
            continue
        unknown = f"unknown column {heading[:40]!r}; the columns are {', '.join(columns.columns)}"
        if heading and not header.keyed:
            raise InputError(unknown)
        if heading or place:
            faults.append(pl.when(text_at(place).is_not_null()).then(pl.lit(unknown)))
    cells = {
        name: text_at(names.index(name)) if name in names else pl.lit(None, pl.String)
        for name in columns.columns
    }
    return block.cells.select("row", "line", pl.coalesce(faults), **cells)


def read_cells(file: IO[bytes], columns: Columns) -> pl.DataFrame:
    return named_cells(read_blocks(file, columns.recogniser()))
