"""What the choices say of each unit's candidate: its type, its coefficients, and so its next choice."""

from __future__ import annotations

from statistics import NormalDist

import numpy as np
import pandas as pd

from rulelearning.core.arrays import Bools, Floats, Ints, counting, offsets, places_by
from rulelearning.core.errors import ModelError
from rulelearning.data.streams import Streams
from rulelearning.models import integration
from rulelearning.models.heterogeneity import weigh
from rulelearning.models.likelihood import Likelihood

_NUMBERS_AT_ONCE = 2**22


def predictions(likelihood: Likelihood, values: Floats, jobs: int = 1) -> Floats:
    """p̂ in each cell. Candidates are weighed by their posterior given the periods before it."""
    streams, parameters, nodes = likelihood.streams, likelihood.parameters, None
    if likelihood.nodes is not None and values[parameters.sds].any():
        # Nodes that suit a unit's whole history would not suit its first periods.
        nodes = likelihood.nodes.unadapted(16 * integration.first_count(min(len(parameters.sds), 2)))
    count, parts = nodes.count if nodes else 1, []
    lanes = None if likelihood.pooled else max(_NUMBERS_AT_ONCE * len(streams) // streams.counts.size, 1)
    for block in likelihood.split(count, lanes):
        z, log_weights = nodes.at(block.units) if nodes else (None, np.zeros((len(block.units), 1)))
        own = parameters.expand(values, block.pattern, None if z is None else z[block.unit]).values
        found = likelihood.each_type(own, block.lanes, by="cell", jobs=jobs)
        if likelihood.pooled:
            return np.asarray(found[0].predictions)
        lengths = np.diff(streams.starts)[block.streams]
        stream, time = np.repeat(np.arange(len(lengths)), lengths), counting(lengths)
        cell = (count * offsets(lengths)[stream] + time)[:, None] + lengths[stream, None] * np.arange(count)
        terms = np.stack([each.terms[cell] for each in found], axis=-1)
        past = np.zeros_like(terms)
        for later in places_by(time)[1:]:
            past[later] = past[later - 1] + terms[later - 1]
        shares = likelihood.type_shares(own)
        with np.errstate(divide="ignore"):
            mixed, kinds = weigh(past, np.log(shares[stream] if len(shares) > 1 else shares))
        moment = np.unique(block.unit[stream] * len(time) + time, return_inverse=True)[1]
        np.add.at(by_moment := np.zeros((moment.max() + 1, count)), moment, mixed)
        weights = kinds * weigh(by_moment[moment], log_weights[block.unit[stream]])[1][..., None]
        parts.append(
            sum(np.einsum("cn,cnj->cj", weights[..., k], each.predictions[cell]) for k, each in enumerate(found))
        )
    return np.concatenate(parts)


def stream_ids(streams: Streams) -> pd.DataFrame:
    """Each stream's session, and its subject at the individual level."""
    data, ids = streams.data, {"session": streams.data.ids("session")[streams.session]}
    if streams.level == "individual":
        ids["subject"] = data.ids("subject")[data.subject_starts[streams.session] + streams.position]
    return pd.DataFrame(ids)


def _type_labels(likelihood: Likelihood) -> list[str]:
    return list(likelihood.model.type_names) or [f"type{k + 1}" for k in range(len(likelihood.model.types))]


def type_shares(likelihood: Likelihood, values: Floats) -> pd.Series[float]:
    """Where they vary, their mean over the subjects, with no random shift."""
    own = likelihood.parameters.expand(values, likelihood.parameters.regressors.pattern).values
    return pd.Series(likelihood.type_shares(own).mean(axis=(0, 1)), _type_labels(likelihood), name="share")


def types(likelihood: Likelihood, values: Floats) -> pd.DataFrame:
    likelihood = integration.refine(likelihood, values)[0]
    parts = zip(likelihood.blocks, likelihood.candidates(values), strict=True)
    posterior = [np.einsum("sn,snk->sk", part.node_posterior[block.unit], part.type_posterior) for block, part in parts]
    index = pd.MultiIndex.from_frame(stream_ids(likelihood.streams))
    return pd.DataFrame(np.concatenate(posterior), index, _type_labels(likelihood))


def _random(likelihood: Likelihood) -> list[str]:
    parameters = likelihood.parameters
    if not parameters.sds:
        raise ModelError(
            f'{likelihood.model.name} has no random parameter. Give it one, as in vary="all ~ (1|subject)".'
        )
    return [parameters.entries[parameters.names[i]].base for i in parameters.sds]


def _in_own_units(likelihood: Likelihood, values: Floats, name: str) -> Floats:
    """One parameter from streams' values, which hold the gain in place of β1."""
    layout = likelihood.parameters.layout
    own = values[..., place := layout.columns.index(name)]
    beta0 = next((beta0 for beta0, beta1 in layout.gains if beta1 == place), None)
    return own if beta0 is None else own / np.maximum(1 - values[..., beta0], 1e-12)


def _runs(likelihood: Likelihood) -> tuple[Ints, Ints]:
    """Each run's stream and variant."""
    stream, variant = (
        likelihood.streams.stream[likelihood.streams.run_starts[:-1]],
        likelihood.parameters.regressors.variant,
    )
    return stream, 0 * stream if variant is None else variant


def runs_with(likelihood: Likelihood, place: int) -> Bools:
    """Those in which a named value is used."""
    stream, variant = _runs(likelihood)
    return likelihood.parameters.used(place)[likelihood.parameters.regressors.pattern[stream], variant]


def means_by_run(likelihood: Likelihood, values: Floats) -> pd.DataFrame:
    """Each random parameter's posterior mean in each run, by the run's unit."""
    names, likelihood, rows = _random(likelihood), integration.refine(likelihood, values)[0], []
    for block, part in zip(likelihood.blocks, likelihood.candidates(values), strict=True):
        weights = part.node_posterior[block.unit, :, None]
        rows.append(np.dstack([(weights * _in_own_units(likelihood, part.values, n)).sum(axis=1) for n in names]))
    stream, variant = _runs(likelihood)
    return pd.DataFrame(np.concatenate(rows)[stream, variant], likelihood.unit_of_stream[stream], names)


def individuals(likelihood: Likelihood, values: Floats) -> pd.DataFrame:
    means, ids = means_by_run(likelihood, values).groupby(level=0).mean(), stream_ids(likelihood.streams)
    if likelihood.model.random_unit == "session":
        ids = ids[["session"]].drop_duplicates(ignore_index=True)
    return pd.concat([ids, means], axis=1)


def draws(likelihood: Likelihood, values: Floats, count: int = 2000) -> dict[str, Floats]:
    """Evenly spread values of each random parameter over the population; apart for each of its cells."""
    parameters, found, runs = likelihood.parameters, {}, np.array(_runs(likelihood))
    rng, quantiles = np.random.default_rng(0), np.array([NormalDist().inv_cdf((i + 0.5) / count) for i in range(count)])
    z = np.column_stack([rng.permutation(quantiles) for _ in _random(likelihood)])[:, None]
    for name in _random(likelihood):
        for place in parameters.places(name):
            users = np.unique(runs[:, runs_with(likelihood, place)], axis=1)
            if total := users.shape[1]:
                stream, variant = users[:, np.arange(count) * max(total, count) // count % total]
                own = parameters.expand(values, parameters.regressors.pattern[stream], z).values
                found[parameters.names[place]] = _in_own_units(likelihood, own[np.arange(count), 0, variant], name)
    return found


def spread(likelihood: Likelihood, values: Floats) -> pd.DataFrame:
    rows = {
        name: [own.mean(), (own - own[0]).std(), *np.quantile(own, [0.1, 0.5, 0.9])]
        for name, own in draws(likelihood, values).items()
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["mean", "sd", "10%", "50%", "90%"])
