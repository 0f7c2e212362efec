"""From a file's numbers to canonical variables in canonical units."""

from dataclasses import dataclass, field

import polars as pl

from shared.errors import InputError
from shared.layouts.layout import Layout
from shared.layouts.options import RowOptions
from shared.layouts.plan import ANY_VARIABLE
from shared.readings.units import DEFAULT_REFERENCE_CELSIUS, Conversion, conversion
from shared.readings.variables import CHANNEL_GAP, QUANTITIES, VARIABLES


def _measured_as(name: str) -> str:
    return name[:4] if name.startswith("pm") else "temperature" if name == "dew_point" else name


@dataclass
class Converter:
    options: RowOptions
    network_celsius: float = DEFAULT_REFERENCE_CELSIUS
    seen: dict[str, set[str]] = field(default_factory=dict)  # each variable's units

    @property
    def depends_on_temperature(self) -> bool:
        return self.options.reference_celsius is None and any(
            conversion(name, unit, 0) != conversion(name, unit)
            for name, units in self.seen.items()
            for unit in units
        )

    def convert(self, layout: Layout, rows: pl.DataFrame, slots: list[str]) -> tuple[pl.DataFrame, list[str]]:
        """Gives each variable its own column, and returns their names."""
        names = slots
        if ANY_VARIABLE in slots:
            names = sorted(rows["variable"].drop_nulls().unique())
            rows = rows.with_columns(
                pl.when(pl.col("variable") == name).then(ANY_VARIABLE).alias(name) for name in names
            )
        for name in names:
            sources = [key for key in (f"{name} unit", f"{ANY_VARIABLE} unit", "unit") if key in rows.columns]
            if rows[name].count():
                rows = self._converted(
                    layout, rows, name, pl.coalesce(sources).fill_null("") if sources else None
                )
        return rows, names

    def _converted(
        self, layout: Layout, rows: pl.DataFrame, name: str, stated: pl.Expr | None
    ) -> pl.DataFrame:
        value, variable = pl.col(name), _measured_as(name)
        units = (
            [""] if stated is None else rows.select(stated.filter(value.is_not_null()).unique()).to_series()
        )
        found = {unit: known for unit in units if (known := self._conversion(layout, name, unit))}
        if stated is None and not found:
            raise InputError(
                f"it does not state the unit of {variable}; set the option --unit {variable}=UNIT"
            )
        if stated is not None and len(found) < len(units):
            cause = pl.format(
                f"{variable}: '{{}}' is not one of its units; if the value is right, set the option "
                f"--unit {variable}=UNIT",
                stated.str.head(40),
            )
            unknown = value.is_not_null() & ~stated.is_in(list(found))
            rows = rows.with_columns(pl.coalesce("fault", pl.when(unknown).then(cause)))
        if set(found.values()) <= {Conversion()}:
            return rows
        factor, offset = (
            pl.lit(terms[0]) if stated is None else stated.replace_strict(list(found), terms, default=None)
            for terms in (
                [float(each.factor) for each in found.values()],
                [float(each.offset) for each in found.values()],
            )
        )
        # Rounding drops what binary arithmetic adds, and no more: 70 ppb must come back as 70.
        return rows.with_columns((value * factor + offset).round(10).alias(name))

    def _conversion(self, layout: Layout, name: str, stated: str) -> Conversion | None:
        variable = _measured_as(name)
        choices = (self.options.reference_celsius, layout.reference_celsius, self.network_celsius)
        celsius = next(each for each in choices if each is not None)
        given, usual = (
            self.options.units().get(variable),
            {str(key): unit for key, unit in layout.units.items()},
        )
        own = conversion(variable, stated, celsius) if stated else None
        if own and given and own != conversion(variable, given, celsius):
            raise InputError(f"it states {variable} in {stated}, but the option --unit says {given}")
        default = (
            usual.get(name)
            or usual.get(variable)
            or (QUANTITIES[variable].unit if layout.canonical_units else None)
        )
        if not (unit := stated if own else given or (None if stated else default)):
            return None
        self.seen.setdefault(variable, set()).add(unit)
        return conversion(variable, unit, celsius)


def with_derived(rows: pl.DataFrame, names: list[str]) -> tuple[pl.DataFrame, list[str]]:
    """Twin channels become their mean and gap, and a dew point the humidity."""

    def cell(name: str) -> pl.Expr:
        return pl.col(name) if name in names else pl.lit(None, pl.Float64)

    derived = {
        name: pl.coalesce(pl.mean_horizontal(cell(f"{name}_a"), cell(f"{name}_b")), cell(name))
        for name in ("pm25", "pm10")
        if f"{name}_a" in names or f"{name}_b" in names
    }
    if "pm25_b" in names:
        derived[CHANNEL_GAP] = (cell("pm25_a") - cell("pm25_b")).round(10)
    if "dew_point" in names and "temperature" in names:
        # The Magnus formula.
        dew, air = (17.625 * cell(name) / (243.04 + cell(name)) for name in ("dew_point", "temperature"))
        humidity = (100 * (dew - air).exp()).round(1)
        derived["humidity"] = pl.coalesce(cell("humidity"), pl.when(humidity.is_finite()).then(humidity))
    rows = rows.with_columns(**derived) if derived else rows
    return rows, [name for name in (*VARIABLES, CHANNEL_GAP) if name in names or name in derived]
