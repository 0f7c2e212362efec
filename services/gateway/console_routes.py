"""The console's files, and what it needs to sign in."""

import gzip
import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from mimetypes import guess_type
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Header, Response
from pydantic import BaseModel, Field

from services.gateway.assets import assets
from services.gateway.keys import NewKey, redeem_link
from shared.errors import NotFoundError
from shared.settings import settings
from shared.storage.database import transaction
from shared.web.auth import Reader
from shared.web.schemas import Body

router = APIRouter(tags=["platform"])


@cache
def _compressed(name: str) -> bytes:
    return gzip.compress(assets()[name].read_bytes(), 6, mtime=0)


@cache
def _style_policy() -> str:
    """Only the inline styles that Plotly adds: empty ones, and any sheet that it carries as text."""
    styles = [b"", *re.findall(rb"\.textContent=`(\.[^`]*)`", assets()["plotly.js"].read_bytes())]
    hashes = [f"'sha256-{b64encode(sha256(style).digest()).decode()}'" for style in styles]
    return f"style-src 'self' {' '.join(hashes)}; style-src-attr 'unsafe-hashes' {hashes[0]}"


def _policy(ancestors: str) -> str:
    tiles = urlsplit((settings().tile_url or "").replace("{s}", "*"))
    images = f" {tiles.scheme}://{tiles.netloc}" if tiles.netloc else ""
    return (
        "default-src 'none'; script-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        f"{_style_policy()}; img-src 'self' data: blob:{images}; frame-ancestors "
        f"{ancestors}"
    )


@router.get("/console/{name:path}", include_in_schema=False)
def console_file(name: str, accept_encoding: Annotated[str, Header()] = "") -> Response:
    if name not in assets():
        raise NotFoundError("no such file")
    headers = {
        "Content-Security-Policy": _policy("*" if name == "widget.html" else "'none'"),
        "X-Content-Type-Options": "nosniff",
        "Vary": "Accept-Encoding",
    }
    if "gzip" in accept_encoding:
        return Response(_compressed(name), 200, headers | {"Content-Encoding": "gzip"}, guess_type(name)[0])
    return Response(assets()[name].read_bytes(), 200, headers, guess_type(name)[0])


@router.get("/", include_in_schema=False)
def console() -> Response:
    return console_file("index.html")


@router.get("/widget", include_in_schema=False)
def widget() -> Response:
    return console_file("widget.html")


class Session(BaseModel):
    role: str
    network: str | None = Field(description="That the key is limited to.")
    tile_url: str | None
    tile_credit: str | None


class SignIn(Body):
    token: str = Field(max_length=200, pattern="^[!-~]+$")


@router.get("/v1/me")
def get_session(caller: Reader) -> Session:
    """What the key may do, and the map's settings."""
    network = caller.limited_to[0] if caller.limited_to else None
    return Session(
        role=caller.role, network=network, tile_url=settings().tile_url, tile_credit=settings().tile_credit
    )


@router.post("/v1/sign-in")
def sign_in(request: SignIn) -> NewKey:
    """Trade the token of a sign-in link for a key. It works once."""
    with transaction() as connection:
        return redeem_link(connection, request.token)
