"""`hazecast report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hazecast import terminal
from hazecast.commands.arguments import Network, parsed_time, require_writable
from hazecast.commands.flags import flags_for
from hazecast.server import call
from shared.analyses.options import AnalysisOptions
from shared.aqi.ids import DEFAULT_STANDARD
from shared.errors import InputError


@flags_for("options", AnalysisOptions)
def report(
    options: AnalysisOptions,
    readings: Annotated[
        Path | None, Argument(exists=True, dir_okay=False, help="Without it, the server's readings.")
    ] = None,
    stations: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Gives a file's names and time zone.")
    ] = None,
    timezone: Annotated[str | None, Option(help="Gives a file's time zone, such as Asia/Shanghai.")] = None,
    station: Annotated[str | None, Option(help="Default: the mean of all.")] = None,
    network: Network = None,
    start: Annotated[str | None, Option("--from", metavar="TIME", help="Inclusive.")] = None,
    end: Annotated[str | None, Option("--to", metavar="TIME", help="Exclusive.")] = None,
    out: Annotated[Path, Option(help="The page to write.")] = Path("report.html"),
) -> None:
    """Write the analyses of a file or of the server's readings as one self-contained HTML page."""
    from hazecast.report_page import report_page

    require_writable(out)
    if readings:
        from shared.analyses.summary import analyse
        from shared.readings.files import load_cube
        from shared.readings.stations import is_zone

        if bool(stations) == bool(timezone) or (timezone and not is_zone(timezone)):
            raise InputError(
                "the analyses are in local time: give either --stations or a --timezone such as Asia/Shanghai"
            )
        cube = load_cube(readings, stations, station, timezone=timezone).during(
            parsed_time("--from", start) if start else None, parsed_time("--to", end) if end else None
        )
        chosen = [options.variable] if options.variable else cube.pollutants or [None]
        found = [
            analyse(cube, options.model_copy(update={"variable": name}), DEFAULT_STANDARD).model_dump(
                mode="json"
            )
            for name in chosen
        ]
    else:
        query = options.model_dump(exclude_unset=True) | {
            "station": station,
            "network": network,
            "from": start,
            "to": end,
        }
        found = [call("GET", "/v1/analyses", params=query)]
        others = [] if options.variable else found[0]["measured"][1:]
        found += [call("GET", "/v1/analyses", params=query | {"variable": name}) for name in others]
    out.write_text(report_page(found), encoding="utf-8")
    terminal.out.print(f"Wrote {out}")
