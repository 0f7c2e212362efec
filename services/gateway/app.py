import time
from importlib.resources import files
from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse
from sqlalchemy import select

from services.gateway import console_routes, monitoring_routes, overview
from services.gateway.keys import Key, KeyRequest, NewKey, create_key, revoke_keys
from shared.errors import NotFoundError
from shared.storage.database import transaction
from shared.storage.generation import LAG_SECONDS
from shared.storage.networks import standard_of
from shared.storage.tables import api_keys
from shared.web.app import Service
from shared.web.auth import Admin
from shared.web.schemas import Page, PageSize, Serial, page_of

front = APIRouter(tags=["platform"])
keys = APIRouter(prefix="/v1/keys", tags=["keys"])
service = Service([front, keys, console_routes.router, monitoring_routes.router])


@front.get("/readyz")
async def ready() -> dict[str, bool]:
    """200 once every service can answer."""
    await overview.require_ready()
    return {"ready": True}


@front.get("/openapi.json", include_in_schema=False)
async def openapi(request: Request) -> dict[str, Any]:
    return await overview.merged_openapi(request.app.openapi())


@front.get("/docs", include_in_schema=False)
def docs() -> HTMLResponse:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="hazecast API",
        swagger_js_url="docs/swagger-ui-bundle.js",
        swagger_css_url="docs/swagger-ui.css",
        swagger_favicon_url="docs/favicon.png",
        swagger_ui_parameters={"validatorUrl": None},
    )


@front.get("/docs/{name}", include_in_schema=False)
def docs_file(name: Literal["swagger-ui-bundle.js", "swagger-ui.css", "favicon.png"]) -> FileResponse:
    return FileResponse(str(files("fastapi_offline") / "static" / name))


@keys.post("", status_code=201)
def post_key(request: KeyRequest, caller: Admin) -> NewKey:
    """An admin who is limited to a network makes keys for that network only."""
    with transaction() as connection:
        if request.network or caller.limited_to:
            request.network = caller.network(request.network)
            standard_of(connection, request.network)
        return create_key(connection, request)


@keys.get("")
def list_keys(caller: Admin, cursor: Serial = 0, limit: PageSize = 1000) -> Page[Key]:
    query = (
        select(api_keys)
        .where(caller.sees(api_keys.c.network), api_keys.c.id > cursor)
        .order_by(api_keys.c.id)
    )
    with transaction() as connection:
        found = [Key(**row) for row in connection.execute(query.limit(limit + 1)).mappings()]
    return page_of(found, limit, lambda key: key.id)


@keys.delete("/{key_id}", status_code=204)
def revoke_key(key_id: Serial, caller: Admin) -> None:
    with transaction() as connection:
        if not revoke_keys(connection, api_keys.c.id == key_id, caller.sees(api_keys.c.network)):
            raise NotFoundError(f"unknown key {key_id}")
    # Every process has forgotten the key by the time of the reply.
    time.sleep(LAG_SECONDS)
