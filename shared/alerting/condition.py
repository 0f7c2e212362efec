"""A rule's condition: as it is asked for, and as it is watched."""

from math import isfinite
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field

from shared.alerting.options import ConditionOptions, Health, Source
from shared.aqi.catalogue import STANDARDS
from shared.aqi.ids import StandardId
from shared.aqi.limits import presets
from shared.aqi.standard import LOOKBACK_HOURS, Standard
from shared.errors import InputError
from shared.readings.units import conversion
from shared.readings.variables import POLLUTANTS, QUANTITIES, Average, Pollutant

HEALTH: tuple[Health, ...] = get_args(Health)
CLEAR_SHARE = 0.9
ESCALATIONS = (2, 4)
MAX_RUNNING_DAYS = 3
# Clean air holds about this much CO in µg/m³, so a lower threshold was meant in mg/m³ or ppm.
BACKGROUND_CO = 100


class Condition(BaseModel):
    """Concentrations are in µg/m³."""

    variable: Literal[Pollutant, "aqi", Health]
    levels: tuple[float, ...] = Field((), description="The threshold, then those at which it escalates.")
    clear_below: float = 0
    clear_hours: int = 1
    source: Source = "observed"
    average: Average = "1h"
    running: int = 1
    probability: float | None = None
    after_hours: int = 0
    within_hours: int = 0
    standard: StandardId

    @property
    def threshold(self) -> float:
        return self.levels[0]

    @property
    def pollutants(self) -> tuple[str, ...]:
        return POLLUTANTS if self.variable == "aqi" else (self.variable,)

    @property
    def step_hours(self) -> int:
        """From one value to the next."""
        return 24 if self.average == "day" else 1

    @property
    def span_hours(self) -> int:
        """That one value covers."""
        return {"1h": 1, "8h": 8}.get(self.average, 24) + (self.running - 1) * self.step_hours

    @property
    def history_hours(self) -> int:
        """That must precede a value's own hour."""
        margin = 2 * LOOKBACK_HOURS if self.variable == "aqi" else self.average == "day"
        return self.span_hours - 1 + margin


class ConditionRequest(ConditionOptions):
    def resolve(self, usual_standard: StandardId) -> Condition:
        standard = self.standard or usual_standard
        if self.preset is not None:
            return self._from_preset(STANDARDS[standard]).resolve(standard)
        if self.variable is None:
            raise InputError("variable: name what to watch, or give a preset")
        if self.variable in HEALTH:
            self._refuse(ConditionRequest.model_fields.keys() - {"variable"}, f"a {self.variable} rule")
            return Condition.model_validate({"variable": self.variable, "standard": standard})
        self._check_timing()
        levels, clear_below = self._levels(STANDARDS[standard])
        chosen = {
            "variable": "aqi" if self.variable == "category" else self.variable,
            "levels": levels,
            "clear_below": clear_below,
            "within_hours": self.within_hours if self.source == "forecast" else 0,
            "standard": standard,
        }
        return Condition.model_validate(dict(self) | chosen)

    def _refuse(self, names: set[str], subject: str) -> None:
        for name in sorted(names):
            if getattr(self, name) != ConditionRequest.model_fields[name].default:
                raise InputError(f"{name}: it does not apply to {subject}")

    def _from_preset(self, standard: Standard) -> ConditionRequest:
        known = presets(standard)
        if not (limit := known.get(self.preset or "")):
            raise InputError(f"preset: {self.preset!r} is none of {', '.join(known)}")
        self._refuse({"variable", "threshold", "unit", "average"}, "a preset, which brings its own")
        own: dict[str, Any] = {
            "variable": limit.pollutant,
            "threshold": limit.level,
            "average": limit.average,
        }
        if "running" not in self.model_fields_set:
            own["running"] = limit.running
        return self.model_copy(update=own | {"preset": None})

    def _check_timing(self) -> None:
        if self.source == "observed":
            self._refuse({"probability", "after_hours", "within_hours"}, "observations")
        if self.variable not in POLLUTANTS and self.average in ("8h", "24h"):
            raise InputError("average: an index is by the hour (1h) or by the day")
        if self.after_hours >= self.within_hours:
            raise InputError("after_hours: it must be less than within_hours")
        if self.average == "day" and self.within_hours - self.after_hours < 24:
            raise InputError("within_hours: a day counts when it ends in the span, so that needs 24 hours")
        if self.average == "day" and self.running > MAX_RUNNING_DAYS:
            raise InputError(f"running: at most {MAX_RUNNING_DAYS} days")

    def _levels(self, standard: Standard) -> tuple[list[float], float]:
        if self.threshold is None:
            raise InputError("threshold: a rule on the air needs one")
        factor = self._factor(standard)
        threshold = self._level("threshold", self.threshold, factor, standard)
        if self.variable == "co" and threshold < BACKGROUND_CO and self.unit is None:
            raise InputError(f"threshold: {threshold:g} µg/m³ of CO is below any air; name its `unit`")
        if self.escalate_at is not None:
            higher = [self._level("escalate_at", level, factor, standard) for level in self.escalate_at]
            if [threshold, *higher] != sorted({threshold, *higher}):
                raise InputError("escalate_at: each level must be above the threshold and the one before")
        elif self.variable in POLLUTANTS:
            higher = [threshold * times for times in ESCALATIONS if threshold]
        else:
            higher = [category.top for category in standard.categories[:-1] if category.top > threshold]
        if self.clear_below is None:
            # An index of a few bands has no values just below a threshold.
            banded = self.variable not in POLLUTANTS and standard.acceptable < 10
            return [threshold, *higher], threshold if banded else round(CLEAR_SHARE * threshold, 6)
        if self.clear_below * factor > threshold:
            raise InputError("clear_below: it cannot be above the threshold")
        return [threshold, *higher], self.clear_below * factor

    def _factor(self, standard: Standard) -> float:
        if self.unit is None:
            return 1
        if self.variable not in POLLUTANTS:
            raise InputError("unit: an index has none")
        if not (found := conversion(self.variable, self.unit, standard.reference_celsius)):
            raise InputError(f"unit: {self.unit!r} is not a unit of {self.variable}")
        return found.factor

    def _level(self, field: str, given: float | str, factor: float, standard: Standard) -> float:
        if self.variable == "category":
            names = [category.name for category in standard.categories]
            tops = {
                name.casefold(): lower.top
                for name, lower in zip(names[1:], standard.categories, strict=False)
            }
            if str(given).strip().casefold() not in tops:
                raise InputError(f"{field}: {given!r} is none of {', '.join(names[1:])}")
            return tops[str(given).strip().casefold()]
        try:
            level = float(given) * factor
        except ValueError:
            raise InputError(f"{field}: {given!r} is not a number; a unit goes in `unit`") from None
        if not isfinite(level) or level < 0:
            raise InputError(f"{field}: it must be a number from 0 up")
        highest = QUANTITIES[self.variable].highest if self.variable in POLLUTANTS else standard.highest()
        if level >= highest:
            raise InputError(f"{field}: {level:g} can never be exceeded, as {highest:g} is the highest value")
        return level
