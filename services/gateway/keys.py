"""Making and revoking API keys."""

import re
import secrets
from datetime import datetime, timedelta

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, func, select, update
from sqlalchemy.dialects.postgresql import insert

from shared.errors import InputError, NotFoundError
from shared.readings.stations import Id, Name
from shared.storage.keys import Role, digest
from shared.storage.tables import api_keys
from shared.web.schemas import Body

FIRST_ADMIN = "first admin"
LINK_LIFETIME = timedelta(hours=24)


class KeyRequest(Body):
    name: Name
    role: Role
    network: Id | None = Field(None, description="Limits the key to this network.")


class Key(BaseModel):
    id: int
    name: str
    role: Role
    network: str | None
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    key: str = Field(description="Shown this once; only its digest is stored.")


def _new_key() -> str:
    return f"hc_{secrets.token_urlsafe(32)}"


def create_key(connection: Connection, request: KeyRequest, key: str | None = None) -> NewKey:
    key = key or _new_key()
    row = connection.execute(
        insert(api_keys).values(**request.model_dump(), digest=digest(key)).returning(api_keys)
    )
    return NewKey(**row.mappings().one(), key=key)


def create_link(connection: Connection, request: KeyRequest) -> str:
    """The token of a link that signs in once. Until it is redeemed it is no key."""
    made = create_key(connection, request)
    connection.execute(
        update(api_keys).where(api_keys.c.id == made.id).values(link_until=func.now() + LINK_LIFETIME)
    )
    return made.key


def redeem_link(connection: Connection, token: str) -> NewKey:
    key, waiting = _new_key(), (api_keys.c.link_until > func.now(), api_keys.c.revoked_at.is_(None))
    redeeming = update(api_keys).where(api_keys.c.digest == digest(token), *waiting)
    row = (
        connection.execute(redeeming.values(digest=digest(key), link_until=None).returning(api_keys))
        .mappings()
        .first()
    )
    if not row:
        raise NotFoundError("that sign-in link has been used or has expired; sign in with a key")
    return NewKey(**row, key=key)


def revoke_keys(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    revoked_at = func.coalesce(api_keys.c.revoked_at, func.now())
    return connection.execute(update(api_keys).where(*conditions).values(revoked_at=revoked_at)).rowcount


def ensure_admin_key(connection: Connection, configured: str | None) -> str | None:
    """Store the configured key in place of an earlier first key. With none and no admin, return a new one."""
    request = KeyRequest(name=FIRST_ADMIN, role="admin")
    admins = api_keys.c.role == "admin", api_keys.c.network.is_(None)
    if configured is None:
        has_admin = connection.scalar(
            select(api_keys.c.id).where(*admins, api_keys.c.revoked_at.is_(None)).limit(1)
        )
        return None if has_admin else create_key(connection, request).key
    if not re.fullmatch(r"[!-~]+", configured):
        raise InputError("HAZECAST_ADMIN_KEY must be printable ASCII without spaces, to fit an HTTP header")
    if not connection.scalar(select(api_keys.c.id).where(api_keys.c.digest == digest(configured))):
        revoke_keys(connection, *admins, api_keys.c.name == FIRST_ADMIN)
        create_key(connection, request, configured)
    return None
