"""Run the kernel, with streams shared among threads where that pays."""

import ctypes
import functools
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.engine.inputs import History, Plan, Results, Tables
from rulelearning.engine.walk import WHOLE, walk

_WORK_PER_THREAD = 2000
"""Cells × (blocks + 4) that take about as long as waking a thread twice."""


class _Helpers:
    """Threads that take streams beside the caller."""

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


def memory_length(history: History, plan: Plan, tables: Tables, values: Floats, out: Results) -> int:
    """The floats that one learner's working memory takes."""
    return walk(history, plan, tables, values, out, np.empty((0, 0)), np.zeros(2, np.int64), WHOLE, False)


def walk_streams(
    history: History, plan: Plan, tables: Tables, values: Floats, out: Results, length: int, threads: int
) -> None:
    """Fill `out`. Every cell has its own place there, so the result does not depend on the threads."""
    work = len(history.side) * (len(plan.digits) + 4)
    queue = np.zeros(2, np.int64)
    threads = min(threads, len(history.starts) - 1, work // _WORK_PER_THREAD)
    share(lambda waits: walk(history, plan, tables, values, out, np.empty((1, length)), queue, WHOLE, waits), threads)


def walk_period(
    history: History, plan: Plan, tables: Tables, values: Floats, out: Results, memory: Floats, period: int
) -> None:
    """Predict one period of every stream, each going on from its row of `memory`."""
    walk(history, plan, tables, values, out, memory, np.zeros(2, np.int64), period, False)
