"""Fonts for labels that Matplotlib's own cannot draw, such as Chinese and Japanese."""

from __future__ import annotations

import functools
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.text import Text


def _lacking(path: str, characters: frozenset[str]) -> frozenset[str]:
    with suppress(OSError, RuntimeError):  # A font may be damaged, or gone since Matplotlib listed it.
        font = font_manager.get_font(path)
        return frozenset(own for own in characters if not font.get_char_index(ord(own)))
    return characters


@functools.cache
def _system_fonts() -> list[font_manager.FontEntry]:
    """Upright ones, with plain sans-serif first. Matplotlib's list lacks any that are newer than its cache."""
    manager, paths = font_manager.fontManager, set(font_manager.findSystemFonts())
    for path in paths - {entry.fname for entry in manager.ttflist}:
        with suppress(OSError, RuntimeError, NotImplementedError):
            manager.addfont(path)
    # A last-resort font has a box for every character.
    fonts = [
        own for own in manager.ttflist if own.fname in paths and "lastresort" not in own.name.lower().replace(" ", "")
    ]
    return sorted(fonts, key=lambda own: (own.style != "normal", own.weight != 400, "Sans" not in own.name, own.name))


@functools.lru_cache(maxsize=64)
def _families(characters: frozenset[str]) -> tuple[str, ...]:
    """The font that has most of them, then fonts for the rest."""
    left, name = min(
        ((_lacking(own.fname, characters), own.name) for own in _system_fonts()),
        key=lambda found: len(found[0]),
        default=(characters, ""),
    )
    return () if left == characters else (name, *(_families(left) if left else ()))


def add_fallbacks(artist: Artist) -> None:
    """Give each of its labels the fonts that it needs after its own. No global setting changes."""
    lacking = {
        text: _lacking(font_manager.findfont(text.get_fontproperties()), frozenset(text.get_text()) - {"\n"})
        for text in artist.findobj(Text)
        if not text.get_text().isascii()
    }
    if needed := frozenset().union(*lacking.values()):
        for text in filter(lacking.get, lacking):
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *_families(needed)])))
