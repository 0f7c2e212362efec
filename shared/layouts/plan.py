"""A layout applied to one header: which column holds what."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from string import Formatter
from typing import NamedTuple

import polars as pl

from shared.errors import InputError
from shared.layouts.layout import Layout
from shared.tables.blocks import Header, bare, text_at

# The slot of a value whose row says what it measures.
ANY_VARIABLE = "value"
_KEYS = (
    "station",
    "station_name",
    "latitude",
    "longitude",
    "station_timezone",
    "time",
    "end",
    "offset_seconds",
    "variable",
    "unit",
)
_WITH_UNIT = re.compile(r"([^(\[]+)[(\[](.*)[)\]]")


class Slot(NamedTuple):
    column: int
    unit: str | None = None  # as the heading states it
    status_column: int | None = None
    unit_column: int | None = None


class Group(NamedTuple):
    """What some columns of a row have in common, and so make one reading of."""

    station: str | None = None
    latitude: str | None = None
    longitude: str | None = None
    hour: str | None = None


@dataclass
class Plan:
    layout: Layout
    header: Header
    anchor: int = 0
    keys: dict[str, pl.Expr] = field(default_factory=dict)
    groups: dict[Group, dict[str, Slot]] = field(default_factory=dict)
    used: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._names = [bare(heading) for heading in self.header.headings]

    @property
    def numeric(self) -> Collection[int]:
        return {slot.column for slots in self.groups.values() for slot in slots.values()}

    @property
    def ignored(self) -> list[int]:
        """A first column with no name is a table library's row number."""
        return [place for place, name in enumerate(self._names) if place not in self.used and (name or place)]

    def place_of(self, heading: str) -> int | None:
        return self._names.index(bare(heading)) if bare(heading) in self._names else None

    def _cell(self, choices: Sequence[str]) -> tuple[pl.Expr, list[int]] | None:
        for choice in choices:
            parts = list(Formatter().parse(choice if "{" in choice else "{0}"))
            places = [
                self.place_of(name if "{" in choice else choice) if name else None for _, name, _, _ in parts
            ]
            if any(name and place is None for (_, name, _, _), place in zip(parts, places, strict=True)):
                continue
            pieces = []
            for (literal, _, padding, _), place in zip(parts, places, strict=True):
                pieces += [pl.lit(literal)] if literal else []
                if place is not None:
                    pieces.append(text_at(place).str.zfill(int(padding)) if padding else text_at(place))
            return pl.concat_str(pieces) if len(pieces) > 1 else pieces[0], [
                each for each in places if each is not None
            ]
        return None

    def _title(self, labels: Sequence[str], column: int) -> str | None:
        for label in labels:
            for row in reversed(self.header.titles):
                if len(row) > 1 and bare(row[0]) == bare(label):
                    return next(filter(None, reversed(row[1 : column + 1])), None)
        return None

    def _add(
        self,
        variable: str,
        column: int,
        unit: str | None = None,
        station: str | None = None,
        hour: str | None = None,
    ) -> None:
        layout, following = self.layout, [*self._names[column + 1 : column + 3], "", ""]
        has_status = layout.status is not None and following[0].startswith(bare(layout.status))
        has_unit = layout.shape == "wide" and following[has_status] in ("unit", "units") and not layout.strict
        slot = Slot(
            column, unit, column + 1 if has_status else None, column + 1 + has_status if has_unit else None
        )
        group = Group(
            station or self._title(layout.titles.station, column),
            self._title(layout.titles.latitude, column),
            self._title(layout.titles.longitude, column),
            hour,
        )
        if variable in (slots := self.groups.setdefault(group, {})):
            raise InputError(
                "the header names "
                f"{variable if layout.shape == 'wide' else repr(self.header.headings[column])} twice"
            )
        slots[variable] = slot
        self.used |= set(range(column, column + 1 + has_status + has_unit))

    def _matches(self, name: str) -> Iterable[tuple[int, str | None]]:
        """The columns with that heading, and the unit that each states in brackets."""
        for place, heading in enumerate(self.header.headings):
            if (parts := _WITH_UNIT.fullmatch(heading)) and bare(parts[1]) == bare(name):
                yield place, parts[2]
            elif self._names[place] == bare(name):
                yield place, None

    def find_keys(self) -> bool:
        layout = self.layout
        for key in _KEYS:
            if found := self._cell(getattr(layout, key)):
                self.keys[key], places = found
                self.used |= set(places)
                self.anchor = places[0] if key == "time" and places else self.anchor
        needed = [key for key in ("time", "variable", "offset_seconds") if getattr(layout, key)]
        self.used |= {
            place for heading in layout.keep | layout.drop if (place := self.place_of(heading)) is not None
        }
        if "station" in self.keys and not self.layout.strict:
            # A spreadsheet or pandas may write a publisher's id 12 as 12.0.
            self.keys["station"] = self.keys["station"].str.replace(r"^(\d+)\.0$", "$1")
        return all(key in self.keys for key in needed)

    def find_values(self) -> None:
        layout = self.layout
        if layout.shape == "wide":
            for variable, names in layout.variables.items():
                # Where a publisher offers a variable in several forms, the first listed is used.
                for place, unit in next(filter(None, (list(self._matches(name)) for name in names)), []):
                    self._add(variable, place, unit)
        elif layout.shape == "long":
            for place, unit in [match for name in layout.value for match in self._matches(name)][:1]:
                self._add(ANY_VARIABLE, place, unit)
        else:
            for place, heading in enumerate(self.header.headings):
                hour = re.fullmatch(
                    rf"{re.escape(layout.hour_prefix)}\s*(\d\d?)(:00)*", heading, re.IGNORECASE
                )
                if place in self.used or not heading:
                    continue
                if layout.shape == "stations":
                    self._add(ANY_VARIABLE, place, station=heading)
                elif hour:
                    self._add(ANY_VARIABLE, place, hour=hour[1])

    def unknown(self, place: int) -> str:
        if not self._names[place]:
            return f"column {place + 1} has values but no name in the header"
        return (
            f"unknown column {self.header.headings[place][:40]!r}; the columns are station, time, "
            f"{', '.join(name for name in self.layout.variables if not name.startswith(('pm25_', 'pm10_')))}"
        )


def plan_for(layouts: Sequence[Layout], header: Header) -> Plan | None:
    """By the first layout that fits."""
    present = set(map(bare, header.headings))
    for layout in layouts:
        if not present >= set(map(bare, [*layout.recognised_by, *layout.keep])):
            continue
        if not (plan := Plan(layout, header)).find_keys():
            continue
        plan.find_values()
        found = {variable for slots in plan.groups.values() for variable in slots}
        if found.intersection(layout.requires or found) or (layout.strict and "station" in plan.keys):
            return plan
    return None
