"""A synthetic city for the demo and the tests. It has plausible rhythms and describes no real place."""

from datetime import datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.signal import lfilter

from shared.readings.hourly import HOUR
from shared.readings.stations import Station
from shared.readings.table import SCHEMA


def synthetic_city(
    end: datetime, *, days: int = 60, stations: int = 4, seed: int = 0, network: str = "synthetic"
) -> tuple[list[Station], pl.DataFrame]:
    """Stations and their hourly readings up to `end`, a whole UTC hour, with 2% of values missing."""
    random = np.random.default_rng(seed)
    hours = days * 24
    times = pl.datetime_range(end - hours * HOUR, end, "1h", closed="left", eager=True)
    clock = times.dt.hour().to_numpy().astype(float)

    def drift(memory_hours: float, rows: int = 1) -> NDArray[np.float64]:
        kept = np.exp(-1 / memory_hours)
        noise: NDArray[np.float64] = lfilter(
            [np.sqrt(1 - kept**2)], [1, -kept], random.normal(size=(rows, hours))
        )
        return noise

    def peak(at: float, width: float) -> NDArray[np.float64]:
        return np.asarray(np.exp(-((((clock - at + 12) % 24 - 12) / width) ** 2)))

    def concentration(typical: float, log_factor: NDArray[np.float64]) -> NDArray[np.float64]:
        site = random.normal(0, 0.15, (stations, 1))
        return typical * np.exp(log_factor + site + 0.12 * drift(2, stations))

    wind, sun = drift(20), peak(14, 4.5)
    traffic = (peak(8, 2) + peak(18, 2.5)) * np.where(times.dt.weekday().to_numpy() > 5, 0.5, 1)
    haze = 0.4 * drift(60) - 0.3 * wind
    columns = {
        "pm25": concentration(24, haze + 0.3 * traffic - 0.3 * sun),
        "pm10": concentration(45, 0.8 * haze + 0.35 * traffic - 0.2 * sun),
        "no2": concentration(25, 0.5 * haze + 0.8 * traffic - 0.4 * sun),
        "co": concentration(500, 0.5 * haze + 0.5 * traffic),
        "o3": concentration(35, 0.2 * drift(50) + 1.1 * sun - 0.4 * traffic),
        "so2": concentration(7, 0.6 * haze + 0.2 * sun),
        "temperature": 13 + 8 * sun + 3 * drift(90) + 0.4 * drift(3, stations),
        "wind_speed": concentration(2.5, 0.45 * wind + 0.3 * sun),
    }
    sites = [
        Station(
            id=f"{network}-{number}",
            name=f"Synthetic station {number}",
            latitude=round(random.normal(0, 0.05), 4),
            longitude=round(random.normal(0, 0.05), 4),
            timezone="UTC",
            network=network,
        )
        for number in range(1, stations + 1)
    ]
    gappy = {
        name: np.where(random.random(values.size) < 0.02, np.nan, values.ravel().round(1))
        for name, values in columns.items()
    }
    keys = pl.DataFrame({"station": [site.id for site in sites]}).join(
        times.to_frame("time"), how="cross", maintain_order="left_right"
    )
    return sites, keys.hstack(pl.DataFrame(gappy, nan_to_null=True)).match_to_schema(
        SCHEMA, missing_columns="insert"
    )
