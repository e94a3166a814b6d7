"""Labels in scripts that Matplotlib's own font lacks."""

import io
import warnings

import matplotlib
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.figure import Figure

import rulelearning as rl
from rulelearning.report.figures import fonts

ACTIONS = ["合作", "裏切り", "C"]


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The system's only fonts: a damaged one, and one that Matplotlib has not seen, with a triangle for each sign."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 800))
    pen.lineTo((800, 0))
    pen.closePath()
    glyph, names, builder = pen.glyph(), [".notdef", "sign"], FontBuilder(1000)
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap(dict.fromkeys(map(ord, "".join(ACTIONS[:2])), "sign"))
    builder.setupGlyf(dict.fromkeys(names, glyph))
    builder.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Triangles", "styleName": "Regular", "psName": "Triangles"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(tmp_path / "triangles.ttf")
    (tmp_path / "damaged.ttf").write_text("no font")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: list(map(str, tmp_path.glob("*.ttf"))))
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    for name in "_system_fonts", "_families":
        monkeypatch.setattr(fonts, name, getattr(fonts, name).__wrapped__)


def test_they_are_drawn_in_a_font_of_the_system(installed, simulated):
    data, before = simulated(rl.Game([[2, 0, 1], [0, 2, 1], [1, 1, 2]], ACTIONS)), matplotlib.rcParams["font.family"][:]
    shares, simplex, own = rl.plot.shares(data), rl.plot.simplex(data), Figure()
    shares.suptitle("合作")
    rl.plot.simplex(data, ax=own.add_subplot(projection="ternary"))
    for figure in shares, simplex, own:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Glyph")
            figure.savefig(io.BytesIO(), format="png")
            figure.savefig(pdf := io.BytesIO(), format="pdf")
        assert b"Triangles" in pdf.getvalue()
    assert matplotlib.rcParams["font.family"] == before
