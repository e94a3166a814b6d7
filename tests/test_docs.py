"""The Python blocks of the README and of the docs run as they are printed, in order, page by page."""

import re
import sys
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n)?```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(text):
    """The code to run, each block padded so that a traceback gives the page's line numbers."""
    return ["\n" * text.count("\n", 0, found.start(2)) + found[2] for found in BLOCK.finditer(text) if not found[1]]


def test_only_a_marked_block_is_skipped():
    page = "```python\na\n```\n<!-- not run -->\n```python\nb\n```\n<!-- not run -->\n\n```python\nc\n```\n"
    assert [code.strip() for code in blocks(page)] == ["a", "c"]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_page(page, tmp_path, monkeypatch):
    # As in a user's script, rules that a page defines belong to __main__, and so travel to workers by value.
    script = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", script)
    monkeypatch.chdir(tmp_path)
    for code in blocks(page.read_text("utf-8")):
        exec(compile(code, str(page), "exec"), vars(script))
