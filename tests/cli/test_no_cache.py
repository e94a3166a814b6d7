"""A container may offer no folder for compiled code."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.caching import IndexDataCacheFile

import rulelearning as rl
from rulelearning.engine.compiling import kernel


def test_a_fit_compiles_and_goes_on_without_any_cache_folder(folder):
    # A file in a folder's place stops root too, whom permissions do not.
    package = shutil.copytree(
        Path(rl.__file__).parent, folder / "site/rulelearning", ignore=shutil.ignore_patterns("__pycache__")
    )
    for source in package.rglob("*.py"):
        source.with_name("__pycache__").touch()
    (blocked := folder / "blocked").touch()
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    ended = subprocess.run(
        [sys.executable, "-m", "rulelearning", "fit", "demo/choices.csv", "-m", "cournot", "--json"],
        env=os.environ | places | {"PYTHONPATH": str(package.parent), "NUMBA_OPT": "0"},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
    assert "in every run, until NUMBA_CACHE_DIR" in ended.stderr
    assert json.loads(ended.stdout)["loglik"] == pytest.approx(-177.67162)


def test_a_full_disk_stops_no_kernel(monkeypatch):
    tries = []

    def save(*_):
        tries.append(1)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "save", save)
    assert kernel(lambda x: x + 1)(2) == 3
    assert tries
