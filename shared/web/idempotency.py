"""A POST with an Idempotency-Key is carried out once, and its reply is repeated for a day."""

from base64 import urlsafe_b64encode
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from http import HTTPStatus

from cryptography.fernet import Fernet
from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import delete, func, select, update
from sqlalchemy.dialects.postgresql import insert
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shared.storage.database import transaction
from shared.storage.keys import caller_with
from shared.storage.tables import idempotent_replies as replies
from shared.web.auth import bearer_of
from shared.web.problems import problem

HEADER = "Idempotency-Key"
KEPT_FOR = timedelta(hours=24)
MAX_LENGTH = 255


class _Claim:
    """A reply may hold a new secret, so it is stored encrypted by the caller's own key."""

    def __init__(self, api_key: str, path: str, given: str):
        self.api_key, seed = api_key, "\n".join((api_key, path, given)).encode()
        self.id = sha256(b"id\n" + seed).digest()
        self.cipher = Fernet(urlsafe_b64encode(sha256(b"cipher\n" + seed).digest()))

    def take(self, request: bytes) -> Response | bool:
        """True if the request is new, false if its key is no key; else the answer to give."""
        fingerprint = sha256(self.api_key.encode() + request).digest()
        with transaction() as connection:
            if not caller_with(connection, self.api_key):
                return False
            connection.execute(delete(replies).where(replies.c.created_at < func.now() - KEPT_FOR))
            claim = insert(replies).values(id=self.id, fingerprint=fingerprint).on_conflict_do_nothing()
            if connection.scalar(claim.returning(replies.c.id)):
                return True
            earlier = connection.execute(select(replies).where(replies.c.id == self.id)).first()
        if earlier and earlier.fingerprint != fingerprint:
            return problem(422, f"this {HEADER} was used for a different request")
        if not earlier or earlier.status is None:
            return problem(409, f"the first request with this {HEADER} has not finished")
        return Response(self.cipher.decrypt(earlier.body), earlier.status, earlier.headers)

    def settle(self, messages: list[Message]) -> None:
        """A request that failed changed nothing, so its key is free again."""
        with transaction() as connection:
            if not messages or messages[0]["status"] >= HTTPStatus.MULTIPLE_CHOICES:
                connection.execute(delete(replies).where(replies.c.id == self.id))
                return
            reply = {
                "status": messages[0]["status"],
                "headers": dict(Headers(raw=messages[0]["headers"])),
                "body": self.cipher.encrypt(b"".join(message["body"] for message in messages[1:])),
            }
            connection.execute(update(replies).where(replies.c.id == self.id).values(reply))


@dataclass
class Idempotent:
    app: ASGIApp
    exempt: Collection[str]  # paths with large bodies, which are all harmless to repeat

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (
            scope.get("method") != "POST"
            or scope["path"] in self.exempt
            or HEADER not in Headers(scope=scope)
        ):
            return await self.app(scope, receive, send)
        request = Request(scope, receive)
        try:
            if not 0 < len(given := request.headers[HEADER].strip('"')) <= MAX_LENGTH:
                raise HTTPException(400, f"{HEADER} must have from 1 to {MAX_LENGTH} characters")
            body = await request.body()
        except HTTPException as error:
            return await problem(error.status_code, error.detail)(scope, receive, send)
        claim = _Claim(bearer_of(request), scope["path"], given)
        taken = await run_in_threadpool(claim.take, scope["query_string"] + b"\n" + body)
        if isinstance(taken, Response):
            return await taken(scope, receive, send)
        messages: list[Message] = []

        async def receive_again() -> Message:
            return {"type": "http.request", "body": body}

        async def collect(message: Message) -> None:
            messages.append(message)

        try:
            await self.app(scope, receive_again, collect)
        finally:
            if taken:
                await run_in_threadpool(claim.settle, messages)
        for message in messages:
            await send(message)
        return None
