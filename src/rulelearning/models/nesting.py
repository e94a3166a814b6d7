"""Which models are nested in which: those that fixing parameters or masses gives exactly."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from rulelearning.models.catalogue import RIVALS, alone
from rulelearning.models.spec import Mix, Spec, type_prefixes

_NO_RESPONSE = {
    "nash": "nu3",
    "cournot": "nu1",
    "fictitious-play": "nu1",
    "ewa": "ewa_lambda",
    "self-tuning-ewa": "self_tuning_lambda",
    "weighted-fictitious-play": "belief_lambda",
}
"""The parameter that makes each of these models uniform when it is 0."""


@dataclass
class Embedding:
    """How a small model's values give the same likelihood in a big one."""

    names: dict[str, str] = field(default_factory=dict)
    """The big model's name for each of the small one's parameters, where it differs."""
    pinned: dict[str, float] = field(default_factory=dict)
    """The big model's values that the small one fixes."""
    rests: dict[str, list[str]] = field(default_factory=dict)
    """The big model's masses that are 1 less these masses of the small one."""

    def carry(self, values: Mapping[str, float]) -> dict[str, float]:
        rests = {
            name: 0.0 if (rest := 1 - sum(values[other] for other in others)) < 1e-9 else rest
            for name, others in self.rests.items()
            if all(other in values for other in others)
        }
        return {self.names.get(name, name): value for name, value in values.items()} | self.pinned | rests


def _masses(mix: Mix) -> list[str]:
    return [name for name, parameter in mix.parameters().items() if parameter.kind == "mass"]


def _embed_mix(small: Mix, big: Mix) -> Embedding | None:
    found, spare = Embedding(), {rule.label: rule for rule in big.added}
    for rule in small.added:
        if rule.label == "cooperation" and "cooperation" not in spare and spare.pop("reciprocity", None):
            found.names["delta_cooperation"], found.pinned["theta_reciprocity"] = "delta_reciprocity", 0.0
        elif spare.pop(rule.label, None) is None:
            return None
    found.pinned |= {rule.mass_name: 0.0 for rule in spare.values()}
    if small.base.name == big.base.name:
        return found if (small.grid, small.axes) == (big.grid, big.axes) or not small.axes else None
    if small.base.name == "uniform" and big.base.name in _NO_RESPONSE and not big.evidence:
        found.pinned[_NO_RESPONSE[big.base.name]] = 0.0
        return found
    host = "epsilon" if small.base.name == "uniform" and big.base.herd else None
    host = spare[small.base.name].mass_name if small.base.name in spare else host
    if host is None:
        return None
    # The small model's base is one rule of the big one, whose own base gets no mass and learns nothing.
    if big.base.herd:
        found.pinned |= {"delta_herd": 0.0, "epsilon": 0.0}
    if big.base.gain and small.added:
        found.pinned |= {"beta0": 1.0, "beta1": 0.0}
    del found.pinned[host]
    found.rests[host] = _masses(small)
    return found


def embed(small: Spec, big: Spec, actions: int) -> Embedding | None:
    """None where the small model is not known to be nested in the big one."""
    own, theirs = type_prefixes(small), type_prefixes(big)
    for hosts in itertools.permutations(range(len(big.types)), len(small.types)):
        parts = [_embed_mix(mix, big.types[host]) for mix, host in zip(small.types, hosts, strict=True)]
        if any(part is None for part in parts):
            continue
        whole = Embedding(pinned={f"share{k + 1}": 0.0 for k in range(len(big.types) - 1) if k not in hosts})
        for k, (mix, host, part) in enumerate(zip(small.types, hosts, filter(None, parts), strict=True)):
            whole.names |= {own[k] + n: theirs[host] + part.names.get(n, n) for n in mix.parameters(actions)}
            whole.pinned |= {theirs[host] + name: value for name, value in part.pinned.items()}
            whole.rests |= {
                theirs[host] + name: [own[k] + n for n in rest] for name, rest in part.rests.items()
            }
            if k < len(small.types) - 1:
                whole.names[f"share{k + 1}"] = f"share{host + 1}"
            elif host < len(big.types) - 1:
                whole.rests[f"share{host + 1}"] = [f"share{i + 1}" for i in range(k)]
        return whole
    return None


def parts(spec: Spec) -> list[Spec]:
    """The simpler models that a fit must do at least as well as."""
    if len(spec.types) > 1:
        fewer = [replace(spec, types=spec.types[:k] + spec.types[k + 1 :]) for k in range(len(spec.types))]
        return list({part.name: part for part in fewer}.values())
    mix = spec.types[0]
    added = mix.added
    # With more than three rules, every subset would be too many fits.
    kept = (
        [added[:i] + added[i + 1 :] for i in range(len(added))]
        if len(added) <= 3
        else [(rule,) for rule in added]
    )
    mixes = [replace(mix, added=rules) for rules in kept]
    if len(added) == 1 and (isinstance(added[0], RIVALS) or not added[0].built_in):
        mixes.append(Mix(alone(added[0])))
    return [replace(spec, types=(part,)) for part in mixes]
