from fastapi import APIRouter, Response
from pydantic import Field

from services.analysis import current_routes, index_routes, summary_routes
from shared import packing
from shared.aqi.ids import StandardId
from shared.errors import InputError
from shared.modelling.dataset import MAX_HISTORY, build_dataset
from shared.modelling.grey_relational import MIN_ROWS, THRESHOLD, Normalisation, Ranking, rank_cube
from shared.modelling.regions import training_scope
from shared.readings.hourly import HOUR
from shared.readings.stations import Id
from shared.readings.variables import Series
from shared.storage.covariates import load_covariates
from shared.storage.database import transaction
from shared.storage.networks import standard_of, stations_of
from shared.storage.readings import load_cube, load_series_cube, newest_hours, recent_span
from shared.web.app import Service
from shared.web.auth import Reader, internal_router
from shared.web.messages import DatasetRequest
from shared.web.schemas import Period

router = APIRouter(prefix="/v1", tags=["analysis"])
internal = internal_router()
service = Service([index_routes.router, current_routes.router, summary_routes.router, router, internal])


class RankingRequest(Period):
    station: Id
    target: Series = "aqi"
    standard: StandardId | None = Field(None, description="For the target `aqi`. Default: the network's.")
    normalisation: Normalisation = "min-max"
    threshold: float = Field(THRESHOLD, ge=0, le=1)


@router.post("/analyses/grey-relational")
def rank_variables(request: RankingRequest, caller: Reader) -> Ranking:
    """Rank a station's variables by how closely each follows the target."""
    with transaction() as connection:
        station = caller.station(connection, request.station)
        cube = load_series_cube(connection, station, request.start, request.end, request.standard)
    ranking = rank_cube(cube, request.target, request.normalisation, request.threshold)
    if not ranking.ranking:
        raise InputError(f"no variable shares {MIN_ROWS} or more hours with {request.target} in that period")
    return ranking


@internal.post("/datasets")
def training_dataset(request: DatasetRequest) -> Response:
    """A network's finished hours, split and with the inputs selected."""
    with transaction() as connection:
        standard, stations = (
            standard_of(connection, request.network),
            stations_of(connection, request.network),
        )
        if not (span := recent_span(connection, stations, MAX_HISTORY)):
            raise InputError(f"network {request.network!r} has no readings")
        reporting = newest_hours(connection, stations, span[1])
        sampled, hours = training_scope(
            [each for each in stations if each.id in reporting], MAX_HISTORY // HOUR
        )
        cube = load_cube(connection, sampled, span[1] - hours * HOUR, span[1])
        covariates = load_covariates(connection, cube)
    dataset = build_dataset(
        cube.with_covariates(covariates), standard, request.targets, request.inputs, covariates
    )
    return Response(dataset.to_bytes(), media_type=packing.MEDIA_TYPE)
