"""Stored models by version. They never change, so each process keeps the last few."""

from functools import lru_cache

from sqlalchemy import select

from shared.storage.tables import BASELINE_VERSION
from shared.modelling.baseline import baseline_model
from shared.modelling.model import Model
from shared.storage.database import transaction
from shared.storage.tables import models


@lru_cache(maxsize=16)
def model_of(version: int) -> Model:
    if version == BASELINE_VERSION:
        return baseline_model()
    with transaction() as connection:
        return Model.from_bytes(
            connection.execute(select(models.c.packed).where(models.c.version == version)).scalar_one()
        )
