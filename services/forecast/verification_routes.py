"""The route for how past forecasts fared."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import Field

from services.forecast.verification import total
from shared.aqi.catalogue import STANDARDS
from shared.modelling.metrics import bands
from shared.modelling.recipes import HORIZON
from shared.modelling.regions import spread_sample
from shared.modelling.tally import Scores, scores_of
from shared.readings.stations import Id
from shared.readings.variables import POLLUTANTS, Pollutant
from shared.storage.database import snapshot
from shared.storage.networks import standard_of, stations_of
from shared.web.auth import Reader
from shared.web.limits import Turn
from shared.web.schemas import Page, Period, Serial

router = APIRouter(prefix="/v1/verification", tags=["forecasts"])


class VerificationQuery(Period):
    station: Id | None = Field(
        None, description="Default: the network's together, or 128 from across a larger one."
    )
    network: Id | None = None
    version: Serial | None = Field(None, description="Default: whichever was live.")
    leads: Literal["bands", "hours"] = "bands"


class Verified(Scores):
    pollutant: Pollutant
    leads: str
    limit: float = Field(description="In µg/m³: the highest that the network's standard calls acceptable.")


@router.get("")
def get_verification(query: Annotated[VerificationQuery, Query()], caller: Reader, _: Turn) -> Page[Verified]:
    """Scores by pollutant and lead, of the forecasts from the UTC days that begin in the period."""
    with snapshot() as connection:
        chosen = [caller.station(connection, query.station)] if query.station else []
        network = chosen[0].network if chosen else caller.network(query.network)
        standard = STANDARDS[standard_of(connection, network)]
        sums = total(
            connection,
            chosen or spread_sample(stations_of(connection, network)),
            query.start,
            query.end,
            query.version,
        )
    hours = {str(lead + 1): slice(lead, lead + 1) for lead in range(HORIZON)}
    items = [
        Verified(**dict(scores), pollutant=name, leads=label, limit=round(standard.limit(name), 1))
        for place, name in enumerate(POLLUTANTS)
        for label, leads in (hours if query.leads == "hours" else bands(HORIZON)).items()
        if sums.any() and (scores := scores_of(sums[leads, place].sum(axis=0)))
    ]
    return Page(items=items, next=None)
