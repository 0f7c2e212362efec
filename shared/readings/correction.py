"""Corrections of low-cost sensors, applied to hourly means."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shared.errors import InputError
from shared.readings.stations import Calibration, Station
from shared.readings.variables import Pollutant

MIN_CALIBRATION_HOURS = 168
MIN_EXPLAINED = 0.5
_RAW, _HUMIDITY = pl.col("pm25"), pl.col("humidity")


def _line(slope: float) -> pl.Expr:
    return slope * _RAW - 0.0862 * _HUMIDITY + 5.75


def _blend(low: pl.Expr, high: pl.Expr, share: pl.Expr) -> pl.Expr:
    return low + (high - low) * share.clip(0, 1)


# The US EPA's fits for Plantower counters (Barkjohn and others, 2021 and 2022), by the output that they take.
_SMOKE_ATM = 2.966 + 0.69 * _RAW + 0.000884 * _RAW**2
_SMOKE_CF1 = 3.44 + 0.392 * _RAW + 0.000421 * _RAW**2
_EPA = {
    "epa-atm": _blend(_blend(_line(0.524), _line(0.786), (_RAW - 30) / 20), _SMOKE_ATM, (_RAW - 210) / 50),
    "epa-cf1": _blend(_line(0.524), _SMOKE_CF1, pl.when(_RAW >= 570).then(0.0244 * _RAW - 13.9).otherwise(0)),
}


def corrected(hourly: pl.DataFrame, stations: Sequence[Station]) -> pl.DataFrame:
    """A fitted calibration replaces the EPA's correction. Either gives a gap if it lacks humidity."""
    station = pl.col("station")
    for name, formula in _EPA.items():
        chosen = [
            each.id
            for each in stations
            if each.correction == name and all(fit.variable != "pm25" for fit in each.calibrations)
        ]
        if chosen:
            hourly = hourly.with_columns(
                pm25=pl.when(station.is_in(chosen)).then(formula.clip(0)).otherwise(_RAW)
            )
    fits = [{"station": each.id, **fit.model_dump()} for each in stations for fit in each.calibrations]
    for (name,), own in pl.DataFrame(fits).group_by("variable") if fits else ():
        slope, per_humidity, intercept = (
            station.replace_strict(own["station"], own[term], default=None)
            for term in ("slope", "per_humidity", "intercept")
        )
        damp = pl.when(per_humidity == 0).then(0).otherwise(per_humidity * _HUMIDITY)
        fitted = (slope * pl.col(name) + damp + intercept).clip(0)
        hourly = hourly.with_columns(pl.when(slope.is_null()).then(name).otherwise(fitted))
    return hourly


def fit_calibration(
    sensor: pl.DataFrame, reference: pl.DataFrame, variable: Pollutant
) -> tuple[Calibration, dict[str, float]]:
    """From both stations' hours. The errors are those of a fit to the first three quarters, on the last."""
    pairs = sensor.join(reference.select("time", truth=variable), on="time").drop_nulls([variable, "truth"])
    humid = pairs["humidity"].count() >= 0.9 * len(pairs) > 0
    terms = [variable, "humidity"] if humid else [variable]
    pairs = pairs.drop_nulls(terms).sort("time")
    if len(pairs) < MIN_CALIBRATION_HOURS:
        raise InputError(
            f"the two stations share {len(pairs)} hours of {variable}; a calibration needs "
            f"{MIN_CALIBRATION_HOURS}"
        )
    inputs, truth = np.column_stack([pairs.select(terms), np.ones(len(pairs))]), pairs["truth"].to_numpy()
    weights, cut = np.linalg.lstsq(inputs, truth)[0], 3 * len(pairs) // 4
    explained = 1 - np.var(truth - inputs @ weights) / np.var(truth) if np.ptp(truth) else 0
    if explained < MIN_EXPLAINED or weights[0] <= 0:
        raise InputError(
            f"the sensor does not follow the reference (R² {explained:.2f}, slope {weights[0]:.2f}), "
            "so no calibration would make it right"
        )
    held_out = np.maximum(inputs[cut:] @ np.linalg.lstsq(inputs[:cut], truth[:cut])[0], 0)
    calibration = Calibration(
        variable=variable, slope=weights[0], per_humidity=weights[1] if humid else 0, intercept=weights[-1]
    )
    return calibration, {
        "hours": len(pairs),
        "r_squared": float(explained),
        "mae_raw": float(np.abs(inputs[cut:, 0] - truth[cut:]).mean()),
        "mae_calibrated": float(np.abs(held_out - truth[cut:]).mean()),
    }
