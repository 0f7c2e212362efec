"""A platform of its own for a benchmark."""

import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import psutil

from hazecast.launcher.supervisor import free_ports
from hazecast_client import ApiError, Client

COMMAND = (sys.executable, "-m", "hazecast")


@dataclass
class Bench:
    folder: Path
    url: str
    key: str
    process: psutil.Popen

    def __post_init__(self) -> None:
        self.client = Client(self.url, self.key, trust_env=False)

    @property
    def database_url(self) -> str:
        return str(json.loads((self.folder / "data" / "servers.json").read_text())["HAZECAST_DATABASE_URL"])

    def command(self, *arguments: object) -> None:
        variables = os.environ | {"HAZECAST_URL": self.url, "HAZECAST_KEY": self.key}
        subprocess.run([*COMMAND, *map(str, arguments)], env=variables, check=True, capture_output=True)


def wait_until(ready: Callable[[], object]) -> None:
    deadline = time.monotonic() + 900
    while time.monotonic() < deadline:
        with suppress(ApiError):
            if ready():
                return
        time.sleep(0.2)
    raise TimeoutError


def timed(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


@contextmanager
def platform(*flags: str) -> Iterator[Bench]:
    (port,), key = free_ports(1), secrets.token_hex()
    variables = {name: value for name, value in os.environ.items() if not name.startswith("HAZECAST_")}
    with TemporaryDirectory() as folder:
        command = [*COMMAND, "up", f"--data-dir={folder}/data", f"--port={port}", *flags]
        process = psutil.Popen(
            command, env=variables | {"HAZECAST_ADMIN_KEY": key}, stdout=subprocess.DEVNULL
        )
        try:
            bench = Bench(Path(folder), f"http://127.0.0.1:{port}", key, process)
            wait_until(lambda: bench.client.call("GET", "/readyz"))
            yield bench
        finally:
            process.terminate()
            process.wait()


@contextmanager
def peak_memory() -> Iterator[list[float]]:
    """Yields samples of the gigabytes that this process's descendants use, with shared pages counted once."""
    samples, done = [0.0], Event()

    def sample() -> None:
        while not done.wait(2):
            with suppress(psutil.Error):
                samples.append(
                    sum(each.memory_full_info().pss for each in psutil.Process().children(True)) / 1e9
                )

    Thread(target=sample, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()
