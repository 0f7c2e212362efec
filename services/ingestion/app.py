from services.ingestion import (
    covariate_routes,
    device_routes,
    import_routes,
    openaq_routes,
    quality_routes,
    reading_routes,
    registry_routes,
)
from shared.web.app import Service
from shared.web.limits import MEGABYTE

_ROUTES = (
    registry_routes,
    reading_routes,
    import_routes,
    device_routes,
    openaq_routes,
    quality_routes,
    covariate_routes,
)

service = Service(
    [routes.router for routes in _ROUTES],
    dict.fromkeys(["/v1/readings", "/v1/weather", "/v1/inputs", "/v1/imports/stations"], 64 * MEGABYTE)
    | {"/v1/imports": import_routes.MAX_UPLOAD},
)
