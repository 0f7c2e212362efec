"""Every setting. Each is read from the environment variable HAZECAST_<NAME>."""

from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from shared.errors import InputError

ServiceName = Literal["gateway", "ingestion", "analysis", "decomposition", "training", "forecast", "alerts"]
SERVICES: tuple[ServiceName, ...] = get_args(ServiceName)
DEFAULT_PORT = 8000
_LOCAL = f"http://127.0.0.1:{DEFAULT_PORT}"


def _listed(given: str | tuple[str, ...]) -> list[str]:
    return [item.strip() for item in (given.split(",") if isinstance(given, str) else given) if item.strip()]


_WITH_COMMAS = BeforeValidator(_listed)
_BLOCKS = BeforeValidator(lambda given: [ip_network(block, strict=False) for block in _listed(given)])


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HAZECAST_", env_ignore_empty=True)

    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    service_token: SecretStr | None = None
    admin_key: SecretStr | None = None

    ingestion_url: str = _LOCAL
    analysis_url: str = _LOCAL
    decomposition_url: str = _LOCAL
    training_url: str = _LOCAL
    forecast_url: str = _LOCAL
    alerts_url: str = _LOCAL

    public_url: str | None = Field(None, pattern=r"^https?://[^\s,<&]+$")
    tile_url: str | None = Field(None, pattern=r"^https?://[^\s;,']+$")
    tile_credit: str | None = None
    sender_name: str = "hazecast"
    public_networks: Annotated[tuple[str, ...], NoDecode, _WITH_COMMAS] = ()
    cors_origins: Annotated[tuple[str, ...], NoDecode, _WITH_COMMAS] = ()
    webhook_allow: Annotated[tuple[IPv4Network | IPv6Network, ...], NoDecode, _BLOCKS] = ()

    stale_after_hours: float = Field(3, gt=0)
    max_running_jobs: int = Field(2, ge=1)
    forecast_retention_days: float = Field(35, ge=0)
    rate_limit: int = Field(10_000, ge=1)
    public_rate_limit: int = Field(500, ge=1)
    min_free_mb: int = Field(512, ge=0)
    database_folder: str | None = None  # set by `up`
    retrain_days: float = Field(7, ge=0)

    # Off unless the operator accepts Open-Meteo's terms.
    open_meteo: bool = False
    open_meteo_forecast_url: str = "https://api.open-meteo.com/v1/forecast"
    open_meteo_archive_url: str = "https://archive-api.open-meteo.com/v1/archive"
    open_meteo_key: SecretStr | None = None

    openaq_url: str = "https://api.openaq.org/v3"
    openaq_key: SecretStr | None = None
    # The free tier allows 2,000.
    openaq_requests_per_hour: float = Field(1900, gt=0)

    # Of the server that commands such as `hazecast import` talk to.
    url: str = _LOCAL
    key: SecretStr | None = None

    def secret(self, name: Literal["database_url", "redis_url", "service_token", "openaq_key", "key"]) -> str:
        value: SecretStr | None = getattr(self, name)
        if value is None:
            raise InputError(f"set HAZECAST_{name.upper()}")
        return value.get_secret_value()

    def url_of(self, service: ServiceName) -> str:
        url: str = getattr(self, f"{service}_url")
        return url.rstrip("/")


@cache
def settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"HAZECAST_{str(first['loc'][0]).upper()}: {first['msg']}") from None
