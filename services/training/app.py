from services.training import job_routes, model_routes
from shared.web.app import Service

service = Service([job_routes.router, model_routes.router])
