"""Alembic migrations. `hazecast migrate` applies them."""
