"""Numba's cache of compiled functions, where there is a place for it."""

from contextlib import suppress
from typing import Any

from numba.core import caching


def keep_on_disk(compiled: Any) -> bool:
    """As `cache=True`, except that the work goes on without a writable folder. Says whether there is one."""
    try:
        compiled._cache = _Cache(compiled.py_func)
    except RuntimeError:
        return False
    return True


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """A full disk does not end the work either."""

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)
