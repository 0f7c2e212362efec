"""Child processes: started in order, restarted if they die, and stopped in reverse."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from hazecast import terminal
from shared.errors import ConflictError, UnavailableError

START_SECONDS = 180
RESTART_SECONDS = 2
MAX_LOG_BYTES = 20 * 2**20
_LOCK = "up.lock"
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass
class Program:
    name: str
    command: Sequence[str | Path]
    stop_signal: signal.Signals = signal.SIGTERM
    stop_seconds: float = 8
    options: dict[str, Any] = field(default_factory=dict)  # for Popen


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Supervisor:
    def __init__(self, folder: Path):
        self._logs, self._record = folder / "logs", folder / "processes.json"
        self._logs.mkdir(mode=0o700, exist_ok=True)
        # Programs that were started together are stopped together.
        self._groups: list[list[Program]] = []
        self._running: dict[str, psutil.Popen] = {}
        self._stop_leftovers()

    def start(self, *programs: Program) -> None:
        self._groups.append([])
        for program in programs:
            self._spawn(program)
            self._groups[-1].append(program)

    def wait_until(self, ready: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            for name, process in self._running.items():
                if process.poll() is not None:
                    log = self._logs / f"{name}.log"
                    tail = "\n".join(log.read_text(errors="replace").splitlines()[-15:])
                    raise UnavailableError(f"{name} stopped while starting. The end of {log}:\n{tail}")
            if time.monotonic() > deadline:
                raise UnavailableError(f"{what} was not ready in {START_SECONDS} seconds; see {self._logs}")
            time.sleep(0.1)

    def keep_alive(self) -> None:
        """Never returns."""
        while True:
            time.sleep(RESTART_SECONDS)
            for program in (program for group in self._groups for program in group):
                # A full disk must not end the supervisor.
                with suppress(OSError):
                    self._tend(program)

    def _tend(self, program: Program) -> None:
        log = self._logs / f"{program.name}.log"
        if (process := self._running[program.name]).poll() is not None:
            _kill_group(process.pid)
            self._spawn(program)
            terminal.err.print(f"{program.name} stopped and was restarted; see {log}")
        if log.stat().st_size > MAX_LOG_BYTES:
            shutil.copy(log, log.with_suffix(".old"))
            os.truncate(log, 0)

    def stop(self) -> None:
        for group in reversed(self._groups):
            _stop(
                [(self._running[program.name], program.stop_signal) for program in group],
                max((p.stop_seconds for p in group), default=0),
            )
        self._record.unlink(missing_ok=True)

    def _spawn(self, program: Program) -> None:
        with (self._logs / f"{program.name}.log").open("ab") as log:
            # A session of its own keeps Ctrl-C from reaching the database before the services.
            self._running[program.name] = psutil.Popen(
                program.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **program.options,
            )
        signals = {each.name: each.stop_signal for group in self._groups for each in group} | {
            program.name: program.stop_signal
        }
        record = {
            name: {"pid": process.pid, "created": process.create_time(), "signal": signals[name]}
            for name, process in self._running.items()
        }
        draft = self._record.with_suffix(".new")
        draft.write_text(json.dumps(record))
        draft.replace(self._record)

    def _stop_leftovers(self) -> None:
        """End what an earlier run on this data directory left behind when it was killed."""
        leftovers = []
        for entry in json.loads(self._record.read_text()).values() if self._record.exists() else ():
            with suppress(psutil.NoSuchProcess):
                if (process := psutil.Process(entry["pid"])).create_time() == entry["created"]:
                    leftovers.append((process, signal.Signals(entry["signal"])))
        _stop(leftovers, 30)


@contextmanager
def supervising(folder: Path) -> Iterator[Supervisor]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        held = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise ConflictError(
            f"hazecast is already running on {folder}; stop it, or pass another --data-dir"
        ) from None
    with held:
        for number in _STOP_SIGNALS:
            # Under nohup a hang-up stays ignored.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, signal.default_int_handler)
        supervisor = Supervisor(folder)
        try:
            yield supervisor
        finally:
            for number in _STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)
            supervisor.stop()


def is_supervised(folder: Path) -> bool:
    try:
        with FileLock(folder / _LOCK, blocking=False) if folder.is_dir() else nullcontext():
            return False
    except Timeout:
        return True


def _stop(processes: Sequence[tuple[psutil.Process, signal.Signals]], seconds: float) -> None:
    for process, stop_signal in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(stop_signal)
    psutil.wait_procs([process for process, _ in processes], seconds)
    for process, _ in processes:
        _kill_group(process.pid)


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
