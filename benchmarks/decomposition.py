"""Our kernels beside vmdpy and PyEMD, on real series."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Annotated, get_args

import numpy as np
import typer

from hazecast import terminal
from hazecast.server import connect
from shared.decomposition.engine import decompose
from shared.decomposition.spec import DecompositionSpec, Method
from shared.readings.files import load_cube
from shared.readings.trailing import Floats

LENGTHS = (168, 2000, 8760, 30_000)
TRIALS = 10
VMDPY_LONGEST = 8760  # it keeps every sweep in memory
HTTP_CASES = (
    (DecompositionSpec(method="vmd"), 8760),
    (DecompositionSpec(method="ceemdan", trials=50), 2000),
)


def pm25_of(readings: Path) -> Floats:
    """The stations' PM2.5 end to end, fullest first, without the gaps."""
    rows = [row[~np.isnan(row)] for row in load_cube(readings, None).series("pm25")]
    return np.concatenate(sorted(rows, key=len, reverse=True))


def fastest(work: Callable[[], object], seconds: float = 0.3) -> float:
    """The best of as many runs as fit in the time."""
    times: list[float] = []
    while sum(times) < seconds:
        started = perf_counter()
        work()
        times.append(perf_counter() - started)
    return min(times)


def row(
    label: str, spec: DecompositionSpec, series: list[Floats], ours: Callable[[Floats], object]
) -> list[object]:
    reference = spec.model_copy(update={"engine": "reference"})
    for warm_up in (ours, partial(decompose, spec=reference)):
        warm_up(series[0][:100])
    own = np.array([fastest(partial(ours, values)) for values in series])
    theirs = np.array([fastest(partial(decompose, values, reference)) for values in series])
    speedups = [f"{speedup:.0f}" for speedup in theirs / own]
    return [label, len(series[0]), 1000 * own.mean(), f"{1000 * theirs.mean():.0f}", *speedups]


def main(
    readings: list[Path],
    http: Annotated[bool, typer.Option(help="Through the server at HAZECAST_URL, on all cores.")] = False,
    method: Annotated[list[str] | None, typer.Option(help="Default: all.")] = None,
) -> None:
    """Print the mean times in ms, and for each file how many times faster ours is."""
    cities, rows = [pm25_of(path) for path in readings], []
    if http:
        client = connect()

        def post(values: Floats, spec: DecompositionSpec) -> object:
            return client.call(
                "POST", "/v1/decompositions", json=spec.model_dump() | {"values": values.tolist()}
            )

        for spec, length in HTTP_CASES:
            series = [city[:length] for city in cities]
            rows.append(row(f"{spec.method}, HTTP", spec, series, partial(post, spec=spec)))
    else:
        methods: tuple[Method, ...] = get_args(Method)
        for name in (name for name in methods if not method or name in method):
            spec = DecompositionSpec(method=name, trials=TRIALS)
            for length in (length for length in LENGTHS if name != "vmd" or length <= VMDPY_LONGEST):
                series = [city[:length] for city in cities]
                rows.append(row(name, spec, series, partial(decompose, spec=spec, threads=1)))
    terminal.print_table(
        ["method", "samples", "ours", "peer", *(path.parent.name for path in readings)], rows
    )


if __name__ == "__main__":
    typer.run(main)
