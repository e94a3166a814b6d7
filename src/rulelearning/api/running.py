"""The options that say where long work runs, which every long call shares."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from rulelearning.core.errors import DataError, ModelError, suggestion
from rulelearning.core.parallel import Progress, Workers
from rulelearning.data.experiment import Experiment
from rulelearning.report.progress import progress_bar

Shown = bool | Progress
"""True for a bar on standard error, or a function of the work's name, the pieces done, and their number."""


@contextmanager
def running(jobs: int | None, executor: Any, progress: Shown) -> Iterator[Workers]:
    shown = progress_bar() if progress is True else nullcontext(progress or None)
    # The search's matrices are tiny, and idle BLAS threads spin on the cores that the engine wants.
    with shown as report, threadpool_limits(1, user_api="blas"):
        yield Workers(jobs, executor, report)


def checked(data: Experiment) -> Experiment:
    if not isinstance(data, Experiment):
        raise DataError(f"The data are a {type(data).__name__}. Read them first, with rulelearning.read(…, games=…).")
    return data


def expect(given: object, kinds: type | tuple[type, ...], wanted: str) -> None:
    if not isinstance(given, kinds):
        raise ModelError(f"A {type(given).__name__} was given. Give {wanted}.")


def within(data: Experiment, session: str | None) -> Experiment:
    """One session by its label, or all of them."""
    if session is None:
        return data
    if str(session) not in data.sessions:
        raise DataError(f'There is no session "{session}". {suggestion(str(session), data.sessions)}')
    return data.take(np.flatnonzero(data.sessions == str(session)))
