"""An index as the API words it."""

from collections.abc import Sequence
from math import isnan
from typing import Any

from pydantic import BaseModel, Field

from shared.aqi.standard import Standard
from shared.readings.variables import POLLUTANTS, Pollutant


class Verdict(BaseModel):
    category: str | None
    dominant: Pollutant | None = Field(
        description="Null where the standard names none, as in China up to 50."
    )
    also_dominant: list[Pollutant] = Field(description="The others in a tie.")


def whole(index: float) -> int | None:
    return None if isnan(index) else int(index)


def verdict(standard: Standard, index: float, dominant: Sequence[bool]) -> dict[str, Any]:
    names = [name for name, leads in zip(POLLUTANTS, dominant, strict=True) if leads]
    return {
        "category": None if isnan(index) else standard.category(index).name,
        "dominant": names[0] if names else None,
        "also_dominant": names[1:],
    }
