"""What a mixture has learned: the probabilities φ of its rules, with a row for each cell."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rulelearning.core.arrays import Floats, Ints
from rulelearning.core.errors import ModelError
from rulelearning.engine.inputs import GRID_ROW, HERD_ROWS, MEAN_ROW
from rulelearning.models.mixture import Mixture
from rulelearning.models.walker import Walker as Learner
from rulelearning.rules.families.evidence import EVIDENCE, EvidenceRule

MOST_ROWS = 20_000_000


def _rows(learner: Learner) -> dict[str, Ints]:
    """The mixture's rows in each family."""
    mix, lanes = learner.layout.mix, len(learner.plan.thetas)
    rows = {"evidence": np.array([GRID_ROW, MEAN_ROW])} if mix.axes else {}
    if mix.base.herd:
        rows["herd"] = HERD_ROWS + np.append(np.arange(learner.plan.theta_steps + 1), lanes - 1)
    for source in learner.tabler.rules:
        name, own = source.rule.name, HERD_ROWS + lanes + source.row + np.arange(source.members)
        name = "evidence" if source.rule is mix.base.rule and isinstance(source.rule, EvidenceRule) else name
        rows[name] = np.append(rows.get(name, own[:0]), own)
    return rows


def family_shares(mixture: Mixture, values: Floats) -> pd.DataFrame:
    shares = mixture.walker.shares(mixture.working(values[0, 0])).row_shares
    return pd.DataFrame({name: shares[:, rows].sum(axis=1) for name, rows in _rows(mixture.walker).items()})


def _evidence_rules(learner: Learner, working: Floats) -> pd.DataFrame:
    """The (ν, θ) of the grid's rules in the kernel's order, then of the mean rule."""
    layout, plan = learner.layout, learner.plan
    values = dict(zip(layout.parameters, layout.to_public(working), strict=True))
    axes = dict.fromkeys(layout.mix.axes, plan.nus)
    if layout.mix.base.theta:
        axes["theta"] = plan.thetas[: plan.theta_steps + 1]
    mean = pd.DataFrame([{name: values[name] for name in axes}])
    if not layout.has_grid:
        return mean
    return pd.concat(
        [pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False), mean],
        ignore_index=True,
    )


def _walk_each(learner: Learner, working: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Stream by stream, to bound the memory: φ of the evidence rules, and of the mixture's rows."""
    lanes, used = len(learner.plan.thetas), learner.plan.theta_steps + 1
    for stream in range(len(learner.streams)):
        out = Learner(learner.layout, learner.streams.only(stream)).shares(working, in_grid=True)
        grid = out.grid_shares.reshape(len(out.terms), -1, lanes)[..., :used].reshape(len(out.terms), -1)
        yield (np.column_stack([grid * out.row_shares[:, [GRID_ROW]], out.row_shares[:, MEAN_ROW]]), out.row_shares)


def kind_shares(mixture: Mixture, values: Floats) -> pd.DataFrame:
    """As `family_shares`, with a grid's rules split by the evidence that they weigh most. Ties share equally."""
    families, learner, working = family_shares(mixture, values), mixture.walker, mixture.working(values[0, 0])
    weights = _evidence_rules(learner, working)[list(learner.layout.mix.axes)]
    largest = weights.eq(weights.max(axis=1), axis=0) & (weights > 0)
    kinds = largest.rename(columns=lambda axis: f"{EVIDENCE.get(axis, axis[3:])} evidence")
    kinds["no evidence"] = ~largest.any(axis=1)
    split = kinds.div(kinds.sum(axis=1), axis=0).to_numpy()
    shares = np.concatenate([phi @ split for phi, _ in _walk_each(learner, working)])
    return pd.concat([pd.DataFrame(shares, families.index, kinds.columns), families.drop(columns="evidence")], axis=1)


def rule_shares(mixture: Mixture, values: Floats) -> pd.DataFrame:
    """A row for each cell and rule: its `family`, its ν and θ or its place in the family, and its `phi`."""
    learner, working = mixture.walker, mixture.working(values[0, 0])
    others, rules = _rows(learner), []
    if has_evidence := learner.layout.has_grid and others.pop("evidence") is not None:
        rules.append(_evidence_rules(learner, working).assign(family="evidence"))
    for name, rows in others.items():
        thetas = (
            [*learner.plan.thetas[: len(rows) - 1], working[learner.layout.index["theta"]]] if name == "herd" else None
        )
        rules.append(
            pd.DataFrame({"family": name, **({"theta": thetas} if thetas else {"member": np.arange(len(rows)) + 1})})
        )
    table, index = (pd.concat(rules, ignore_index=True).astype({"family": "category"}), mixture.streams.side)
    if len(table) * len(index) > MOST_ROWS:
        raise ModelError(
            f"{len(table):,} rules in {len(index):,} learners' periods are over the limit of {MOST_ROWS:,} "
            "rows. Ask for one session, or by family."
        )
    phi = [
        np.column_stack([*([evidence] if has_evidence else []), *(shares[:, rows] for rows in others.values())])
        for evidence, shares in _walk_each(learner, working)
    ]
    table = table[["family", *table.columns.drop("family")]].iloc[np.tile(np.arange(len(table)), len(index))]
    return table.assign(phi=np.concatenate(phi).ravel())


def grid_mode(mixture: Mixture, values: Floats) -> pd.DataFrame:
    learner, working = mixture.walker, mixture.working(values[0, 0])
    rules, means = _evidence_rules(learner, working), []
    for phi, _ in _walk_each(learner, working):
        weights = np.where(phi >= 0.5 * phi.max(axis=1, keepdims=True), phi, 0)
        with np.errstate(invalid="ignore"):
            means.append(weights @ rules.to_numpy() / weights.sum(axis=1, keepdims=True))
    return pd.DataFrame(np.concatenate(means), columns=rules.columns)
