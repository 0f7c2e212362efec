"""The room that is left for the embedded database. Another server's disk is its operator's to watch."""

import shutil

from cachetools.func import ttl_cache

from shared.settings import settings


@ttl_cache(ttl=1)
def free_megabytes() -> float | None:
    folder = settings().database_folder
    return shutil.disk_usage(folder).free / 2**20 if folder else None


def is_nearly_full() -> bool:
    return (free := free_megabytes()) is not None and free < settings().min_free_mb
