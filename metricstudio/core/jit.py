"""The numba wrapper."""

from collections.abc import Callable
from typing import Any

import numba

# Reordering sums lets loops vectorise. The flags that assume no NaN or infinity stay off.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a serial function that releases the GIL; `parallel.map_blocks` spreads it over the cores.

    numba's own `parallel=True` is not used: its fallback threading layer aborts when two threads enter it.
    Each dtype and memory layout compiles anew, so callers normalise their arrays first.
    """
    settings: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **settings)(function)
    except RuntimeError:  # no writable folder for the cache
        return numba.njit(**settings)(function)
