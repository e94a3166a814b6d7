"""A real scheduler and worker, on loopback, in Pythons that lack the package or have another version."""

import subprocess
import sys
from contextlib import contextmanager

import pytest
from distributed import Client

import rulelearning as rl
from rulelearning.cli.main import main
from rulelearning.core.parallel import Failure, Workers
from rulelearning.estimation.optimize.multistart import Search

ABSENT = "sys.modules['rulelearning'] = None"
OTHER_VERSION = "import rulelearning.core.version as v; v.__version__ = '0.0.1'"
NODE = """
import asyncio, sys, distributed
{setup}
async def serve():
    async with distributed.{kind}(*sys.argv[1:], host="127.0.0.1", dashboard_address="127.0.0.1:0") as node:
        print(node.address, flush=True)
        await asyncio.to_thread(sys.stdin.read)
asyncio.run(serve())
"""


@contextmanager
def node(kind, setup, *arguments):
    command = [sys.executable, "-c", NODE.format(kind=kind, setup=setup), *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()


@pytest.fixture(scope="module")
def scheduler():
    with node("Scheduler", ABSENT) as address:
        yield address


@contextmanager
def cluster(scheduler, setup):
    with node("Worker", setup, scheduler), Client(scheduler, set_as_default=False) as client:
        yield client


def test_the_scheduler_needs_only_dask(scheduler):
    def refuse(item):
        raise rl.DataError(item.reason)

    with cluster(scheduler, "") as client:
        workers, items = Workers(executor=client), [Failure("An item of the package's own.")]
        assert workers.map(lambda item: item, items, "Work") == items
        with pytest.raises(rl.DataError, match="package's own"):
            workers.map(refuse, items, "Work")


@pytest.mark.parametrize(("setup", "words"), [(ABSENT, "cannot import rulelearning"), (OTHER_VERSION, "0.0.1")])
def test_an_unfit_worker_is_reported_before_any_search(scheduler, setup, words, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Search, "run", lambda *_: pytest.fail("The work began."))
    choices, _ = rl.papers.write_example(tmp_path)
    with cluster(scheduler, setup) as client:
        assert main(["fit", str(choices), "--bootstrap", "5", "--scheduler", scheduler]) == 2
        assert words in capsys.readouterr().err
        with pytest.raises(rl.ModelError, match=words):
            dict(Workers(executor=client).each(abs, range(3), "Work"))
