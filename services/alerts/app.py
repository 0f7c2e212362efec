from services.alerts import alert_routes, endpoint_routes, rule_routes
from shared.web.app import Service

service = Service([rule_routes.router, alert_routes.router, endpoint_routes.router])
