"""A file of any supported kind as blocks of cells. Its first bytes say which kind it is."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import SEEK_END, BufferedReader, BytesIO, RawIOBase, StringIO, TextIOWrapper
from pathlib import PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import polars as pl

from shared.errors import InputError, LimitError
from shared.tables import workbooks
from shared.tables.blocks import Block, Header, Recogniser, Understanding, numbered
from shared.tables.delimited import read_delimited
from shared.tables.documents import read_document

MAX_UNPACKED = 16 * 2**30
# JSON and workbooks cannot be read a piece at a time.
MAX_WHOLE = 64 * 2**20
# Readings pack to a tenth or a twentieth.
MAX_RATIO = 200
MAX_DEPTH = 3
MAX_MEMBERS = 5000
PARQUET_ROWS = 200_000
_NOTES = (".md", ".pdf", ".html")


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Puts the source before the message of any fault in it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{source}: {error}") from error
    except (OSError, EOFError, zlib.error, BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(f"{source}: cannot read it: {error}") from error


def read_blocks[Plan: Understanding](
    file: IO[bytes], recogniser: Recogniser[Plan], depth: int = 0
) -> Iterator[Block[Plan]]:
    """`file` must be seekable."""
    if depth > MAX_DEPTH:
        raise LimitError(f"archives are nested deeper than the limit of {MAX_DEPTH}")
    opening = file.read(200)
    file.seek(0)
    if opening.startswith(b"\x1f\x8b"):
        yield from read_blocks(BufferedReader(_Limited(file)), recogniser, depth + 1)
    elif opening.startswith(b"PK\x03\x04"):
        # A zip file is read from its end, which is slow inside another archive.
        yield from _zipped(BytesIO(_whole(file)) if depth else file, recogniser, depth)
    elif opening.startswith(b"\xd0\xcf\x11\xe0"):
        yield from _workbook(file, recogniser)
    elif opening.startswith(b"PAR1"):
        yield from _parquet(BytesIO(_whole(file)) if depth else file, recogniser)
    elif opening.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"[")):
        yield read_document(_whole(file), recogniser)
    else:
        yield from read_text(file, recogniser)


def read_text[Plan: Understanding](file: IO[bytes], recogniser: Recogniser[Plan]) -> Iterator[Block[Plan]]:
    """A byte that is not in the encoding matters only in a cell that is used, where its mark is refused."""
    text = TextIOWrapper(file, recogniser.encoding, errors="replace")
    try:
        yield from read_delimited(text, recogniser)
    finally:
        if not file.closed:
            text.detach()


def _whole(file: IO[bytes]) -> bytes:
    if len(data := file.read(MAX_WHOLE + 1)) > MAX_WHOLE:
        raise LimitError(
            f"it is larger than the limit of {MAX_WHOLE >> 20} MiB for its kind; use CSV, or split it"
        )
    return data


def _require_modest(packed: int, unpacked: int) -> None:
    if unpacked > min(max(MAX_RATIO * packed, MAX_WHOLE), MAX_UNPACKED):
        raise LimitError(
            f"it unpacks to more than the limit of {MAX_UNPACKED >> 30} GiB, or {MAX_RATIO} times its size"
        )


class _Limited(RawIOBase):
    def __init__(self, packed: IO[bytes]):
        self.packed, self.unpacked = packed, gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self.unpacked.seek(offset, whence)

    def tell(self) -> int:
        return self.unpacked.tell()

    def readinto(self, buffer: Any) -> int:
        _require_modest(self.packed.tell(), self.unpacked.tell())
        return self.unpacked.readinto(buffer)


def _zipped[Plan: Understanding](
    file: IO[bytes], recogniser: Recogniser[Plan], depth: int
) -> Iterator[Block[Plan]]:
    with ZipFile(file) as archive:
        members = archive.infolist()
        if len(members) > MAX_MEMBERS:
            raise LimitError(f"the archive has more than the limit of {MAX_MEMBERS:,} files")
        _require_modest(file.seek(0, SEEK_END), sum(member.file_size for member in members))
        if any(member.header_offset < 0 for member in members):
            raise BadZipFile("a part of the archive is missing")
        if any(member.flag_bits & 1 for member in members):
            raise InputError("the archive needs a password; unpack it first")
        if "xl/workbook.xml" in archive.namelist():
            workbooks.require_modest(archive)
            file.seek(0)
            yield from _workbook(file, recogniser)
            return
        for member in members:
            name = PurePosixPath(member.filename.lower())
            if not (
                member.is_dir() or name.name.startswith((".", "readme", "licen")) or name.suffix in _NOTES
            ):
                with naming(member.filename), archive.open(member) as inner:
                    for block in read_blocks(inner, recogniser, depth + 1):
                        yield replace(block, part=f"{member.filename} {block.part}".strip())


def _workbook[Plan: Understanding](file: IO[bytes], recogniser: Recogniser[Plan]) -> Iterator[Block[Plan]]:
    for name, text in workbooks.sheets(_whole(file)):
        with naming(f"sheet {name!r}"):
            for block in read_delimited(StringIO(text), recogniser):
                yield replace(block, part=name)


def _parquet[Plan: Understanding](file: IO[bytes], recogniser: Recogniser[Plan]) -> Iterator[Block[Plan]]:
    try:
        table = pl.scan_parquet(file)
        schema = table.collect_schema()
        if (plan := recogniser.plan_for(Header(schema.names()))) is None:
            raise InputError(recogniser.refusal)
        cells = [
            _as_cell(pl.nth(place), kind, numeric=place in plan.numeric).alias(str(place))
            for place, kind in enumerate(schema.dtypes())
        ]
        for first in range(0, table.select(pl.len()).collect().item(), PARQUET_ROWS):
            yield Block(plan, numbered(table.slice(first, PARQUET_ROWS).select(cells).collect(), first + 1))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"cannot read it as Parquet: {str(error).splitlines()[0]}") from error


def _as_cell(column: pl.Expr, kind: pl.DataType, *, numeric: bool) -> pl.Expr:
    if kind.is_nested() or kind == pl.Binary:
        return pl.lit(None, pl.String)
    # NaN is how pandas leaves a gap. Single precision goes through text, which keeps 12.3 as 12.3.
    column = column.fill_nan(None) if kind.is_float() else column
    return column if numeric and kind == pl.Float64 else column.cast(pl.String)
