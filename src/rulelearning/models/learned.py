"""What a model predicts and what it has learned, period by period, as tables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd

from rulelearning.core.arrays import Floats, Ints
from rulelearning.core.errors import ModelError
from rulelearning.data.paths import side_labels
from rulelearning.data.streams import Streams
from rulelearning.engine.inputs import GRID_ROW, HERD_ROWS, MEAN_ROW
from rulelearning.models.likelihood import Likelihood
from rulelearning.models.walker import Walker as Learner
from rulelearning.rules.families.evidence import EVIDENCE, EvidenceRule

By = Literal["family", "kind", "rule"]
MOST_ROWS = 20_000_000


def cell_index(streams: Streams) -> pd.MultiIndex:
    """Each cell's session, subject (if individual), run, game, role (if there are roles) and period."""
    data, stream = streams.data, streams.stream
    labels = {"session": data.sessions[streams.session][stream]}
    if streams.level == "individual":
        labels["subject"] = data.subjects[data.subject_starts[streams.session] + streams.position][stream]
    labels["run"] = data.runs[streams.round]
    labels |= side_labels(data, streams.side)
    labels["period"] = data.periods[streams.round]
    return pd.MultiIndex.from_arrays(list(labels.values()), names=list(labels))


def by_action(streams: Streams, numbers: Floats) -> pd.DataFrame:
    """A column for each action's label; NaN where the cell's game lacks it."""
    labels = list(dict.fromkeys(action for side in streams.sides for action in side.actions))
    table = np.full((len(numbers), len(labels)), np.nan)
    for i, side in enumerate(streams.sides):
        cells = np.flatnonzero(streams.side == i)
        columns = [labels.index(action) for action in side.actions]
        table[cells[:, None], columns] = numbers[cells, : len(columns)]
    return pd.DataFrame(table, index=cell_index(streams), columns=labels)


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


def family_shares(likelihood: Likelihood, working: Floats) -> pd.DataFrame:
    """φ of each family of rules; with latent types, within each type."""
    parameters = likelihood.parameters
    columns: dict[str, Floats] = {}
    for learner, part, prefix in zip(likelihood.learners, parameters.slices, parameters.prefixes, strict=True):
        shares = learner.shares(working[part]).row_shares
        columns |= {prefix + name: shares[:, rows].sum(axis=1) for name, rows in _rows(learner).items()}
    return pd.DataFrame(columns, index=cell_index(likelihood.streams))


def _only_learner(likelihood: Likelihood) -> Learner:
    if len(likelihood.learners) > 1:
        raise ModelError("With latent types, only the families' propensities are given. Take each type's model alone.")
    return likelihood.learners[0]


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


def kind_shares(likelihood: Likelihood, working: Floats) -> pd.DataFrame:
    """As `family_shares`, with a grid's rules split by the evidence that they weigh most. Ties share equally."""
    families, learner = family_shares(likelihood, working), likelihood.learners[0]
    if len(likelihood.learners) > 1 or not learner.layout.has_grid:
        return families
    weights = _evidence_rules(learner, working)[list(learner.layout.mix.axes)]
    largest = weights.eq(weights.max(axis=1), axis=0) & (weights > 0)
    kinds = largest.rename(columns=lambda axis: f"{EVIDENCE.get(axis, axis[3:])} evidence")
    kinds["no evidence"] = ~largest.any(axis=1)
    split = kinds.div(kinds.sum(axis=1), axis=0).to_numpy()
    shares = np.concatenate([phi @ split for phi, _ in _walk_each(learner, working)])
    return pd.concat([pd.DataFrame(shares, families.index, kinds.columns), families.drop(columns="evidence")], axis=1)


def rule_shares(likelihood: Likelihood, working: Floats) -> pd.DataFrame:
    """A row for each cell and rule: its `family`, its ν and θ or its place in the family, and its `phi`."""
    learner = _only_learner(likelihood)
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
    table, index = (pd.concat(rules, ignore_index=True).astype({"family": "category"}), cell_index(likelihood.streams))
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
    return table.set_axis(index.repeat(len(table) // len(index))).assign(phi=np.concatenate(phi).ravel())


def dominant_mode(likelihood: Likelihood, working: Floats) -> pd.DataFrame:
    """The φ-weighted mean (ν, θ) of the evidence rules whose φ is at least half the largest."""
    learner = _only_learner(likelihood)
    if isinstance(rule := learner.layout.mix.base.rule, EvidenceRule):
        only = dict(zip(rule.parameters, working, strict=False))
        return pd.DataFrame(only, index=cell_index(likelihood.streams))
    if not learner.layout.mix.axes:
        raise ModelError(f"{likelihood.spec.name} has no evidence rules, so it has no dominant mode.")
    rules, means = _evidence_rules(learner, working), []
    for phi, _ in _walk_each(learner, working):
        weights = np.where(phi >= 0.5 * phi.max(axis=1, keepdims=True), phi, 0)
        with np.errstate(invalid="ignore"):
            means.append(weights @ rules.to_numpy() / weights.sum(axis=1, keepdims=True))
    return pd.DataFrame(np.concatenate(means), index=cell_index(likelihood.streams), columns=rules.columns)
