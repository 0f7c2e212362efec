from services.forecast import event_routes, map_routes, network_routes, station_routes, verification_routes
from shared.web.app import Service

_ROUTES = (station_routes, network_routes, map_routes, event_routes, verification_routes)

service = Service([routes.router for routes in _ROUTES], remembered=("/v1/forecasts", "/v1/forecast-indices"))
