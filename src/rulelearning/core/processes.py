"""Work on this computer's cores.

The calling process starts on the items at once, and stays one of the workers. Helper processes join in as
they become ready, so their start-up delays nothing, and short work never waits for them.
"""

import functools
import logging
import os
import signal
import threading
import time
from collections.abc import Collection, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

from rulelearning.core.errors import ModelError
from rulelearning.core.tasks import Finished, Task, unpack

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
"""The matrices here are tiny, so a linear algebra library's threads only get in the way."""

_START_SECONDS = 1.0
"""About what a helper needs to load the engine."""
_BATCH_SECONDS = 0.5
_POLL_SECONDS = 0.2
_JOIN_SECONDS = 2.0
_TRIES = 3

_log = logging.getLogger("rulelearning")
_packed = b""
"""In a helper process, the packed task with all its items."""


class _Backlog:
    """The items that nobody has taken yet, and the results that nobody has collected."""

    def __init__(self, task: Task, items: Sequence[Any], workers: int) -> None:
        self.task, self.items, self.workers = task, items, workers
        self.results: SimpleQueue[tuple[int, Any] | BaseException] = SimpleQueue()
        self.over = threading.Event()
        self._lock, self._next = threading.Lock(), 0
        self._began, self._taken_here = time.monotonic(), 0
        self.packed, self.problem = b"", ""

    @property
    def left(self) -> int:
        return len(self.items) - self._next

    @property
    def item_seconds(self) -> float:
        """The seconds that an item takes the calling process."""
        return (time.monotonic() - self._began) / max(self._taken_here, 1)

    def take_one(self) -> range:
        self._taken_here += 1
        return self._take(1)

    def take_batch(self) -> range:
        """Batches shrink towards the end, so that all workers finish together."""
        return self._take(max(1, min(int(_BATCH_SECONDS / self.item_seconds), self.left // (2 * self.workers))))

    def _take(self, count: int) -> range:
        with self._lock:
            places = range(self._next, min(self._next + count, len(self.items)))
            self._next = places.stop
        return places

    def pack(self) -> None:
        """Before the work begins, since that fills caches in the very objects that are being packed."""
        function, items = self.task.function, self.items
        try:
            self.packed = replace(self.task, function=lambda place: function(items[place])).pack()
        except ModelError as error:
            self.problem = str(error)


class _Helper(threading.Thread):
    """Feeds one process. Each has a pool to itself, so that its death disturbs no other."""

    def __init__(self, backlog: _Backlog, rank: int) -> None:
        super().__init__(daemon=True)
        self._backlog, self._rank = backlog, rank
        self._pool: Any = None
        self._lock = threading.Lock()

    def run(self) -> None:
        backlog = self._backlog
        if not (self._await_need() and self._warm_up()):
            return
        try:
            while places := backlog.take_batch():
                for result in zip(places, self._compute(places), strict=True):
                    backlog.results.put(result)
        except BaseException as error:
            backlog.results.put(error)

    def dismiss(self) -> None:
        with self._lock:
            pool, self._pool = self._pool, None
            if pool is not None:
                pool.shutdown(kill_workers=True)

    def _await_need(self) -> bool:
        backlog = self._backlog
        while not backlog.over.wait(_POLL_SECONDS):
            if backlog.left >= self._rank and backlog.left * backlog.item_seconds > self._rank * _START_SECONDS:
                return True
        return False

    def _warm_up(self) -> bool:
        """Load the task before taking any item, which the others would then have to wait for."""
        if self._backlog.problem:
            if self._rank == 1:
                _log.warning("%s Going on with one core.", self._backlog.problem)
            return False
        try:
            return self._send([], _TRIES) is not None
        except Exception as error:
            if not self._backlog.over.is_set():
                _log.warning("Going on without one worker process: %s", error)
            return False

    def _compute(self, places: range) -> list[Any]:
        if (results := self._send(places, 1)) is not None:
            return results
        # One by one, so that an item that kills its process takes no other with it.
        alone = (self._send([place], _TRIES - 1) for place in places)
        return [self._backlog.task.fatal() if results is None else results[0] for results in alone]

    def _send(self, places: Sequence[int], tries: int) -> list[Any] | None:
        """The results, or None if the process died at every try."""
        import loky

        for _ in range(tries):
            with suppress(BrokenExecutor):
                with self._lock:
                    if self._backlog.over.is_set():
                        raise RuntimeError("the work is over")
                    self._pool = self._pool or loky.ProcessPoolExecutor(
                        1, initializer=_serve, initargs=(os.getpid(), self._backlog.packed), env=ONE_THREAD
                    )
                    future = self._pool.submit(_run, places)
                return list(future.result())
            self.dismiss()
        return None


def _serve(parent: int, packed: bytes) -> None:
    """Leave Ctrl-C and standard output to the parent, and do not outlive it."""
    global _packed
    _packed = packed

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    if os.name == "posix":  # Elsewhere an orphan keeps its parent's id.
        threading.Thread(target=watch, daemon=True).start()


@functools.cache
def _task() -> Task:
    return unpack(_packed)


def _run(places: Sequence[int]) -> list[Any]:
    return list(map(_task(), places))


def _await_threads(earlier: Collection[threading.Thread], helpers: Collection[_Helper]) -> None:
    """A pool's feeder thread outlives its shutdown, and is the one that frees its semaphores.

    If the program ends in the middle of that, loky warns the user of a leak.
    """
    for thread in threading.enumerate():
        if thread.is_alive() and (thread in helpers or (thread.name == "QueueFeederThread" and thread not in earlier)):
            thread.join(_JOIN_SECONDS)


def on_cores(task: Task, items: Sequence[Any], cores: int) -> Finished:
    backlog, earlier = _Backlog(task, items, cores), threading.enumerate()
    helpers = [_Helper(backlog, rank) for rank in range(1, min(cores, len(items)))]
    if helpers:
        backlog.pack()
    try:
        for helper in helpers:
            helper.start()
        for _ in items:
            if backlog.results.empty() and (places := backlog.take_one()):
                yield places[0], task(items[places[0]])
            elif isinstance(result := backlog.results.get(), BaseException):
                raise result
            else:
                yield result
    finally:
        backlog.over.set()
        for helper in helpers:
            helper.dismiss()
        _await_threads(earlier, helpers)
