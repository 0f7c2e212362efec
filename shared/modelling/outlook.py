"""One station's forecast: how it is stored, its AQI, and its hours as the API words them."""

import zlib
from dataclasses import dataclass, replace
from datetime import datetime
from math import isnan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from shared.aqi.catalogue import STANDARDS, edition_at
from shared.aqi.ids import StandardId
from shared.aqi.reply import verdict, whole
from shared.aqi.scale import half_up
from shared.errors import InputError
from shared.modelling.model import QUANTILES, in_pollutant_order
from shared.packing import pack, unpack
from shared.readings.hourly import HOUR
from shared.readings.trailing import Floats
from shared.readings.variables import POLLUTANTS

_AQI_QUANTILES = [list(QUANTILES).index(name) for name in ("q50", "q10", "q90")]
_ABSENT = -1


class _Header(BaseModel):
    variables: tuple[str, ...]
    standard: StandardId
    weather_hours: int | None


class Index(NamedTuple):
    values: NDArray[np.float32]  # (lead, [value, q10, q90])
    dominant: NDArray[np.bool_]  # (lead, pollutant)


@dataclass(frozen=True)
class Outlook:
    variables: tuple[str, ...]
    quantiles: NDArray[np.float32]  # (lead, variable, quantile)
    # The observed (hour, pollutant) up to the origin, for running means. Empty if the model covers too
    # few pollutants to give an AQI.
    recent: Floats
    standard: StandardId
    index: Index
    weather_hours: int | None = None  # leads that used a weather forecast; None if the model takes none

    @classmethod
    def of(
        cls, variables: tuple[str, ...], quantiles: NDArray[np.float32], recent: Floats, standard: StandardId
    ) -> Outlook:
        if "aqi" in variables:
            values = half_up(quantiles[:, variables.index("aqi"), _AQI_QUANTILES].astype(np.float64))
            index = Index(values.astype(np.float32), np.zeros((len(values), len(POLLUTANTS)), bool))
        else:
            index = _index_from_pollutants(variables, quantiles, recent, standard)
        return cls(variables, quantiles, recent, standard, index)

    def in_standard(self, standard: StandardId | None, origin: datetime) -> Outlook:
        if (standard := edition_at(standard or self.standard, origin + HOUR)) == self.standard:
            return self
        if "aqi" in self.variables and not len(self.recent):
            raise InputError(f"standard: this model forecasts the AQI itself, by {self.standard} only")
        index = _index_from_pollutants(self.variables, self.quantiles, self.recent, standard)
        return replace(self, standard=standard, index=index)

    def by_pollutant(self) -> NDArray[np.float32]:
        return in_pollutant_order(self.variables, self.quantiles)

    def weather(self) -> dict[str, Any]:
        statuses = {None: "none", 0: "fallback", len(self.quantiles): "used"}
        return {"status": statuses.get(self.weather_hours, "partial"), "hours": self.weather_hours or 0}

    def hours(self, origin: datetime, leads: slice = slice(None)) -> list[dict[str, Any]]:
        standard, hours = STANDARDS[self.standard], []
        columns = (_decimal(self.quantiles[leads]), self.index.values[leads], self.index.dominant[leads])
        rows = zip(*(column.tolist() for column in columns), strict=True)
        for lead, (levels, (value, low, high), dominant) in enumerate(rows, (leads.start or 0) + 1):
            hour: dict[str, Any] = {"time": origin + lead * HOUR, "lead": lead, **dict.fromkeys(POLLUTANTS)}
            for name, level in zip(self.variables, levels, strict=True):
                hour[name] = None if isnan(level[0]) else dict(zip(QUANTILES, level, strict=True))
            hour["aqi"] = {
                "value": whole(value),
                "q10": whole(low),
                "q90": whole(high),
                **verdict(standard, value, dominant),
            }
            hours.append(hour)
        return hours

    def to_bytes(self) -> bytes:
        arrays = {"quantiles": _squeezed(self.quantiles), "recent": self.recent, **self.index._asdict()}
        return zlib.compress(pack(_Header.model_validate(self, from_attributes=True), arrays), 1)

    @classmethod
    def from_bytes(cls, data: bytes) -> Outlook:
        header, arrays = unpack(zlib.decompress(data), _Header)
        index = Index(arrays["values"], arrays["dominant"])
        return cls(
            header.variables,
            _expanded(arrays["quantiles"]),
            arrays["recent"],
            header.standard,
            index,
            header.weather_hours,
        )


def _squeezed(quantiles: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Hundredths, as steps from lead to lead, with like bytes together: it compresses to a third, exactly."""
    hundredths = np.nan_to_num(np.rint(quantiles.astype(np.float64) * 100), nan=_ABSENT).clip(max=2**31 - 1)
    return np.diff(hundredths, axis=0, prepend=0).astype("<i4")[..., None].view(np.uint8).T


def _expanded(planes: NDArray[np.uint8]) -> NDArray[np.float32]:
    hundredths = np.ascontiguousarray(planes.T).view("<i4")[..., 0].cumsum(axis=0)
    return np.where(hundredths == _ABSENT, np.nan, hundredths / 100).astype(np.float32)


def _decimal(quantiles: NDArray[np.float32]) -> Floats:
    """The two-decimal values that the single-precision ones stand for."""
    return quantiles.astype(np.float64).round(2)


def _index_from_pollutants(
    variables: tuple[str, ...], quantiles: NDArray[np.float32], recent: Floats, standard: StandardId
) -> Index:
    """The index of three paths, on which every pollutant follows its median, its q10 and its q90."""
    known = len(recent)
    paths = np.full((len(_AQI_QUANTILES), known + len(quantiles), len(POLLUTANTS)), np.nan)
    if known:
        paths[:, :known] = recent
        paths[:, known:] = np.moveaxis(
            _decimal(in_pollutant_order(variables, quantiles))[..., _AQI_QUANTILES], -1, 0
        )
    index = STANDARDS[standard].hourly(paths)
    value, low, high = index.value[:, known:]
    # NowCast's weight moves with the values, so a lower path can give a higher index for an hour.
    values = np.stack([value, np.minimum(low, value), np.fmax(high, value)], axis=-1)
    return Index(values.astype(np.float32), index.dominant[0, known:])
