"""Share a kernel's queue of tasks among threads."""

import ctypes
import functools
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress


class _Helpers:
    """Threads that take tasks beside the caller."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(os.cpu_count(), "rulelearning", self._enrol)
        self._threads: list[int] = []
        self._avoided = -1
        self._current_core = ctypes.CDLL(None).sched_getcpu if sys.platform == "linux" else None

    def _enrol(self) -> None:
        self._threads.append(threading.get_native_id())
        self._avoided = -1

    def avoid_this_core(self) -> None:
        """In a virtual machine, Linux often wakes a thread on its waker's core, where it cannot help."""
        if self._current_core is not None and (core := self._current_core()) != self._avoided:
            self._avoided = core
            for thread in self._threads:
                with suppress(OSError):
                    os.sched_setaffinity(thread, os.sched_getaffinity(0) - {core})


@functools.cache
def _helpers(process: int) -> _Helpers:
    """One set per process, since threads do not survive a fork."""
    return _Helpers()


def share(work: Callable[[bool], object], threads: int) -> None:
    """Start `work(False)` on other threads, and run `work(True)` here.

    Nobody waits for those threads: the kernel that is told True waits for its queue's tasks, which is quicker.
    """
    for _ in range(threads - 1):
        helpers = _helpers(os.getpid())
        helpers.avoid_this_core()
        helpers.pool.submit(work, False)
    work(True)
