"""Routes for model versions."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Response
from fastapi import Body as RequestBody
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, select

from services.training.promotion import make_live, roll_back
from shared import packing
from shared.errors import ConflictError, NotFoundError
from shared.modelling.model import Description, Explanation
from shared.readings.stations import Id
from shared.storage.database import transaction
from shared.storage.keys import Caller
from shared.storage.networks import standard_of
from shared.storage.tables import live_models, models
from shared.web.auth import Admin, Reader
from shared.web.schemas import Body, Page, PageSize, Serial, page_of

router = APIRouter(prefix="/v1/models", tags=["training"])


class ModelVersion(BaseModel):
    version: int
    network: str
    name: str
    live: bool
    pinned: bool = Field(description="Whether it stays live whatever is trained later.")
    scores: dict[str, float | None] = Field(
        description="Validation MAE over that of persistence, by band of leads."
    )
    informed_scores: dict[str, float | None] | None = Field(
        description="The same with weather forecasts, simulated where none are archived, and declared inputs."
    )
    description: Description
    created_at: datetime


class PromotionRequest(Body):
    pin: bool = Field(False, description="Keep it live, and stop automatic retraining, until it is lifted.")


def _versions(
    connection: Connection, caller: Caller, *conditions: ColumnElement[bool], limit: int = 1
) -> list[ModelVersion]:
    query = select(
        *(column for column in models.c if column.name in ModelVersion.model_fields),
        models.c.version.in_(select(live_models.c.version)).label("live"),
        models.c.version.in_(select(live_models.c.version).where(live_models.c.pinned)).label("pinned"),
        models.c.assessment["relative_error"].label("scores"),
        models.c.assessment["informed_error"].label("informed_scores"),
    )
    query = (
        query.where(caller.sees(models.c.network), *conditions).order_by(models.c.version.desc()).limit(limit)
    )
    return [ModelVersion(**row) for row in connection.execute(query).mappings()]


@router.get("")
def list_models(
    caller: Reader, network: Id | None = None, cursor: Serial = 2**63 - 1, limit: PageSize = 100
) -> Page[ModelVersion]:
    """Newest first."""
    conditions = [models.c.version < cursor, *([models.c.network == network] if network else [])]
    with transaction() as connection:
        return page_of(
            _versions(connection, caller, *conditions, limit=limit + 1), limit, lambda model: model.version
        )


@router.get("/{version}")
def get_model(version: Serial, caller: Reader) -> ModelVersion:
    with transaction() as connection:
        if not (found := _versions(connection, caller, models.c.version == version)):
            raise NotFoundError(f"unknown model version {version}")
    return found[0]


@router.get("/{version}/explanation")
def explain_model(version: Serial, caller: Reader) -> Explanation:
    """Permutation importance and, for the attention models, attention weights; both from validation hours."""
    query = select(models.c.assessment["explanation"]).where(
        models.c.version == get_model(version, caller).version
    )
    with transaction() as connection:
        return Explanation.model_validate(connection.scalar(query))


@router.get(
    "/{version}/file", response_class=Response, responses={200: {"content": {packing.MEDIA_TYPE: {}}}}
)
def download_model(version: Serial, caller: Admin) -> Response:
    """What `hazecast export` reads."""
    query = select(models.c.packed).where(models.c.version == get_model(version, caller).version)
    with transaction() as connection:
        return Response(connection.scalar(query), media_type=packing.MEDIA_TYPE)


@router.post("/{version}/promote")
def promote_model(
    version: Serial,
    caller: Admin,
    request: Annotated[PromotionRequest, RequestBody(default_factory=PromotionRequest)],
) -> ModelVersion:
    """Make it live without the test that a new version must pass. It also sets or lifts the pin."""
    model = get_model(version, caller)
    if not model.description.covers_network:
        raise ConflictError(f"version {version} forecasts only some of the network's pollutants")
    with transaction() as connection:
        make_live(connection, model.network, version, pinned=request.pin)
    return get_model(version, caller)


@router.post("/rollback")
def roll_back_model(caller: Admin, network: Id | None = None) -> ModelVersion:
    """Go back to the version that was live before, and pin it."""
    with transaction() as connection:
        standard_of(connection, caller.network(network))
        version = roll_back(connection, caller.network(network))
    return get_model(version, caller)
