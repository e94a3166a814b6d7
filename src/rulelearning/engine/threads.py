"""Run the kernel, with streams shared among threads where that pays."""

import functools
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.engine.inputs import History, Plan, Results, Tables
from rulelearning.engine.walk import WHOLE, walk

_WORK_PER_THREAD = 2000
"""Cells × (blocks + 4) that take about as long as waking a thread twice."""


@functools.cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """One pool per process, since threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="rulelearning")


def memory_length(history: History, plan: Plan, tables: Tables, values: Floats, out: Results) -> int:
    """The floats that one learner's working memory takes."""
    return walk(history, plan, tables, values, out, np.empty((0, 0)), np.zeros(2, np.int64), WHOLE, False)


def walk_streams(
    history: History, plan: Plan, tables: Tables, values: Floats, out: Results, length: int, threads: int
) -> None:
    """Fill `out`. Every cell has its own place there, so the result does not depend on the threads."""
    work = len(history.side) * (len(plan.digits) + 4)
    queue = np.zeros(2, np.int64)
    for _ in range(min(threads, len(history.starts) - 1, work // _WORK_PER_THREAD) - 1):
        # Nobody waits for this future: the kernel waits for the streams, which is quicker.
        _helpers(os.getpid()).submit(
            walk, history, plan, tables, values, out, np.empty((1, length)), queue, WHOLE, False
        )
    walk(history, plan, tables, values, out, np.empty((1, length)), queue, WHOLE, True)


def walk_period(
    history: History, plan: Plan, tables: Tables, values: Floats, out: Results, memory: Floats, period: int
) -> None:
    """Predict one period of every stream, each going on from its row of `memory`."""
    walk(history, plan, tables, values, out, memory, np.zeros(2, np.int64), period, False)
