"""An experiment as the tidy table that `read` takes back."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rulelearning.core.arrays import Ints
from rulelearning.data.experiment import MISSING, Experiment

Coded = tuple[Sequence[str], Ints]
ORIGIN, SIMULATED = "origin", "simulated"
"""The column and the word by which a file of simulated choices stays labelled."""
_NUMBERED = ("session", "run", "period", "subject", "group", "partner", "count")


def frame(data: Experiment) -> pd.DataFrame:
    """Keys that are all whole numbers come as integers, everything else as text."""
    return pd.DataFrame(
        {name: _series(labels, codes, name in _NUMBERED) for name, (labels, codes) in _columns(data).items()}
    )


def csv_text(data: Experiment) -> str:
    columns = _columns(data)
    if data.simulated:
        columns[ORIGIN] = [SIMULATED], np.zeros_like(columns["action"][1])
    cells = [np.array([*map(csv_cell, labels), ""], dtype=object)[codes].tolist() for labels, codes in columns.values()]
    return "\n".join([",".join(columns), *map(",".join, zip(*cells, strict=True)), ""])


def csv_cell(label: str) -> str:
    """An apostrophe keeps a spreadsheet from running a label as a formula; `read` takes it off again."""
    if re.match(r"[=+\-@']", label) and not re.fullmatch(r"-[0-9]+(\.[0-9]+)?", label):
        label = "'" + label
    return '"' + label.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', label) else label


def _series(labels: Sequence[str], codes: Ints, numbered: bool) -> Any:
    if numbered and all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in labels):
        numbers = np.array([*map(int, labels), 0])[codes]
        return pd.arrays.IntegerArray(numbers, codes == MISSING) if (codes == MISSING).any() else numbers
    return pd.Series([*labels, None]).array.take(codes)


def _columns(data: Experiment) -> dict[str, Coded]:
    """Each column's labels, and each row's index into them or MISSING."""
    round_, position = data.slot_rounds(), data.slot_positions()
    session = np.repeat(np.arange(data.n_sessions), data.n_periods)[round_]
    first_subject = data.subject_starts[session]

    def actions(chosen: Ints, of: Callable[[Any], tuple[str, ...]]) -> Coded:
        starts = np.cumsum([0, *(len(of(side)) for side in data.sides)])
        labels = [action for side in data.sides for action in of(side)]
        return labels, np.where(chosen == MISSING, MISSING, starts[data.side] + chosen)

    columns: dict[str, Coded] = {
        "session": (_distinct(data.sessions.tolist()), session),
        "run": (data.runs.tolist(), round_),
        "game": ([side.game for side in data.sides], data.side),
        "period": (data.periods.tolist(), round_),
        "subject": (data.subjects.tolist(), first_subject + position),
    }
    if any(side.role is not None for side in data.sides):
        has_role = np.array([side.role is not None for side in data.sides])[data.side]
        columns["role"] = ([side.role or "" for side in data.sides], np.where(has_role, data.side, MISSING))
    columns["action"] = actions(data.action, lambda side: side.actions)
    if data.anonymous:
        del columns["subject"]
        key = (round_ * len(data.sides) + data.side) * (int(data.action.max()) + 2) + data.action + 1
        _, first, totals = np.unique(key, return_index=True, return_counts=True)
        columns = {name: (labels, codes[first]) for name, (labels, codes) in columns.items()}
        distinct, codes = np.unique(totals, return_inverse=True)
        return columns | {"count": ([str(total) for total in distinct], codes)}
    if data.group is not None:
        columns["group"] = ([str(i + 1) for i in range(data.group.max() + 1)], data.group)
    if data.partner is not None:
        partner = np.where(data.partner == MISSING, MISSING, first_subject + data.partner)
        columns["partner"] = (data.subjects.tolist(), partner)
    if data.partner_action is not None:
        columns["partner_action"] = actions(data.partner_action, lambda side: side.other_actions)
    return columns


def _distinct(sessions: list[str]) -> list[str]:
    """A session that resampling took twice gets a second name."""
    seen: Counter[str] = Counter()
    names = []
    for name in sessions:
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names
