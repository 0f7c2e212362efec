"""Routes for model versions."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, select

from shared.errors import NotFoundError
from shared.modelling.model import Description, Explanation
from shared.readings.stations import Id
from shared.storage.database import transaction
from shared.storage.keys import Caller
from shared.storage.tables import live_models, models
from shared.web.auth import Reader
from shared.web.schemas import Page, PageSize, Serial, page_of

router = APIRouter(prefix="/v1/models", tags=["training"])


class ModelVersion(BaseModel):
    version: int
    network: str
    name: str = Field(description="As asked for. For `auto`, `description.name` is what validation chose.")
    live: bool
    scores: dict[str, float | None] = Field(
        description="Validation MAE over that of persistence, by band of leads."
    )
    description: Description
    created_at: datetime


def _versions(
    connection: Connection, caller: Caller, *conditions: ColumnElement[bool], limit: int = 1
) -> list[ModelVersion]:
    query = select(
        *(column for column in models.c if column.name in ModelVersion.model_fields),
        models.c.version.in_(select(live_models.c.version)).label("live"),
        models.c.assessment["relative_error"].label("scores"),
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
