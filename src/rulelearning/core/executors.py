"""Work on the user's executor: a Dask client, or any `concurrent.futures.Executor`."""

import itertools
import pickle
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from rulelearning.core.errors import ModelError
from rulelearning.core.tasks import Finished, Task, unpack
from rulelearning.core.version import __version__

_MOST_AT_ONCE = 2000
_MOST_BYTES_AT_ONCE = 2**28
"""Each piece carries the task, data and all, so that any worker can take it up."""
_LOST = (
    "The executor no longer takes work. Start it anew and try again; "
    "work with a checkpoint goes on from where it stopped."
)
_NOT_INSTALLED = (
    f"A worker cannot import rulelearning. Install version {__version__} in the Python that runs each worker."
)


@dataclass(frozen=True)
class _Call:
    """A piece of work that is done by unpickling it.

    Dask unpickles a function and its arguments on the scheduler, which need not have this package, and drops
    them in silence on a worker that lacks it. As bytes, they are opened only inside the worker's own call.
    """

    packed: bytes
    item: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return _run, (self.packed, __version__, self.item)

    def pickled(self) -> bytes:
        import cloudpickle

        return bytes(cloudpickle.dumps(self))


def check_workers(client: Any) -> None:
    """Refuse a Dask cluster if one of its present workers cannot take work, however busy they are."""
    for answer in client.run(pickle.loads, _Call(Task(abs, False).pack(), 0).pickled(), on_error="return").values():
        if isinstance(answer, ImportError):
            raise ModelError(_NOT_INSTALLED) from answer
        if isinstance(answer, ModelError):
            raise answer


def on_executor(task: Task, items: Sequence[Any], executor: Any) -> Finished:
    packed, is_dask = task.pack(), hasattr(executor, "scheduler_info")
    at_once = min(_MOST_AT_ONCE, max(8, _MOST_BYTES_AT_ONCE // len(packed)))
    waiting, running, ended = iter(range(len(items))), dict[int, Any](), SimpleQueue[int]()

    def submit(place: int) -> None:
        call, options = _Call(packed, items[place]).pickled(), {"pure": False} if is_dask else {}
        try:
            running[place] = executor.submit(pickle.loads, call, **options)
            running[place].add_done_callback(lambda _: ended.put(place))
        except Exception as error:
            raise ModelError(_LOST) from error

    def next_ended() -> int:
        # A client that has closed calls nobody back.
        while not (is_dask and executor.status in ("closing", "closed")):
            with suppress(Empty):
                return ended.get(timeout=0.5)
        raise ModelError(_LOST)

    try:
        for _ in items:
            for place in itertools.islice(waiting, at_once - len(running)):
                submit(place)
            place = next_ended()
            yield place, _result(task, running.pop(place))
    finally:
        if not is_dask:
            for future in running.values():
                future.cancel()
        elif running and executor.status == "running":
            with suppress(OSError):
                executor.cancel(list(running.values()))


def _run(packed: bytes, version: str, item: Any) -> Any:
    if version != __version__:
        raise ModelError(f"A worker has rulelearning {__version__}, not {version}. Install the same on all.")
    return unpack(packed)(item)


def _result(task: Task, future: Any) -> Any:
    try:
        return future.result()
    except (BrokenExecutor, CancelledError) as error:
        raise ModelError(_LOST) from error
    except Exception as error:
        if isinstance(error, ImportError) and str(error.name).partition(".")[0] == "rulelearning":
            raise ModelError(_NOT_INSTALLED) from error
        # Dask gives a dead worker's pieces to others, and raises this for one that has killed several.
        if type(error).__name__ == "KilledWorker":
            return task.fatal()
        if getattr(future, "status", "error") != "error":  # Dask's connection failed, and not the piece.
            raise ModelError(_LOST) from error
        raise
