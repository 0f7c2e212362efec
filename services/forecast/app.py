from services.forecast import network_routes, station_routes, verification_routes
from shared.web.app import Service

service = Service([station_routes.router, network_routes.router, verification_routes.router])
