"""PostgreSQL, Redis and Caddy from conda-forge, installed once for each user."""

import asyncio
import os
import shutil
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from hazecast import terminal
from shared.errors import UnavailableError

# A data directory belongs to one major version of PostgreSQL.
MAJOR_VERSIONS = {"postgresql": 17, "redis-server": 8, "caddy": 2}


def is_root() -> bool:
    return os.geteuid() == 0


def program_folder(package: str) -> Path:
    """The folder of the package's executables."""
    # As root, PostgreSQL runs as another user, who cannot enter root's home.
    cache = Path("/var/cache/hazecast") if is_root() else user_cache_path("hazecast")
    prefix = cache / f"{package}-{MAJOR_VERSIONS[package]}"
    marker = prefix / ".installed"
    umask = os.umask(0o022)
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "install.lock"):
            if not marker.exists():
                terminal.err.print(
                    f"Installing {package} {MAJOR_VERSIONS[package]} from conda-forge into {prefix}"
                )
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_install(package, prefix, cache / "packages"))
                marker.touch()
    finally:
        os.umask(umask)
    return prefix / "bin"


async def _install(package: str, prefix: Path, downloads: Path) -> None:
    import rattler

    try:
        records = await rattler.solve(
            ["conda-forge"],
            [f"{package} {MAJOR_VERSIONS[package]}.*"],
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, prefix, cache_dir=downloads, execute_link_scripts=False, show_progress=False
        )
    except Exception as error:  # rattler's errors share no base class
        raise UnavailableError(
            f"cannot install {package} from conda-forge: {error}\n"
            "To use servers of your own, set HAZECAST_DATABASE_URL and HAZECAST_REDIS_URL."
        ) from error
