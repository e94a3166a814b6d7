"""The options that say where long work runs, which every long call shares."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from threadpoolctl import threadpool_limits

from rulelearning.core.parallel import Progress, Workers
from rulelearning.report.progress import progress_bar

Shown = bool | Progress
"""True for a bar on standard error, or a function of the work's name, the pieces done, and their number."""


@contextmanager
def running(jobs: int | None, executor: Any, progress: Shown) -> Iterator[Workers]:
    shown = progress_bar() if progress is True else nullcontext(progress or None)
    # The search's matrices are tiny, and idle BLAS threads spin on the cores that the engine wants.
    with shown as report, threadpool_limits(1, user_api="blas"):
        yield Workers(jobs, executor, report)
