"""Issuing forecasts, and serving the stored ones."""
