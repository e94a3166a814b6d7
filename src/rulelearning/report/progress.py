"""Progress bars on standard error, with the time left."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rulelearning.core.parallel import Progress

_QUIET_SECONDS = 1.0
_SECONDS_A_LINE = 10.0


class _Bar:
    """Shows nothing for short work, and occasional lines where standard error is no terminal."""

    def __init__(self) -> None:
        import rich.console
        import rich.progress as bars

        self._console = rich.console.Console(stderr=True)
        columns = (
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
        )
        self.bars = bars.Progress(*columns, bars.TimeRemainingColumn(), "left", console=self._console, transient=True)
        self._name, self._task = "", self.bars.add_task("")
        self._due = time.monotonic() + _QUIET_SECONDS

    def __call__(self, name: str, done: int, total: int) -> None:
        if name != self._name or done < self.bars.tasks[0].completed:
            self._name = name
            self.bars.reset(self._task, description=name, total=total, completed=done)
        self.bars.update(self._task, completed=done)
        if time.monotonic() < self._due:
            return
        if self._console.is_terminal or self._console.is_jupyter:
            self.bars.start()
        elif done < total and (left := self.bars.tasks[0].time_remaining) is not None:
            print(
                f"{name}: {done} of {total}, {left // 60:.0f}:{left % 60:02.0f} left",
                file=sys.stderr,
                flush=True,
            )
            self._due = time.monotonic() + _SECONDS_A_LINE


@contextmanager
def progress_bar() -> Iterator[Progress]:
    bar = _Bar()
    try:
        yield bar
    finally:
        if bar.bars.live.is_started:
            bar.bars.stop()
