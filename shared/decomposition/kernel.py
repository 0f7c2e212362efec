"""How kernels are compiled and spread over cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.uint8]

# Follows the CPU affinity and NUMBA_NUM_THREADS.
CORES: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}

# An unsigned index spares the test for a negative one.
unsigned = np.uint64


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile, keeping the order of arithmetic: sifting compares neighbouring values exactly."""
    return cast(Function, numba.njit(**_OPTIONS, fastmath={"contract"})(function))


def summing_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile, letting sums be reordered so that they use vector instructions."""
    return cast(Function, numba.njit(**_OPTIONS, fastmath={"contract", "reassoc", "nsz"})(function))


def in_parallel[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """Results in order. Plain threads: numba's own pool survives neither a fork nor concurrent callers."""
    if threads == 1 or len(items) == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, items)
