"""A client for the hazecast API. Tables come as Polars data frames, with times in UTC."""

from hazecast_client.client import Client
from hazecast_client.transport import ApiError

__all__ = ["ApiError", "Client"]
