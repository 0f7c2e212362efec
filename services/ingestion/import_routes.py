"""Routes for whole files in any supported layout."""

from functools import partial
from tempfile import TemporaryFile
from typing import IO, Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from services.ingestion.adoption import adopt
from services.ingestion.writer import store
from shared.layouts.options import FileOptions
from shared.layouts.summary import Adoption, FoundStation, Summary, Survey, survey
from shared.readings.stations import Id
from shared.readings.table import Parsed
from shared.storage.database import transaction
from shared.storage.keys import Caller
from shared.tables.containers import naming
from shared.web.auth import Ingester
from shared.web.limits import Turn, require_space
from shared.web.problems import problem

MAX_UPLOAD = 2**30

router = APIRouter(prefix="/v1/imports", tags=["readings"])
_FILE = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}


class ImportQuery(FileOptions):
    network: Id | None = Field(None, description="Of the stations that are created.")
    dry_run: bool = Field(False, description="Store nothing.")


class Imported(Summary, Adoption):
    accepted: int | None = Field(description="Readings stored; null in a dry run.")


@router.post("", response_model=Imported, openapi_extra={"requestBody": _FILE})
async def import_file(
    request: Request, query: Annotated[ImportQuery, Query()], caller: Ingester, _: Turn
) -> Imported | Response:
    """The body is the file itself. Sending it again is harmless."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        return problem(415, "send the file itself as the body, as curl --data-binary @FILE does")
    require_space()
    with TemporaryFile() as file:
        async for chunk in request.stream():
            file.write(chunk)
        file.seek(0)
        result = await run_in_threadpool(_import, file, query, caller)
    if result.accepted == 0:
        return problem(
            422, f"no row could be accepted; {result.rejected[0]}", **result.model_dump(mode="json")
        )
    return result


def _import(file: IO[bytes], query: ImportQuery, caller: Caller) -> Imported:
    # The first pass finds whatever refuses the file whole, before any of it is stored.
    with naming("the file"):
        summary = survey(file, query)
    adoption = adopt_stations(summary.stations, caller, query.network, query.dry_run)
    result = Imported(**dict(summary), **dict(adoption), accepted=None)
    if not query.dry_run:
        second = Survey(query, adoption.reference_celsius)
        result.accepted = second.send(file, partial(_store, caller))
        result.rejected, result.rejected_rows = second.rejected, second.rejected_rows
    return result


def _store(caller: Caller, parsed: Parsed) -> Parsed:
    require_space()
    with transaction() as connection:
        return store(connection, caller, parsed)


@router.post("/stations")
def adopt_stations(
    found: list[FoundStation], caller: Ingester, network: Id | None = None, dry_run: bool = False
) -> Adoption:
    """Create or adjust a file's stations, for a client that reads the file itself."""
    with transaction() as connection:
        adoption = adopt(connection, caller, found, network)
        if dry_run:
            connection.rollback()
    return adoption
