"""`hazecast convert` beside a Polars script that reads and writes the same canonical file."""

import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import COMMAND, timed
from hazecast import terminal
from shared.readings.synthetic import synthetic_city
from shared.readings.table import to_csv

_POLARS = "import sys, polars; polars.read_csv(sys.argv[1], try_parse_dates={}).write_csv(sys.stdout)"


def seconds(*command: str | Path) -> float:
    return min(
        timed(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True)) for _ in range(3)
    )


def main() -> None:
    readings, rows = synthetic_city(datetime(2026, 1, 1, tzinfo=UTC), days=420, stations=100)[1], []
    with TemporaryDirectory() as folder:
        for count in (1000, 1_000_000):
            (path := Path(folder, "readings.csv")).write_text(to_csv(readings.head(count)))
            rows.append(
                [
                    f"{count:,}",
                    seconds(*COMMAND, "convert", path),
                    *(
                        seconds(sys.executable, "-c", _POLARS.format(parsed), path)
                        for parsed in (True, False)
                    ),
                ]
            )
    terminal.print_table(["rows", "hazecast, s", "Polars, s", "Polars with times as text, s"], rows)


if __name__ == "__main__":
    main()
