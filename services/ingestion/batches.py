"""What the routes that take rows share: the body as CSV or JSON, and the receipt."""

from collections.abc import Callable
from functools import partial

import polars as pl
from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from shared.readings.cells import Layout, csv_cells, json_cells
from shared.readings.table import Parsed, Rejection
from shared.web.problems import problem

MAX_ROWS = 600_000
CSV_CONTENT = {"text/csv": {"schema": {"type": "string"}}}

CellReader = Callable[[Layout], pl.DataFrame]


class Receipt(BaseModel):
    accepted: int
    rejected: list[Rejection]


def documented_body(row_schema: dict[str, object]) -> dict[str, object]:
    rows = {"application/json": {"schema": {"type": "array", "items": row_schema}}}
    return {"requestBody": {"required": True, "content": rows | CSV_CONTENT}}


async def take_batch(request: Request, ingest: Callable[[CellReader], Parsed]) -> Receipt | Response:
    media_type = request.headers.get("content-type", "application/json").partition(";")[0].strip().lower()
    if media_type not in ("application/json", "text/csv"):
        raise HTTPException(415, "set the header Content-Type to application/json or text/csv")
    reader = csv_cells if media_type == "text/csv" else json_cells
    cells = partial(reader, await request.body(), max_rows=MAX_ROWS)

    def receive() -> Receipt:
        parsed = ingest(cells)
        return Receipt(accepted=parsed.table["fault"].null_count(), rejected=parsed.rejected)

    receipt = await run_in_threadpool(receive)
    if not receipt.accepted:
        return problem(422, f"no row could be accepted; {receipt.rejected[0]}", **receipt.model_dump())
    return receipt
