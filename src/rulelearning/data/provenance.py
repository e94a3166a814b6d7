"""The record of how an experiment was read."""

from dataclasses import dataclass

HIDDEN = "(not shown)"
"""Stands for a value that may identify a person."""


@dataclass(frozen=True)
class Reading:
    """What was found, left out and assumed. It holds no folder, address, worker id or participant label."""

    format: str = ""
    files: tuple[str, ...] = ()
    columns: tuple[tuple[str, str], ...] = ()
    """Each name, such as "period", with the field that supplied it."""
    unused: tuple[str, ...] = ()
    """The other fields, without empty ones and oTree's own."""
    where: tuple[tuple[str, str], ...] = ()
    rows: int = 0
    """Rows in the files, before any was left out."""
    filtered: int = 0
    """Rows that `where` left out."""
    duplicates: int = 0
    """Rows that repeat another exactly, or that overlapping downloads repeat."""
    unused_slots: int = 0
    """Places for participants who never made a choice; they are left out."""
    unplayed_periods: int = 0
    """Periods of a played session in which nobody made a choice; they are left out."""
    bots: int = 0
    demo_sessions: int = 0
    empty_sessions: int = 0
    practice_periods: int = 0
    """Summed over sessions."""
    initial_values: int = 0
    """Cells that hold a field's initial value, in rounds that the participant never reached."""
    timeouts: int = 0
    """Choices that are taken as missing, since the time ran out."""
    moved: int = 0
    """Choices between two actions, which a game with `nearest` takes as the nearer."""
    drop_outs: int = 0
    """Subjects whose choices stop before their session's do."""
    missing: int = 0
    notes: tuple[str, ...] = ()
    """Sentences on how the files were understood, for `check`."""
    warnings: tuple[str, ...] = ()
    """Sentences on what may be wrong, which a fit repeats."""
