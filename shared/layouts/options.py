"""What a user says about a file, where the file itself does not."""

import codecs
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from shared.errors import InputError
from shared.layouts.layout import Layout, ZoneOrOffset, built_in, layout_from
from shared.readings.stations import Id
from shared.readings.units import conversion
from shared.readings.variables import VARIABLES
from shared.tables.blocks import bare
from shared.tables.times import DateOrder


def _pair(text: str) -> tuple[str, str]:
    name, _, unit = text.partition("=")
    if not (variable := next((each for each in VARIABLES if bare(each) == bare(name)), None)) or not unit:
        raise ValueError("write VARIABLE=UNIT, such as co=mg/m3")
    if conversion(variable, unit) is None:
        raise ValueError(f"{unit[:40]!r} is not a unit of {variable}")
    return variable, unit


def _pairs(texts: list[str]) -> list[str]:
    return ["=".join(_pair(pair)) for text in texts for pair in text.split(",")]


def _encoding(name: str) -> str:
    try:
        b" ".decode(name, errors="replace")
    except LookupError, ValueError:
        raise ValueError(f"{name[:40]!r} is not an encoding such as cp1252") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _plus_restored(zone: Any) -> Any:
    """An offset's plus sign turns into a space when a URL is typed by hand."""
    return f"+{zone[1:]}" if isinstance(zone, str) and zone.startswith(" ") else zone


class RowOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    timezone: Annotated[ZoneOrOffset | None, BeforeValidator(_plus_restored)] = Field(
        None,
        description="Of times without an offset: a zone such as Asia/Shanghai, or an offset such as +08:00.",
    )
    date_order: DateOrder | None = Field(None, description="For dates such as 01/02/2026.")
    station: Id | None = Field(
        None, description="For rows that name no station. Else it picks or renames one."
    )
    unit: Annotated[list[str], AfterValidator(_pairs)] = Field(
        [], description="For a unit that is not stated, such as co=mg/m3."
    )
    reference_celsius: float | None = Field(
        None,
        ge=0,
        le=30,
        description="At which ppb become µg/m³. Default: the network's standard's, else 25.",
    )
    encoding: Annotated[str, AfterValidator(_encoding)] = Field("utf-8-sig", description="Of text.")

    def units(self) -> dict[str, str]:
        return dict(map(_pair, self.unit))

    def layouts(self) -> list[Layout]:
        return [built_in()["canonical"]]


class FileOptions(RowOptions):
    layout: str | None = Field(None, description="A built-in layout's name. Default: the header tells.")
    mapping: str | None = Field(None, max_length=20_000, description="The text of a mapping file.")

    def layouts(self) -> list[Layout]:
        if self.mapping:
            return [layout_from(self.mapping)]
        if self.layout is None:
            return list(built_in().values())
        if self.layout not in built_in():
            raise InputError(f"layout: {self.layout[:40]!r} is none of {', '.join(built_in())}")
        return [built_in()[self.layout].model_copy(update={"recognised_by": []})]
