"""An index as the API words it."""

from collections.abc import Sequence
from math import isnan
from typing import Any

from pydantic import BaseModel, Field

from shared.aqi.catalogue import STANDARDS
from shared.aqi.ids import StandardId
from shared.aqi.standard import Standard
from shared.readings.variables import POLLUTANTS, Pollutant


class Verdict(BaseModel):
    category: str | None
    colour: str | None = Field(examples=["#FFFF00"])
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
        "colour": None if isnan(index) else standard.colour(index),
        "dominant": names[0] if names else None,
        "also_dominant": names[1:],
    }


class Observed(Verdict):
    aqi: int | None = Field(
        description="Null where the standard forbids an index from the pollutants present."
    )
    label: str | None = Field(description="The index as the standard shows it, such as `10+`.")
    standard: StandardId = Field(description="The edition that was used.")
    sub_indices: dict[Pollutant, int | None]
    complete: bool = Field(description="Whether each of the standard's pollutants has a sub-index.")


def observed(
    edition: StandardId, index: float, sub_indices: Sequence[float], dominant: Sequence[bool]
) -> dict[str, Any]:
    standard, parts = STANDARDS[edition], dict(zip(POLLUTANTS, map(whole, sub_indices), strict=True))
    return {
        "aqi": whole(index),
        "label": None if isnan(index) else standard.label(index),
        **verdict(standard, index, dominant),
        "standard": edition,
        "sub_indices": parts,
        "complete": all(part is not None or name not in standard.pollutants for name, part in parts.items()),
    }
