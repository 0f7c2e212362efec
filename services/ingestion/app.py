from services.ingestion import reading_routes, registry_routes
from shared.web.app import MEGABYTE, Service

service = Service([registry_routes.router, reading_routes.router], {"/v1/readings": 64 * MEGABYTE})
