"""What the routes that take rows share: the body as CSV or JSON, and the receipt."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BytesIO

from anyio import CapacityLimiter, to_thread
from fastapi import HTTPException, Request, Response
from pydantic import BaseModel

from shared.errors import LimitError
from shared.readings.table import Parsed, Rejection
from shared.tables.blocks import Block, Recogniser, Understanding
from shared.tables.containers import read_text
from shared.tables.documents import read_document
from shared.web.limits import MEGABYTE, require_space
from shared.web.problems import problem

MAX_ROWS = 600_000
CSV_CONTENT = {"text/csv": {"schema": {"type": "string"}}}
# Reading a batch takes many times its size in memory.
_LARGE = CapacityLimiter(2)


class Receipt(BaseModel):
    accepted: int
    rejected: list[Rejection]


@dataclass(frozen=True)
class Rows:
    body: bytes
    is_csv: bool

    def blocks[Plan: Understanding](self, recogniser: Recogniser[Plan]) -> Iterator[Block[Plan]]:
        count = 0
        for block in (
            read_text(BytesIO(self.body), recogniser)
            if self.is_csv
            else [read_document(self.body, recogniser)]
        ):
            if (count := count + len(block.cells)) > MAX_ROWS:
                raise LimitError(f"there are more rows than the limit of {MAX_ROWS:,}; use POST /v1/imports")
            yield block


def documented_body(row_schema: dict[str, object]) -> dict[str, object]:
    rows = {"application/json": {"schema": {"type": "array", "items": row_schema}}}
    return {"requestBody": {"required": True, "content": rows | CSV_CONTENT}}


async def take_batch(request: Request, ingest: Callable[[Rows], Parsed]) -> Receipt | Response:
    media_type = request.headers.get("content-type", "application/json").partition(";")[0].strip().lower()
    if media_type not in ("application/json", "text/csv"):
        raise HTTPException(415, "set the header Content-Type to application/json or text/csv")
    require_space()
    rows = Rows(await request.body(), media_type == "text/csv")

    def receive() -> Receipt:
        parsed = ingest(rows)
        return Receipt(accepted=parsed.table["fault"].null_count(), rejected=parsed.rejected)

    receipt = await to_thread.run_sync(receive, limiter=_LARGE if len(rows.body) > MEGABYTE else None)
    if not receipt.accepted:
        return problem(422, f"no row could be accepted; {receipt.rejected[0]}", **receipt.model_dump())
    return receipt
