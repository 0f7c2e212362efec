"""JSON as a table: an array of objects, one object, or an object that holds its rows under a key."""

from contextlib import suppress
from itertools import chain
from typing import Any

import polars as pl
from pydantic_core import from_json

from shared.errors import InputError, LimitError
from shared.tables.blocks import Block, Header, Recogniser, Understanding, numbered

MAX_CELLS = 20_000_000
MAX_KEYS = 1000
MAX_ROWS = 2_000_000


def read_document[Plan: Understanding](data: bytes, recogniser: Recogniser[Plan]) -> Block[Plan]:
    # Counted before parsing, which takes some thirty times the memory for each.
    if (braces := data.count(b"{")) + data.count(b"[") > MAX_ROWS or data.count(b",") > MAX_CELLS // 2:
        raise LimitError(
            f"it is past the limit of {MAX_ROWS:,} objects or {MAX_CELLS // 2:,} values; use CSV"
        )
    try:
        # NaN is not JSON, but Python writes it; it should cost one row, not the batch.
        document = from_json(data.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=True)
    except ValueError as error:
        raise InputError(f"the body is not JSON: {error}") from error
    rows, outer = document if isinstance(document, list) else [document], {}
    if isinstance(document, dict) and (key := next(filter(document.__contains__, recogniser.row_keys), None)):
        rows = _as_rows(document[key], document.get(f"{key}_units"))
        outer = {name: value for name, value in document.items() if not isinstance(value, dict | list)}
    if not rows:
        raise InputError("there are no rows")
    if len(rows) > MAX_ROWS:
        raise LimitError(f"it has more than the limit of {MAX_ROWS:,} rows; use CSV")
    objects = [row for row in rows if isinstance(row, dict)]
    # Most documents are an array of flat objects, which are quicker to take as they are.
    if not braces == len(objects) == len(rows) or rows is not document:
        objects = [outer | _flat(row) if isinstance(row, dict) else {} for row in rows]
    keys = list(dict.fromkeys(chain.from_iterable(objects)))
    if len(keys) > MAX_KEYS or len(keys) * len(rows) > MAX_CELLS:
        raise LimitError(f"the rows have more than the limit of {MAX_KEYS:,} keys or {MAX_CELLS:,} cells")
    if (plan := recogniser.plan_for(Header(keys, keyed=True))) is None:
        raise InputError(recogniser.refusal)
    cells = [
        _column(str(place), [row.get(key) for row in objects], numeric=place in plan.numeric)
        for place, key in enumerate(keys)
    ]
    faults = [None if isinstance(row, dict) else "the row is not a JSON object" for row in rows]
    return Block(plan, numbered(pl.DataFrame([*cells, pl.Series("fault", faults, pl.String)])))


def _as_rows(held: Any, units: Any) -> list[Any]:
    """An object of parallel arrays has its units in a second object."""
    if isinstance(held, list):
        return held
    if not isinstance(held, dict) or not all(isinstance(values, list) for values in held.values()):
        raise InputError("the rows must be an array, or an object of arrays")
    if len(set(map(len, held.values()))) > 1:
        raise InputError("the arrays differ in length")
    stated = units if isinstance(units, dict) else {}
    names = [f"{name} ({stated[name]})" if stated.get(name) and name != "time" else name for name in held]
    return [dict(zip(names, row, strict=True)) for row in zip(*held.values(), strict=True)]


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """A nested key becomes `outer.inner`."""
    if dict not in map(type, row.values()):
        return row
    flat: dict[str, Any] = {}
    for key, value in row.items():
        inner = _flat(value) if isinstance(value, dict) and value else None
        flat |= {f"{key[:100]}.{name}": cell for name, cell in inner.items()} if inner else {key: value}
    return flat


def _column(name: str, values: list[Any], *, numeric: bool) -> pl.Series:
    if numeric and set(map(type, values)) <= {float, int, type(None)}:
        with suppress(OverflowError, TypeError):
            return pl.Series(name, values, pl.Float64)
    return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)
