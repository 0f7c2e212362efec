"""The bodies of internal requests, which both sides need."""

from typing import Literal

from pydantic import BaseModel, Field

from shared.decomposition.spec import DecompositionSpec
from shared.readings.variables import Target, Variable


class DatasetRequest(BaseModel):
    network: str
    targets: tuple[Target, ...] | None
    inputs: tuple[Variable, ...] | Literal["all", "related"]


class WindowsHeader(BaseModel):
    """Packed with `windows` (window, sample); in the reply, with `tails` (window, component, sample)."""

    spec: DecompositionSpec
    keep: int = Field(ge=1)
