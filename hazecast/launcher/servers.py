"""The embedded PostgreSQL and Redis. Both listen on loopback only, and both ask for a password."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import psycopg
import redis

from hazecast.launcher.programs import is_root, program_folder
from hazecast.launcher.supervisor import Program, Supervisor, free_ports
from shared.errors import UnavailableError

NOBODY = 65534


def write_private(path: Path, text: str) -> None:
    path.touch(mode=0o600)
    path.write_text(text)


def start_postgres(supervisor: Supervisor, folder: Path) -> str:
    """Returns its URL."""
    programs, cluster, password_file = (
        program_folder("postgresql"),
        folder / "postgres",
        folder / "postgres-password",
    )
    if not cluster.exists():
        write_private(password_file, secrets.token_urlsafe(24))
        _create_cluster(programs, cluster, password_file.read_text())
    (port,) = free_ports(1)
    path, options = _as_postgres_user(cluster)
    parameters = {
        "port": port,
        "listen_addresses": "127.0.0.1",
        "unix_socket_directories": "",
        "max_connections": 200,
        "shared_buffers": "256MB",
        "work_mem": "16MB",
        "random_page_cost": 1.1,
        # A failed statement's details may quote secrets.
        "log_error_verbosity": "terse",
    }
    command = [
        str(programs / "postgres"),
        "-D",
        path,
        *(f"--{name}={value}" for name, value in parameters.items()),
    ]
    supervisor.start(Program("postgres", command, signal.SIGINT, stop_seconds=60, options=options))
    url = f"postgresql://hazecast:{password_file.read_text()}@127.0.0.1:{port}/postgres"
    supervisor.wait_until(lambda: _postgres_answers(url), "PostgreSQL")
    return url


def _as_postgres_user(cluster: Path) -> tuple[str, dict[str, Any]]:
    """The cluster's path as PostgreSQL should name it, and the options to start a process there."""
    options: dict[str, Any] = {"cwd": cluster, "env": {"LC_ALL": "C", "PATH": os.defpath}}
    if not is_root():
        return str(cluster), options
    # PostgreSQL refuses root. Through its working directory, another user reaches a cluster whose
    # parent folders are closed to it, such as root's home.
    return "/proc/self/cwd", options | {"user": NOBODY, "group": NOBODY, "extra_groups": []}


def _create_cluster(programs: Path, cluster: Path, password: str) -> None:
    """Made under another name, so that an interrupted attempt is never taken for a database."""
    draft = cluster.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    path, options = _as_postgres_user(draft)
    with tempfile.TemporaryFile("w+") as secret:
        secret.write(password)
        secret.seek(0)
        if is_root():
            os.chown(draft, NOBODY, NOBODY)
            os.fchown(secret.fileno(), NOBODY, NOBODY)
        command = [
            str(programs / "initdb"),
            "-D",
            path,
            "--username=hazecast",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
        ]
        command.append(f"--pwfile=/dev/fd/{secret.fileno()}")
        result = subprocess.run(
            command, capture_output=True, text=True, pass_fds=[secret.fileno()], check=False, **options
        )
    if result.returncode:
        raise UnavailableError(f"cannot create the database in {cluster}: {result.stderr}")
    draft.rename(cluster)


def _postgres_answers(url: str) -> bool:
    try:
        psycopg.connect(url, connect_timeout=2).close()
    except psycopg.OperationalError:
        return False
    return True


def start_redis(supervisor: Supervisor, folder: Path) -> str:
    """Returns its URL. It saves nothing, as it holds nothing that PostgreSQL does not."""
    (port,), password, config = free_ports(1), secrets.token_hex(24), folder / "redis.conf"
    write_private(config, f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\nlocale-collate C\n')
    supervisor.start(
        Program("redis", [program_folder("redis-server") / "redis-server", config], options={"cwd": folder})
    )
    url = f"redis://:{password}@127.0.0.1:{port}/0"
    supervisor.wait_until(lambda: _redis_fault(url) is None, "Redis")
    return url


def require_redis(url: str) -> None:
    if fault := _redis_fault(url):
        raise UnavailableError(f"cannot reach Redis at HAZECAST_REDIS_URL: {fault}")


def _redis_fault(url: str) -> str | None:
    try:
        with redis.Redis.from_url(url, socket_connect_timeout=2) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        return str(error)
    return None
