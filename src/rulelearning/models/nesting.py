"""Which models are nested in which: those that fixing parameters or masses gives exactly."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from rulelearning.models.catalogue import RIVALS, alone
from rulelearning.models.mix import Mix
from rulelearning.models.spec import Spec, type_prefixes
from rulelearning.rules.families.evidence import EvidenceRule
from rulelearning.rules.rule import Rule

_NO_RESPONSE = {
    "ewa": {"ewa_lambda": 0.0},
    "self-tuning-ewa": {"self_tuning_lambda": 0.0},
    "weighted-fictitious-play": {"belief_lambda": 0.0},
    "replicator": {"beta0": 1.0, "beta1": 0.0},
}
"""The values that make each of these models uniform."""


@dataclass
class Embedding:
    """How a small model's values give the same likelihood in a big one."""

    names: dict[str, str] = field(default_factory=dict)
    """The big model's name for each of the small one's parameters, where it differs."""
    pinned: dict[str, float] = field(default_factory=dict)
    """The big model's values that the small one fixes."""
    rests: dict[str, list[str]] = field(default_factory=dict)
    """The big model's masses that are 1 less these masses of the small one."""
    implied: str | None = None
    """The small model's share that is the big one's last, which has no name."""

    def carry(self, values: Mapping[str, float]) -> dict[str, float]:
        rests = {
            name: 0.0 if (rest := 1 - sum(values[other] for other in others)) < 1e-9 else rest
            for name, others in self.rests.items()
            if all(other in values for other in others)
        }
        named = {self.names.get(name, name): value for name, value in values.items() if name != self.implied}
        return named | self.pinned | rests


def _masses(mix: Mix) -> list[str]:
    return [name for name, parameter in mix.parameters().items() if parameter.kind == "mass"]


def _as_rule(small: Rule, big: Rule, actions: int) -> dict[str, float] | None:
    """The values that make one rule the other."""
    if small.label == big.label:
        return {}
    if small.label == f"{big.name}(first=zeros)" and big.label == f"{big.name}(first=estimated)":
        return {name: 0.0 for name in big.for_actions(actions) if name not in big.parameters}
    return None


def _as_base(small: Mix, big: Mix, actions: int) -> dict[str, float] | None:
    """The values that make the big model's base the small one's."""
    ours, theirs = small.base, big.base
    if ours.name == "uniform" and theirs.name != "uniform":
        if isinstance(theirs.rule, EvidenceRule):
            return dict.fromkeys(theirs.rule.weights, 0.0)
        return _NO_RESPONSE.get(theirs.name.partition("(")[0])
    if ours.name == theirs.name and ours.grid:
        return {} if (small.grid, set(small.axes)) == (big.grid, set(big.axes)) else None
    if ours.name == theirs.name:
        spare = {f"nu_{name}": 0.0 for name in big.evidence if name not in small.evidence}
        return spare if small.evidence.keys() <= big.evidence.keys() else None
    if ours.rule and theirs.rule and not ours.gain and not theirs.gain:
        return _as_rule(ours.rule, theirs.rule, actions)
    return None


def _can_cooperate(reciprocity: Rule | None, small: Mix) -> bool:
    """Whether it is there to stand for cooperation, which it is where its level does not persist."""
    needed = any(rule.name == "reciprocity" for rule in small.added)
    return reciprocity is not None and reciprocity.omit_last is None and not needed


def _embed_mix(small: Mix, big: Mix, actions: int) -> Embedding | None:
    found, spare = Embedding(), {rule.name: rule for rule in big.added}
    for rule in small.added:
        if rule.name == "cooperation" and rule.name not in spare and _can_cooperate(spare.get("reciprocity"), small):
            del spare["reciprocity"]
            found.names["delta_cooperation"], found.pinned["theta_reciprocity"] = "delta_reciprocity", 0.0
        elif rule.name in spare and (pinned := _as_rule(rule, spare.pop(rule.name), actions)) is not None:
            found.pinned |= pinned
        else:
            return None
    found.pinned |= {rule.mass_name: 0.0 for rule in spare.values()}
    if (pinned := _as_base(small, big, actions)) is not None:
        found.pinned |= pinned
        return found
    own = None if small.base.gain else small.base.rule
    if small.base.name == "uniform" and big.base.herd:
        host = "epsilon"
    elif (
        own
        and own.name in spare
        and not small.evidence
        and (pinned := _as_rule(own, spare[own.name], actions)) is not None
    ):
        host = own.mass_name
        found.names |= dict(zip(own.parameters, spare[own.name].parameters, strict=True))
        found.pinned |= pinned
    else:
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
        parts = [_embed_mix(mix, big.types[host], actions) for mix, host in zip(small.types, hosts, strict=True)]
        if any(part is None for part in parts):
            continue
        whole = Embedding(pinned={f"share{k + 1}": 0.0 for k in range(len(big.types) - 1) if k not in hosts})
        for k, (mix, host, part) in enumerate(zip(small.types, hosts, filter(None, parts), strict=True)):
            whole.names |= {own[k] + n: theirs[host] + part.names.get(n, n) for n in mix.parameters(actions)}
            whole.pinned |= {theirs[host] + name: value for name, value in part.pinned.items()}
            whole.rests |= {theirs[host] + name: [own[k] + n for n in rest] for name, rest in part.rests.items()}
            if k < len(small.types) - 1 and host == len(big.types) - 1:
                whole.implied = f"share{k + 1}"
            elif k < len(small.types) - 1:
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
    kept = [added[:i] + added[i + 1 :] for i in range(len(added))] if len(added) <= 3 else [(rule,) for rule in added]
    mixes = [replace(mix, added=rules) for rules in kept]
    if len(added) == 1 and (isinstance(added[0], RIVALS) or not added[0].built_in):
        mixes.append(Mix(alone(added[0])))
    return [replace(spec, types=(part,)) for part in mixes]
