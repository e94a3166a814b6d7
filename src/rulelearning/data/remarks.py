"""What anyone who fits these data must know of them: gaps, feedback, and games that rescaling makes alike."""

from __future__ import annotations

from typing import Any

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.core.words import counted, listing
from rulelearning.data.experiment import MISSING, Experiment
from rulelearning.games.game import Game

_SEEN = {
    "session": "their whole session's choices",
    "group": "their group's choices",
    "partner": "their partner's choice",
}


def brief(data: Experiment, *, rescale: bool = True) -> str:
    """What a fit's reader must know of the data: a line on gaps and feedback, then any warnings."""
    dropped = left_out(data, zeros=False)
    facts = [f"Left out: {', '.join(dropped)}."] if dropped else []
    if gaps := gaps_in(data, zeros=False):
        facts.append(f"{', '.join(gaps)}.")
    warnings = [*data.reading.warnings, *(rescaling_notes(data) if rescale else [])]
    return "\n".join([" ".join([*facts, seen(data)]), *warnings])


def seen(data: Experiment) -> str:
    """Whose choices subjects are taken to have seen or, if that is open, how to say."""
    if data.feedback is not None:
        return f"Subjects are taken to have seen {_SEEN[data.feedback]}."
    options = ["session"] + ["group"] * (data.group is not None)
    if data.partner is not None or data.partner_action is not None or _in_pairs(data):
        options.append("partner")
    return (
        "Subjects met in groups or pairs, and no file records whose choices they were shown. A fit needs "
        f'--feedback {" or ".join(options)} (in Python, feedback="{options[-1]}").'
    )


def rescaling_notes(data: Experiment) -> list[str]:
    """Games that differ only by a shift or a stretch, which rescaling hides."""
    alike: dict[tuple[Any, ...], list[Game]] = {}
    for game in data.games.values():
        key = [(side.players, side.statistic, *_print(side.rescaled().matrix.round(7))) for side in game.sides]
        alike.setdefault(tuple(key), []).append(game)
    return [
        f"Rescaling to 0–100 makes games {listing(game.name for game in games)} the same. To keep their "
        "difference, fit with --no-rescale (in Python, rescale=False)."
        for games in alike.values()
        if len({tuple(_print(side.matrix) for side in game.sides) for game in games}) > 1
    ]


def _print(matrix: Floats) -> tuple[int, bytes]:
    return len(matrix), (matrix + 0.0).tobytes()


def _in_pairs(data: Experiment) -> bool:
    if data.group is None:
        return False
    cell = np.arange(len(data.group)) - data.slot_positions() + data.group
    return bool(np.bincount(cell[data.group != MISSING]).max(initial=0) == 2)


def left_out(data: Experiment, *, zeros: bool) -> list[str]:
    reading = data.reading
    always = {"unused slot": reading.unused_slots, "bot": reading.bots}
    others = {
        "unplayed period": reading.unplayed_periods,
        "repeated row": reading.duplicates,
        "filtered row": reading.filtered,
    }
    return [counted(n, noun) for noun, n in (always | others).items() if n or (zeros and noun in always)]


def gaps_in(data: Experiment, *, zeros: bool) -> list[str]:
    gaps = {"missing choice": data.n_missing, "drop-out": data.n_drop_outs}
    return [counted(n, noun) for noun, n in gaps.items() if n or zeros]
