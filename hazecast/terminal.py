"""Progress bars and tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

# Without markup, so that a station's name stays text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

WEATHER = {
    "used": "used",
    "partial": "used for the first {hours} hours only",
    "fallback": "missing, so this is the forecast without weather",
    "none": "none; with one, errors on days two and three are far lower",
}
SHOWN = 10
SHOWN_LEADS = (1, 3, 6, 12, 24, 48, 72)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share that is done."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=err) as progress:
        task = progress.add_task(label, total=1)
        yield lambda done: progress.update(task, completed=done)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for place, heading in enumerate(headings):
        table.add_column(heading, justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    out.print(table, soft_wrap=False)


def _cell(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_cell(each)}" for name, each in value.items())
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def print_forecast(forecast: Mapping[str, Any]) -> None:
    model = forecast["model"]
    out.print(
        f"Forecast for {forecast['station']} from {forecast['origin']}, "
        f"by {model['name']} version {model['version']}"
        + (" (stale: the station has not reported lately)" if forecast["stale"] else "")
        + f"\nWeather forecast: {WEATHER[forecast['weather']['status']].format_map(forecast['weather'])}"
    )
    hours = [forecast["hours"][lead - 1] for lead in SHOWN_LEADS]
    shown = next((name for name in ("pm25", "pm10", "no2", "o3", "so2", "co") if hours[0][name]), None)
    rows = [
        (
            hour["time"],
            hour["lead"],
            shown and "{q50:.0f} ({q10:.0f}-{q90:.0f})".format_map(hour[shown]),
            hour["aqi"]["value"],
            hour["aqi"]["category"],
        )
        for hour in hours
    ]
    print_table(["time", "lead", f"{shown or 'pm25'} µg/m³ (80%)", "AQI", forecast["standard"]], rows)


def print_summary(source: object, summary: Mapping[str, Any], *, with_rejections: bool = True) -> None:
    """What was understood of a file, and what its import did or would do."""
    stations = [each["id"] for each in summary["stations"]]
    facts = {
        "layout": ", ".join(summary["layouts"]),
        "stations": _some(stations),
        "new stations": _some(summary.get("created", [])),
        "adjusted": _some(summary.get("adjusted", [])),
        "unknown stations": _some(summary.get("unknown", [])),
        "period": f"{summary['first']} to {summary['last']}",
        "times": (
            f"{', '.join(summary['timezones']) or 'with their own offsets'}; they mark the "
            f"{', '.join(summary['stamps'])}"
        ),
        "units": ", ".join(f"{name} {' or '.join(units)}" for name, units in summary["units"].items()),
        "ignored columns": _some(summary["ignored_columns"]),
        "rows": f"{summary['rows']:,}",
        "skipped": "; ".join(f"{count:,} where {reason}" for reason, count in summary["skipped"].items()),
        "rejected": summary["rejected_rows"] and f"{summary['rejected_rows']:,}",
    }
    out.print(str(source))
    for name, fact in facts.items():
        if fact:
            out.print(f"  {name + ':':18}{fact}")
    for row in summary["rejected"][: SHOWN * with_rejections]:
        out.print(
            f"    {row['part'] or ''} {'line' if row['line'] else 'row'} "
            f"{row['line'] or row['row']}: {row['reason']}"
        )


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:SHOWN]) + (f" and {len(names) - SHOWN:,} more" if len(names) > SHOWN else "")
