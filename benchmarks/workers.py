"""A sparrow search on one training worker, then with a second that has an empty disk of its own."""

import json
import subprocess
from datetime import UTC, datetime

import psutil

from benchmarks.harness import COMMAND, platform, timed
from hazecast import terminal
from hazecast.server import put_stations
from shared.readings.hourly import hour_of
from shared.readings.synthetic import synthetic_city

WARM_UP = {"model": "ssa-vmd-gru", "budget": "quick", "form": "channels"}


def main() -> None:
    stations, readings = synthetic_city(hour_of(datetime.now(UTC), 0), days=120, network="default")
    with platform("--workers=1") as bench:
        put_stations(bench.client, stations)
        bench.client.post_readings(readings)
        first = json.loads((bench.folder / "data" / "processes.json").read_text())["training-worker"]["pid"]

        def search() -> float:
            bench.client.train(WARM_UP)
            return timed(bench.client.train, WARM_UP | {"budget": "default"})

        alone = search()
        (home := bench.folder / "second").mkdir()
        variables = psutil.Process(first).environ() | dict.fromkeys(
            ("HOME", "TMPDIR", "NUMBA_CACHE_DIR"), str(home)
        )
        with subprocess.Popen(
            [*COMMAND, "worker", "training"], cwd=home, env=variables, stderr=subprocess.DEVNULL
        ) as second:
            try:
                together = search()
            finally:
                second.terminate()
    terminal.print_table(
        ["the whole job", "one worker, s", "two, s", "ratio"],
        [["ssa-vmd-gru", alone, together, alone / together]],
    )


if __name__ == "__main__":
    main()
