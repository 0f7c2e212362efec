"""How a layout is described. The built-in ones and a user's mapping file have the same form."""

import tomllib
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from shared.errors import InputError
from shared.readings.stations import Correction
from shared.readings.units import conversion
from shared.readings.variables import Variable
from shared.tables.times import zone_of

# A dew point stands in for humidity, and two channels for their mean.
Quantity = Literal[Variable, "dew_point", "pm25_a", "pm25_b", "pm10_a", "pm10_b", "pm25_gap"]


def _zone(name: str) -> str:
    try:
        zone_of(name)
    except InputError as error:
        raise ValueError(str(error)) from None
    return name


def _units(units: dict[Quantity, str]) -> dict[Quantity, str]:
    for variable, unit in units.items():
        if conversion(variable, unit) is None:
            raise ValueError(f"{unit[:40]!r} is not a unit of {variable}")
    return units


def _templates(choices: list[str]) -> list[str]:
    for choice in choices:
        if any(
            padding and not (padding.isdecimal() and len(padding) <= 2)
            for _, _, padding, _ in Formatter().parse(choice)
        ):
            raise ValueError("write {heading}, or {heading:02} to pad it with zeros")
    return choices


ZoneOrOffset = Annotated[str, AfterValidator(_zone)]
Units = Annotated[dict[Quantity, str], AfterValidator(_units)]
# One text or several.
Texts = Annotated[
    list[str],
    BeforeValidator(lambda given: [str(each) for each in (given if isinstance(given, list) else [given])]),
]
# Headings, or templates such as "{Date} {Time}". The first that the file has is used.
Cell = Annotated[Texts, AfterValidator(_templates)]


class Titles(BaseModel):
    """The labels of rows above the header. A value holds for its column and those to its right."""

    model_config = ConfigDict(extra="forbid")

    station: Texts = []
    latitude: Texts = []
    longitude: Texts = []


class Layout(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    name: str = "mapping"
    recognised_by: Texts = Field([], description="Headings that the file must have.")
    requires: list[Quantity] = Field([], description="The file must have one of these.")
    rows: str | None = Field(None, description="The key under which a JSON object holds its rows.")
    strict: bool = Field(False, description="Refuse a column that is not described.")

    station: Cell = []
    station_name: Cell = []
    latitude: Cell = []
    longitude: Cell = []
    station_timezone: Cell = []
    titles: Titles = Titles()
    correction: Correction | None = None

    time: Cell = []
    stamps: Literal["start", "end", "arrival"] = "start"
    end: Cell = []
    minutes: Annotated[int, Field(ge=1, le=60)] | Literal["spacing"] = 60
    timezone: ZoneOrOffset | None = None
    offset_seconds: Cell = []
    dates: str | None = Field(None, pattern=r"^(d[-/.]m|m[-/.]d)[-/.]y$")
    epoch: bool = False
    hours_from_one: bool = False
    of_the_hour_before: list[Quantity] = []

    shape: Literal["wide", "long", "stations", "hours"] = "wide"
    variable: Cell = []
    value: Cell = []
    hour_prefix: str = ""
    variables: dict[Quantity, Texts] = Field(min_length=1)
    unit: Cell = []
    units: Units = {}
    canonical_units: bool = False
    reference_celsius: float | None = Field(None, ge=0, le=30)

    missing: Texts = []
    keep: dict[str, Texts] = {}
    drop: dict[str, Texts] = {}
    status: str | None = Field(None, description="How the heading begins of a column after each value.")
    invalid: Texts = []

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.time and self.stamps != "arrival":
            raise ValueError("time: name its column")
        if self.shape == "long" and not self.value:
            raise ValueError("value: a long file needs it")
        if self.shape != "wide" and not self.variable and len(self.variables) > 1:
            raise ValueError("variable: name the column that says what each row measures")
        return self


def layout_from(mapping: str) -> Layout:
    """From the text of a mapping file."""
    try:
        return Layout.model_validate(tomllib.loads(mapping))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"the mapping is not TOML: {error}") from None
    except ValidationError as error:
        raise InputError(f"the mapping: {first_fault(error)}") from None


def first_fault(error: ValidationError) -> str:
    first = error.errors()[0]
    return ": ".join([*map(str, first["loc"][:2]), first["msg"].removeprefix("Value error, ")])


@cache
def built_in() -> dict[str, Layout]:
    """In the order in which they are tried."""
    described = tomllib.loads(Path(__file__).with_name("publishers.toml").read_text(encoding="utf-8"))
    for name, fields in described.items():
        described[name] = described.get(fields.pop("like", None), {}) | fields | {"name": name}
    return {name: Layout(**fields) for name, fields in described.items()}
