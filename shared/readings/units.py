"""The spellings of units, and how each becomes the canonical one."""

import re
import unicodedata
from typing import NamedTuple

MOLAR_MASSES = {"o3": 47.998, "no2": 46.006, "so2": 64.064, "co": 28.010}
DEFAULT_REFERENCE_CELSIUS = 25.0


class Conversion(NamedTuple):
    factor: float = 1
    offset: float = 0


def micrograms_per_ppb(gas: str, celsius: float = DEFAULT_REFERENCE_CELSIUS) -> float:
    """At one atmosphere."""
    return MOLAR_MASSES[gas] * 101.325 / (8.314462618 * (273.15 + celsius))


def _spelled(*groups: tuple[str, float] | tuple[str, float, float]) -> dict[str, Conversion]:
    return {
        spelling: Conversion(*numbers) for spellings, *numbers in groups for spelling in spellings.split()
    }


_MASS = _spelled(
    ("ugm3 microgramscubicmeter microgramspercubicmeter", 1), ("mgm3 milligramscubicmeter", 1000)
)
_VOLUME = _spelled(("ppb ppbv partsperbillion", 1), ("pphm", 10), ("ppm ppmv partspermillion", 1000))
_TEMPERATURE = _spelled(
    ("c degc degreec celsius degreescelsius degreescentigrade", 1),
    ("f degf fahrenheit degreesfahrenheit", 5 / 9, -160 / 9),
    ("k kelvin", 1, -273.15),
)
_WEATHER = {
    "temperature": _TEMPERATURE,
    "dew_point": _TEMPERATURE,
    "humidity": _spelled(("% percent percentrelativehumidity", 1)),
    "pressure": _spelled(
        ("hpa mbar mb millibars", 1), ("pa", 0.01), ("kpa", 10), ("mmhg", 1.333224), ("inhg", 33.86389)
    ),
    "wind_speed": _spelled(
        ("ms ms1 meterssecond", 1), ("kmh kph", 1 / 3.6), ("mph", 0.44704), ("kn kt knots", 1852 / 3600)
    ),
    "wind_direction": {"": Conversion()} | _spelled(("deg degree degrees degreescompass degreesfrom", 1)),
    "precipitation": _spelled(("mm", 1), ("cm", 10), ("in inch inches", 25.4)),
}


def conversion(variable: str, unit: str, celsius: float = DEFAULT_REFERENCE_CELSIUS) -> Conversion | None:
    """None if the unit is not one of that variable's."""
    # A note in brackets, as in `ugm-3 (TEOM FDMS)`, does not change the unit.
    plain = unicodedata.normalize("NFKC", unit.partition("(")[0]).casefold().replace("μ", "u")
    spelling = re.sub(r"[^\w%\ufffd]|_", "", plain)
    if variable in _WEATHER:
        return _WEATHER[variable].get(spelling)
    if variable in MOLAR_MASSES and spelling in _VOLUME:
        return Conversion(_VOLUME[spelling].factor * micrograms_per_ppb(variable, celsius))
    return _MASS.get(spelling)
