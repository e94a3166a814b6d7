"""The one parallel map: on local processes by default, or on any executor, such as a Dask client."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from rulelearning.core.errors import ModelError

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]
"""Called with a name for the work, the number of pieces done, and the number in all."""

_WORTH_PROCESSES = 2.5
"""Seconds of work below which starting processes costs more than it saves."""
_SECONDS_A_TASK = 0.25
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Failure:
    """Stands for the result of a piece of work that raised an error."""

    reason: str


@dataclass(frozen=True)
class _Task(Generic[Item, Result]):
    function: Callable[[Item], Result]
    tolerant: bool

    def __call__(self, items: Sequence[Item]) -> list[Result | Failure]:
        return [self._attempt(item) for item in items]

    def _attempt(self, item: Item) -> Result | Failure:
        try:
            return self.function(item)
        except Exception as error:
            if not self.tolerant:
                raise
            return Failure(f"{type(error).__name__}: {error}")


@dataclass(frozen=True)
class Workers:
    """Where work runs. Results never depend on it."""

    jobs: int | None = None
    """The number of local cores to use; all by default."""
    executor: Any = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, int) and self.jobs >= 1):
            raise ModelError(f"jobs is {self.jobs!r}. Give a number of cores, 1 or more.")
        if self.executor is not None and not hasattr(self.executor, "submit"):
            raise ModelError(
                f"The executor is {self.executor!r}. Give a Dask client or a concurrent.futures Executor."
            )

    @property
    def count(self) -> int:
        return self.jobs or cores()

    def report(self, name: str, done: int, total: int) -> None:
        if self.progress is not None:
            self.progress(name, done, total)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item], name: str) -> list[Result]:
        """The results in order. An error ends the work."""
        items = list(items)
        results = dict(self.each(function, items, name, tolerant=False))
        return [results[i] for i in range(len(items))]  # type: ignore[misc]

    def each(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        name: str,
        *,
        tolerant: bool = True,
        done: int = 0,
    ) -> Iterator[tuple[int, Result | Failure]]:
        """Each item's place and result, as they come. `done` counts earlier work into the progress."""
        total = done + len(items)
        self.report(name, done, total)
        for count, result in enumerate(self._run(_Task(function, tolerant), items), done + 1):
            yield result
            self.report(name, count, total)

    def _run(
        self, task: _Task[Item, Result], items: Sequence[Item]
    ) -> Iterator[tuple[int, Result | Failure]]:
        # The first items run here. That times the work, and compiles the engine once for all local workers.
        start, seconds = 0, 0.0
        while self.executor is None and start < len(items):
            left = len(items) - start
            if (
                self.count > 1
                and left > 1
                and seconds * left > _WORTH_PROCESSES
                and (start > 1 or seconds > 1)
            ):
                break
            began = time.perf_counter()
            result = task(items[start : start + 1])[0]
            seconds = time.perf_counter() - began
            yield start, result
            start += 1
        if start < len(items):
            size = max(1, int(_SECONDS_A_TASK / seconds)) if seconds else 1
            yield from self._spread(task, items, range(start, len(items), size))

    def _spread(
        self, task: _Task[Item, Result], items: Sequence[Item], starts: range
    ) -> Iterator[tuple[int, Result | Failure]]:
        import cloudpickle
        import loky

        executor = self.executor or loky.get_reusable_executor(self.count, timeout=5, env=_ONE_THREAD)
        if hasattr(executor, "get_executor"):
            executor = executor.get_executor(pure=False)
        # Packed once, and by value, so that rules defined in a script or a notebook reach any executor.
        packed = cloudpickle.dumps(task)
        waiting, running = iter(starts), dict[Future[Any], int]()
        at_once = 2 * self.count if self.executor is None else 2000
        try:
            while True:
                for start in itertools.islice(waiting, at_once - len(running)):
                    running[executor.submit(_unpack_and_run, packed, items[start : start + starts.step])] = (
                        start
                    )
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield from enumerate(future.result(), running.pop(future))
        finally:
            if running and self.executor is None:
                executor.shutdown(wait=False, kill_workers=True)
            for future in running if self.executor is not None else ():
                future.cancel()


def _unpack_and_run(packed: bytes, items: Sequence[Any]) -> Any:
    import cloudpickle

    return cloudpickle.loads(packed)(items)
