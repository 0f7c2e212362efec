from services.ingestion import covariate_routes, reading_routes, registry_routes
from shared.web.app import MEGABYTE, Service

service = Service(
    [registry_routes.router, reading_routes.router, covariate_routes.router],
    dict.fromkeys(["/v1/readings", "/v1/weather", "/v1/inputs"], 64 * MEGABYTE),
)
