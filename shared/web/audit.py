"""The trail of what admins have asked to change."""

from contextlib import suppress

from fastapi import Request
from pydantic_core import from_json, to_json
from sqlalchemy import insert
from starlette.types import Scope

from shared.logs import request_id
from shared.storage.database import transaction
from shared.storage.keys import Caller
from shared.storage.tables import audit_trail

ACTION = "hazecast.action"
MAX_DETAILS = 2000
# An address may hold a password or a token.
_WITHHELD = ("webhook", "notify")


async def note_action(request: Request, caller: Caller) -> None:
    details = None
    with suppress(ValueError):
        if isinstance(body := from_json(await request.body()), dict):
            shown = {
                name: "withheld" if name in _WITHHELD and value else value for name, value in body.items()
            }
            details = to_json(shown).decode()[:MAX_DETAILS]
    target = (request.scope["raw_path"] + b"?" + request.scope["query_string"]).decode("latin-1").rstrip("?")
    request.scope[ACTION] = {
        "key": caller.key,
        "action": f"{request.method} {target}"[:MAX_DETAILS],
        "details": details,
    }


def record(scope: Scope, status: int) -> None:
    with transaction() as connection:
        connection.execute(
            insert(audit_trail).values(**scope[ACTION], status=status, request=request_id.get())
        )
