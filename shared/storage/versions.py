"""Stored models by version. They never change, so each process keeps the last few."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from shared.modelling.baseline import baseline_model
from shared.modelling.model import Model
from shared.storage.database import transaction
from shared.storage.tables import BASELINE_VERSION, models


@lru_cache(maxsize=16)
def model_of(version: int) -> Model:
    if version == BASELINE_VERSION:
        return baseline_model()
    with transaction() as connection:
        return Model.from_bytes(
            connection.execute(select(models.c.packed).where(models.c.version == version)).scalar_one()
        )


@lru_cache(maxsize=256)
def path_scores(version: int) -> NDArray[np.float16]:
    """What `sample_paths` needs of a model."""
    return model_of(version).arrays["paths"].copy()
