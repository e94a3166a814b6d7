"""Check a payoff column against the game, which is how a transposed or mistyped matrix shows itself."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rulelearning.core.arrays import Bools, Floats, Ints
from rulelearning.data.experiment import MISSING, Experiment
from rulelearning.data.readers.labels import BLANKS, Column
from rulelearning.data.readers.request import column_option
from rulelearning.data.readers.rows import Rows
from rulelearning.data.reading import counted

Scheme = tuple[str, Floats, Bools]
"""A way of paying subjects, what it gives each slot, and whether all that it depends on is known."""


def check_payoffs(data: Experiment, rows: Rows, slot: Ints) -> None:
    """Pass if one way of paying explains every row. A laboratory program's own column only earns a note."""
    field = rows.log.fields["payoff"]
    binding = not rows.exported or "payoff" in rows.tables[0].request.columns
    paid, tolerance = _numbers(rows["payoff"].used())
    chose = data.action[slot] != MISSING
    if len(unread := np.flatnonzero(chose & np.isnan(paid))) and binding:
        texts = rows["payoff"].take(unread).used()
        if (faulty := ~texts.among(BLANKS)).any():
            row = int(unread[faulty.argmax()])
            raise rows.error(
                row,
                f'the payoff "{rows["payoff"][row]:.40}" is not a number. Correct it, or skip the check with '
                f"{column_option('payoff', '')}.",
            )
    checked = chose & ~np.isnan(paid)
    if not checked.any() or not (binding or paid[checked].any()):
        rows.log.notes.append(f"Payoffs were not checked: {field} is 0 or blank throughout.")
        return
    by_slot = np.full(len(data.action), np.nan)
    by_slot[slot] = paid
    low, high = (bound[slot] for bound in _bounds(data))
    slack = tolerance + 1e-6 * np.abs(paid)
    # Where a partner or a member is unknown, any payoff of the action will do, and so will none.
    possible = (paid == 0) | ((paid >= low - slack) & (paid <= high + slack))

    failures: list[tuple[int, str, Floats, Bools, Bools]] = []
    for how, expected, certain in _schemes(data, by_slot):
        expected, certain = expected[slot], certain[slot]
        agrees = checked & (np.abs(paid - expected) <= slack)
        wrong = checked & ~agrees & (certain | ~possible)
        if not wrong.any() and (agrees.any() or not (failures or certain.any())):
            rows.log.notes.append(f"{field} agrees with the game in {counted(int(agrees.sum()), 'row')}, {how}.")
            return
        if wrong.any():
            failures.append((int(np.count_nonzero(checked & ~agrees)), how, expected, wrong, checked & certain))
    _, how, expected, wrong, _ = min(failures, key=lambda failure: failure[0])
    row = rows.first(wrong)
    due = f"{expected[row]:g} {how}" if np.isfinite(expected[row]) else f"from {low[row]:g} to {high[row]:g}"
    problem = (
        f"the payoff is {rows['payoff'][row]}, but {data.sides[data.side[slot[row]]].title} gives action "
        f'"{rows["action"][row]}" {due} ({counted(int(wrong.sum()), "such row")}).'
    )
    where = f"{field} disagrees with the game, first at {rows.place(row, folder=False)}: {problem}"
    for _, _, expected, _, sure in failures:
        if (line := _other_units(expected[sure], paid[sure], tolerance)) and sure[row]:
            rows.log.warnings.append(f"{where} It is in other units: {line[0]:.4g} × the game's {line[1]:+.4g}.")
            return
    hint = "Check that the matrix is not transposed (its rows are one's own actions), and who met whom."
    if binding:
        raise rows.error(row, f"{problem} {hint} To skip the check, add {column_option('payoff', '')}.")
    rows.log.warnings.append(f"{where} {hint}")


def _numbers(column: Column) -> tuple[Floats, float]:
    """The payoffs, and half a unit of the last digit that any of them shows."""
    texts = pd.Series([text.replace(",", ".").replace("−", "-") for text in column.labels], dtype=object)
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(dtype=float)
    if np.isnan(numbers).any():  # oTree writes "12 points" or "$0.50" in some versions.
        bare = texts[np.isnan(numbers)].str.replace(r"(?i)[$€£¥\s]|points?$", "", regex=True)
        numbers = pd.Series(numbers).fillna(pd.to_numeric(bare, errors="coerce")).to_numpy(dtype=float)
    numbers = np.where(np.abs(numbers) < 1e100, numbers, np.nan)
    known = numbers[~np.isnan(numbers)]
    digits = next((d for d in range(6) if np.allclose(known, known.round(d), rtol=1e-7, atol=0)), 6)
    return numbers[column.codes], 0.5 * 10.0**-digits + 1e-9


