"""Text with a row on each line, read a piece at a time."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TextIO

import polars as pl

from shared.errors import InputError, LimitError
from shared.tables.blocks import Block, Header, Recogniser, Understanding, bare

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 40
MAX_LINE = 100_000
MAX_COLUMNS = 5000
PIECE = 8 * 2**20
# A row of two characters costs as much as a full one once it is a table.
MAX_PIECE_CELLS = 8_000_000


def _split(line: str, separator: str) -> list[str]:
    cells = next(
        csv.reader([line[:MAX_LINE].replace("\0", "")], delimiter=separator, skipinitialspace=True), []
    )
    stripped = [cell.strip() for cell in cells]
    while stripped and not stripped[-1]:
        stripped.pop()
    return stripped


def _read_line(text: TextIO) -> str:
    if len(line := text.readline(MAX_LINE + 1)) > MAX_LINE:
        raise LimitError(f"a line is longer than the limit of {MAX_LINE:,} characters")
    return line


def read_delimited[Plan: Understanding](text: TextIO, recogniser: Recogniser[Plan]) -> Iterator[Block[Plan]]:
    """A header may come again further down, with other columns and its own titles."""
    table = _find_header(text, recogniser)
    # A later header begins as the first does.
    first, mark = re.escape(next(filter(bare, table.header.headings))), re.escape(table.separator)
    opening = re.compile(f'\n[ "{mark}]*+{first}[ "]*+{mark}', re.IGNORECASE)
    held = ""
    while piece := text.read(PIECE):
        piece, start = f"\n{held}{piece}{_read_line(text)}", 1
        for found in opening.finditer(piece):
            end = piece.find("\n", found.end()) + 1 or len(piece)
            rows, titles = table.without_titles(piece[start : found.start() + 1])
            header = table.header_of(piece[found.start() + 1 : end], titles)
            if plan := table.plan if header == table.header else recogniser.plan_for(header):
                yield from table.blocks(rows)
                table.header, table.plan, start = header, plan, end
                table.lines += len(titles) + 1
        # The piece may end among the titles of a header that is yet to come.
        rows, titles = table.without_titles(piece[start:])
        held = "".join(titles)
        yield from table.blocks(rows)
    last = held.split("\n")
    while last and len(_split(last[-1], table.separator)) <= 1 and not re.search(r"\d", last[-1]):
        last.pop()  # a footer, such as `End`
    yield from table.blocks("\n".join(last))


def _find_header[Plan: Understanding](text: TextIO, recogniser: Recogniser[Plan]) -> _Table[Plan]:
    above: list[str] = []
    while len(above) <= MAX_TITLE_LINES and (line := _read_line(text)):
        for separator in filter(line.__contains__, SEPARATORS):
            header = Header(_split(line, separator), [_split(title, separator) for title in above])
            if len(header.headings) > MAX_COLUMNS:
                raise LimitError(f"a row has more than the limit of {MAX_COLUMNS:,} cells")
            if plan := recogniser.plan_for(header):
                return _Table(separator, header, plan, lines=len(above) + 1)
        above.append(line)
    unreadable = any("\ufffd" in line or "\0" in line for line in above)
    advice = "the text is not UTF-8: save it as UTF-8, or name its --encoding; " if unreadable else ""
    raise InputError(advice + recogniser.refusal)


@dataclass
class _Table[Plan: Understanding]:
    separator: str
    header: Header
    plan: Plan
    lines: int
    rows: int = 0

    def header_of(self, line: str, titles: list[str]) -> Header:
        """Earlier titles hold until one with the same label replaces them."""
        new = [cells for title in titles if (cells := _split(title, self.separator))]
        labels = {cells[0] for cells in new}
        kept = [cells for cells in self.header.titles if cells and cells[0] not in labels]
        return Header(_split(line, self.separator), [*kept, *new][-MAX_TITLE_LINES:])

    def without_titles(self, text: str) -> tuple[str, list[str]]:
        """Splits off the last lines, as far back as they do not look like data."""
        end, titles = len(text), list[str]()
        while end and len(titles) < MAX_TITLE_LINES:
            start = text.rfind("\n", 0, end - 1) + 1
            cells, anchor = _split(text[start:end], self.separator), self.plan.anchor
            if len(cells) > max(anchor, 1) and re.search(r"\d", cells[anchor]):
                break
            titles.insert(0, text[start:end])
            end = start
        return text[:end], titles

    def blocks(self, text: str) -> Iterator[Block[Plan]]:
        data = text.encode()
        count = data.count(b"\n") + (data[-1:] not in b"\n")
        if count * len(self.header.headings) > MAX_PIECE_CELLS and (
            middle := text.find("\n", len(text) // 2, -1) + 1
        ):
            yield from self.blocks(text[:middle])
            yield from self.blocks(text[middle:])
        elif count:
            cells = self._regular(data, count)
            cells = self._mended(text) if cells is None else cells
            cells = cells.with_columns(pl.col("line") + self.lines).with_row_index("row", self.rows + 1)
            self.lines, self.rows = self.lines + count, self.rows + len(cells)
            if len(cells):
                yield Block(self.plan, cells)

    def _parse(self, data: bytes, *, typed: bool) -> pl.DataFrame:
        numeric = self.plan.numeric if typed else ()
        schema = {
            str(place): pl.Float64 if place in numeric else pl.String
            for place in range(len(self.header.headings))
        }
        return pl.read_csv(
            data, has_header=False, separator=self.separator, schema=schema, raise_if_empty=False
        )

    def _regular(self, data: bytes, count: int) -> pl.DataFrame | None:
        """The rows, if all are whole. polars refuses a long row; counting separators finds a short one."""
        if data.count(self.separator.encode()) != count * (len(self.header.headings) - 1) or (
            b'"' in data and (data.count(b'"') % 2 or f'{self.separator} "'.encode() in data)
        ):
            return None
        for typed in (True, False):
            with suppress(pl.exceptions.PolarsError):
                cells = self._parse(data, typed=typed)
                anchor = cells[str(self.plan.anchor)]
                if len(cells) != count or anchor.has_nulls() or anchor.is_in(["", " "]).any():
                    return None
                return cells.with_row_index("line", 1).with_columns(fault=pl.lit(None, pl.String))
        return None

    def _mended(self, text: str) -> pl.DataFrame:
        """Checks the rows one by one, so that a ragged or misquoted row spoils no other."""
        mark, width, line = re.escape(self.separator), len(self.header.headings), pl.col("text")
        cell = f'(?: *"(?:[^"]|"")*" *|[^"{mark}]*)'
        tidy = line.str.replace_all(f'(^|{mark}) *("(?:[^"]|"")*") *', "$1$2")
        found = line.str.replace_all('"(?:[^"]|"")*"', "").str.count_matches(self.separator, literal=True) + 1
        trimmed = tidy.str.replace(f'(?:{mark}(?: *|""))+$', "")
        filled = (
            trimmed.str.replace_all('"(?:[^"]|"")*"', "").str.count_matches(self.separator, literal=True) + 1
        )
        fault = (
            pl.when(line.str.contains('"', literal=True) & ~line.str.contains(f"^{cell}(?:{mark}{cell})*$"))
            .then(pl.lit("a quotation mark is not closed, or stands inside a cell"))
            .when((found < width) | (filled > width))
            .then(pl.format(f"the row has {{}} cells but the header has {width}", found))
        )
        rows = (
            pl.LazyFrame({"text": text.split("\n")})
            .with_row_index("line", 1)
            .filter(line.str.contains(f'[^\\s"{mark}]'))
            .select(
                "line",
                fault=fault,
                text=pl.when(fault.is_null()).then(trimmed).otherwise(pl.lit(self.separator)),
            )
            .collect()
        )
        # The first row tells polars the width; it fills shorter ones with nulls.
        sound = f"{self.separator * (width - 1)}\n{rows['text'].str.join(chr(10)).item()}"
        return rows.drop("text").hstack(self._parse(sound.encode(), typed=False).slice(1, len(rows)))
