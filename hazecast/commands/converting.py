"""`hazecast convert`, and the options that it shares with `hazecast import`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

from shared.errors import InputError

if TYPE_CHECKING:
    from shared.layouts.options import FileOptions

_PANEL = "What the file does not say"
Timezone = Annotated[
    str | None, Option(metavar="TZ", help="A zone name or a fixed offset.", rich_help_panel=_PANEL)
]
StationId = Annotated[
    str | None,
    Option(
        metavar="ID", help="For a file that names none. Else it picks or renames one.", rich_help_panel=_PANEL
    ),
]
Units = Annotated[
    list[str] | None, Option(metavar="VARIABLE=UNIT", help="Such as co=mg/m3.", rich_help_panel=_PANEL)
]
DateOrder = Annotated[
    Literal["dmy", "mdy", "ymd"] | None, Option(help="For dates such as 01/02/2026.", rich_help_panel=_PANEL)
]
Encoding = Annotated[str, Option(metavar="NAME", help="Of text.", rich_help_panel=_PANEL)]
Reference = Annotated[
    float | None,
    Option(
        help="At which ppb become µg/m³. Default: the network's standard's, else 25.", rich_help_panel=_PANEL
    ),
]
LayoutName = Annotated[
    str | None,
    Option(metavar="NAME", help="A built-in layout. Default: the header tells.", rich_help_panel=_PANEL),
]
Mapping = Annotated[
    Path | None,
    Option(exists=True, dir_okay=False, help="Describes a layout of your own.", rich_help_panel=_PANEL),
]
DryRun = Annotated[bool, Option("--dry-run", help="Only show what is understood.")]


def file_options(mapping: Path | None, **given: Any) -> FileOptions:
    from pydantic import ValidationError

    from shared.layouts.options import FileOptions
    from shared.tables.containers import naming

    with naming(mapping):
        given["mapping"] = mapping and mapping.read_text(encoding="utf-8-sig")
    try:
        return FileOptions(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        flag = str(first["loc"][0]).replace("_", "-")
        raise InputError(f"--{flag}: {first['msg'].removeprefix('Value error, ')}") from None


def convert(
    file: Annotated[
        Path, Argument(help="CSV, Excel, Parquet or JSON; plain, gzip or zip.", exists=True, dir_okay=False)
    ],
    timezone: Timezone = None,
    station: StationId = None,
    unit: Units = None,
    date_order: DateOrder = None,
    encoding: Encoding = "utf-8",
    reference_celsius: Reference = None,
    layout: LayoutName = None,
    mapping: Mapping = None,
    dry_run: DryRun = False,
) -> None:
    """Print any supported export as canonical CSV. Exits with 1 if any row could not be read."""
    from shared.layouts.summary import Survey, survey
    from shared.layouts.writing import write_canonical
    from shared.readings.table import list_faults
    from shared.tables.containers import naming

    options = file_options(
        mapping,
        timezone=timezone,
        station=station,
        unit=unit,
        date_order=date_order,
        encoding=encoding,
        reference_celsius=reference_celsius,
        layout=layout,
    )
    if dry_run:
        from hazecast import terminal

        with naming(file), file.open("rb") as source:
            terminal.print_summary(file, survey(source, options).model_dump(mode="json"))
        return
    found = Survey(options)
    with naming(file), file.open("rb") as source:
        write_canonical(found.batches(source), sys.stdout.buffer)
    for reason, count in found.skipped.items():
        print(f"Skipped {count:,} rows where {reason}", file=sys.stderr)
    if found.rejected:
        print(f"Rejected in {file}:{list_faults(found.rejected, found.rejected_rows)}", file=sys.stderr)
        raise Exit(1)