def _by_side(data: Experiment) -> Iterator[tuple[int, Ints]]:
    """The slots with a choice, side by side, in pieces that keep a table of actions by slots small."""
    slots = np.flatnonzero(data.action != MISSING)
    slots = slots[np.argsort(data.side[slots], kind="stable")]
    ends = np.searchsorted(data.side[slots], np.arange(len(data.sides) + 1))
    for i, side in enumerate(data.sides):
        step = 2**20 // max(side.matrix.shape)
        for start in range(ends[i], ends[i + 1], step):
            yield i, slots[start : min(start + step, ends[i + 1])]


def _bounds(data: Experiment) -> Floats:
    bounds = np.full((2, len(data.action)), np.nan)
    for i, slots in _by_side(data):
        matrix = data.sides[i].matrix
        bounds[:, slots] = np.array([matrix.min(axis=1), matrix.max(axis=1)])[:, data.action[slots]]
    return bounds


def _schemes(data: Experiment, paid: Floats) -> Iterator[Scheme]:
    paired = data.partner is not None or data.partner_action is not None
    if paired:
        yield _against_partner(data)
    if data.group is not None:
        yield from _against_pool(data, data.group, "group", None if paired else paid)
    unmatched = not paired and data.group is None
    yield from _against_pool(data, np.zeros_like(data.action), "session", paid if unmatched else None)


def _against_partner(data: Experiment) -> Scheme:
    met = np.full(len(data.action), MISSING) if data.partner_action is None else data.partner_action
    if data.partner is not None:
        theirs = data.action[np.arange(len(met)) - data.slot_positions() + data.partner]
        met = np.where((data.partner != MISSING) & (theirs != MISSING), theirs, met)
    expected = np.full(len(met), np.nan)
    for i, slots in _by_side(data):
        slots = slots[met[slots] != MISSING]
        expected[slots] = data.sides[i].matrix[data.action[slots], met[slots]]
    return "against its partner", expected, met != MISSING


def _against_pool(data: Experiment, group: Ints, pool: str, paid: Floats | None) -> Iterator[Scheme]:
    """Against the others on average or in sum, against all with oneself, or (given `paid`) any one."""
    from scipy.sparse import csr_array

    index = {side: i for i, side in enumerate(data.sides)}
    n_kinds = len(index) + 1
    opponent = np.array([index.get(side.other, len(index)) for side in data.sides])
    place = (data.slot_rounds() * (int(group.max()) + 2) + group + 1) * n_kinds
    codes, pools = pd.factorize(np.concatenate([place + data.side, place + opponent[data.side]]))
    own, faced = np.split(codes, 2)
    chose = data.action != MISSING
    shape = (len(pools), max(max(side.matrix.shape) for side in data.sides))
    counts = csr_array((np.ones(chose.sum(), dtype=np.int64), (own[chose], data.action[chose])), shape=shape)
    complete = (np.bincount(own[~chose], minlength=len(pools)) == 0)[faced] & (group != MISSING)

    mean, total, with_own, any_one = expected = np.full((4, len(chose)), np.nan)
    for i, slots in _by_side(data):
        side, action, each = data.sides[i], data.action[slots], np.arange(len(slots))
        met = counts[faced[slots]].toarray()[:, : len(side.other_actions)]
        with_own[slots] = side.payoffs_against(met)[each, action]
        if side.other is side:
            met[each, action] -= 1
        size = met.sum(axis=1)
        mean[slots] = side.payoffs_against(met)[each, action]
        total[slots] = mean[slots] * size
        if side.statistic is not None:
            complete[slots] &= size == side.players - 1
        if paid is not None:
            cells = side.matrix[action]
            any_one[slots] = cells[each, np.where(met > 0, np.abs(cells - paid[slots, None]), np.inf).argmin(1)]
        expected[:, slots[(size == 0) | (group[slots] == MISSING)]] = np.nan
    certain = complete & ~np.isnan(mean)
    yield f"against the others in its {pool}", mean, certain
    if all(side.players == 2 for side in data.sides):
        if paid is not None:
            yield f"against the likeliest member of its {pool}", any_one, certain
        yield f"summed over the others in its {pool}", total, certain
        yield f"against its whole {pool}, itself included", with_own, certain


def _other_units(expected: Floats, paid: Floats, tolerance: float) -> tuple[float, float] | None:
    """The slope and intercept, if the payoffs are a rising linear function of the game's."""
    if len(np.unique(expected.round(9))) < 3 or len(np.unique(paid)) < 3:
        return None
    centred = expected - expected.mean()
    slope = float(centred @ paid / (centred @ centred))
    intercept = float(paid.mean() - slope * expected.mean())
    close = np.abs(slope * expected + intercept - paid).max() <= min(2 * tolerance, 0.01 * np.ptp(paid))
    return (slope, round(intercept, 6) + 0.0) if slope > 0 and close else None
