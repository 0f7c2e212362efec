from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Self

from fastapi import APIRouter, Body, Response
from pydantic import BaseModel, Field, StrictFloat, model_validator

from shared import packing
from shared.aqi.ids import StandardId
from shared.decomposition.engine import decompose, decompose_windows
from shared.decomposition.kernel import Floats
from shared.decomposition.series import bridged_series, centre_periods, require_affordable
from shared.decomposition.spec import DEFAULT_MAX_GAP_HOURS, DecompositionSpec
from shared.readings.stations import Id
from shared.readings.variables import Series
from shared.storage.database import transaction
from shared.storage.readings import load_series_cube
from shared.web.app import Service
from shared.web.auth import Reader, internal_router
from shared.web.limits import MEGABYTE, Turn
from shared.web.messages import WindowsHeader
from shared.web.schemas import Period, json_response

router = APIRouter(prefix="/v1", tags=["decomposition"])
internal = internal_router()
service = Service(
    [router, internal], {"/v1/decompositions": 4 * MEGABYTE, "/internal/windows": 64 * MEGABYTE}
)


class DecompositionRequest(DecompositionSpec, Period):
    values: list[StrictFloat] | None = Field(None, fail_fast=True, description="Evenly spaced, with no gaps.")
    station: Id | None = None
    variable: Series | None = None
    standard: StandardId | None = Field(None, description="For the variable `aqi`. Default: the network's.")
    max_gap_hours: int = Field(
        DEFAULT_MAX_GAP_HOURS, ge=0, description="A station's gaps up to this are interpolated."
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.values is None) != bool(self.station) or bool(self.station) != bool(self.variable):
            raise ValueError("give either `values`, or `station` and `variable`")
        return self


class Decomposition(BaseModel):
    modes: list[list[float]] = Field(description="VMD: slowest first. The EMD family: fastest first.")
    residual: list[float] = Field(description="With the modes it sums to the input.")
    periods: list[float | None] = Field(description="Each mode's centre period, in samples.")
    start: datetime | None = Field(description="The hour of a station's first sample.")
    filled: list[int] = Field(description="The samples that were interpolated.")


@router.post("/decompositions", response_model=Decomposition)
def post_decomposition(request: DecompositionRequest, caller: Reader, _: Turn) -> Response:
    """Split given values, or a station's hourly series, into modes."""
    start, filled = None, list[int]()
    values: Sequence[float] | Floats = request.values or []
    if request.station and request.variable:
        with transaction() as connection:
            station = caller.station(connection, request.station)
            cube = load_series_cube(connection, station, request.start, request.end, request.standard)
        start, values, filled = bridged_series(cube, request.variable, request.max_gap_hours)
    require_affordable(len(values), request)
    components = decompose(values, request)
    *modes, residual = components.tolist()
    periods = centre_periods(components[:-1])
    return json_response(
        {"modes": modes, "residual": residual, "periods": periods, "start": start, "filled": filled}
    )


@internal.post("/windows")
def post_windows(body: Annotated[bytes, Body(media_type=packing.MEDIA_TYPE)]) -> Response:
    header, arrays = packing.unpack(body, WindowsHeader)
    tails = decompose_windows(arrays["windows"], header.spec, header.keep)
    return Response(packing.pack(header, {"tails": tails}), media_type=packing.MEDIA_TYPE)
