"""An Excel workbook's sheets as comma-separated text, so that one reader finds titles and headers in both."""

import re
from collections.abc import Iterator
from zipfile import ZipFile

import polars as pl

from shared.errors import InputError, LimitError

MAX_UNPACKED = 512 * 2**20
MAX_CELLS = 30_000_000


def require_modest(archive: ZipFile) -> None:
    """A sheet is read as one rectangle, however few of its cells are filled."""
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
        raise LimitError(
            f"the workbook unpacks to more than the limit of {MAX_UNPACKED >> 20} MiB; save it as CSV"
        )
    for member in archive.infolist():
        places = pl.Series(
            re.findall(rb"""\sr\s*=\s*["']([A-Za-z]*\d+)""", archive.read(member)), dtype=pl.Binary
        ).cast(pl.String)
        columns = places.str.extract(r"(\D+)").drop_nulls().unique().str.to_uppercase()
        width = max(
            (
                sum((ord(letter) - 64) * 26**power for power, letter in enumerate(name[:-5:-1]))
                for name in columns
            ),
            default=1,
        )
        height = places.str.extract(r"(\d+)").cast(pl.Float64).to_numpy().max(initial=0)
        if width * height > MAX_CELLS:
            raise LimitError(f"a sheet spans more than the limit of {MAX_CELLS:,} cells; save it as CSV")


def sheets(data: bytes) -> Iterator[tuple[str, str]]:
    """The name and text of each sheet that has a cell."""
    import fastexcel

    try:
        workbook = fastexcel.read_excel(data)
        for name in workbook.sheet_names:
            sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.height and sheet.width:
                yield name, _as_text(pl.DataFrame(sheet))
    except fastexcel.FastExcelError as error:
        raise InputError(f"cannot read the workbook: {str(error).splitlines()[0]}") from error


def _as_text(cells: pl.DataFrame) -> str:
    # Excel counts a time of day from the last day of 1899, and gives a date a time of midnight.
    text = (
        pl.all()
        .str.replace_all(r"[\r\n]+", " ")
        .str.replace("^1900-01-01 00:00:00$", "24:00:00")
        .str.replace("^1899-12-3[01] ", "")
        .str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    )
    return cells.select(text).write_csv(include_header=False)
