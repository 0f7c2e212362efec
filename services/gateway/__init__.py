"""The front door: API keys, readiness and the one OpenAPI document."""
