"""Run a command, and turn its end into text and an exit status."""

import gc
import importlib
import io
import json
import logging
import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout

from rulelearning.cli.output import Output, say
from rulelearning.cli.parser import parser
from rulelearning.core.errors import DataError, ModelError
from rulelearning.core.processes import ONE_THREAD
from rulelearning.core.records import plain

BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    # NumPy reads these when it loads, which no import above makes it do.
    for name, value in ONE_THREAD.items():
        os.environ.setdefault(name, value)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    return status


def program() -> int:
    """`main` as a process of its own. Looking for garbage among what Numba and pandas load only slows it."""
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    return status


def _run(argv: list[str]) -> int:
    try:
        args = parser().parse_args(argv, Namespace(argv=argv))
    except SystemExit as stop:
        return int(stop.code or 0)
    try:
        # Whatever users' rules print stays out of the result.
        with _notices(), redirect_stdout(sys.stderr):
            output: Output = importlib.import_module(f"rulelearning.cli.commands.{args.command}").run(args)
    except (DataError, ModelError) as error:
        say(f"rulelearning: {error}")
        return BAD_INPUT
    except KeyboardInterrupt:
        resumes = getattr(args, "resumes", False)
        say(f"\nInterrupted. Run the same command to {'go on from here' if resumes else 'start again'}.")
        return INTERRUPTED
    print(json.dumps(plain(output.record), indent=2, allow_nan=False) if args.json else output.text)
    return 0


class _Notice(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def _notices() -> Iterator[None]:
    """Show what the library logs, such as that it is compiling or resuming."""
    logger, handler = logging.getLogger("rulelearning"), _Notice()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
