from services.forecast import event_routes, map_routes, network_routes, station_routes, verification_routes
from shared.web.app import Service

service = Service(
    [
        routes.router
        for routes in (station_routes, network_routes, map_routes, event_routes, verification_routes)
    ]
)
