"""What a model is, before it meets any data."""

from __future__ import annotations

from dataclasses import dataclass

from rulelearning.core.errors import ModelError
from rulelearning.data.streams import Level
from rulelearning.models.mix import Mix
from rulelearning.parameters.parameter import Parameter, mass


@dataclass(frozen=True)
class Spec:
    """One set of rules, or one for each latent type, and how the data are seen."""

    types: tuple[Mix, ...]
    level: Level | None = None
    """None lets the data decide."""
    rescale: bool = True

    def __post_init__(self) -> None:
        if self.level not in (None, "population", "individual"):
            raise ModelError(f'The level is "{self.level}". Choose "population" or "individual".')
        if self.rescale not in (True, False):
            raise ModelError(f"rescale is {self.rescale!r}. Give True or False.")
        if len(self.types) > 1 and self.level == "population":
            raise ModelError(f'{self.name} gives each subject a type, so it needs level="individual".')

    @property
    def name(self) -> str:
        return "|".join(mix.name for mix in self.types)

    def default_level(self, feedback: str | None, anonymous: bool) -> Level:
        follows_subjects = len(self.types) > 1 or any(rule.individual for mix in self.types for rule in mix.rules)
        individual = follows_subjects or (feedback != "session" and not anonymous)
        return self.level or ("individual" if individual else "population")


def type_prefixes(spec: Spec) -> list[str]:
    """What each type's parameters' names begin with."""
    return [f"type{k + 1}." for k in range(len(spec.types))] if len(spec.types) > 1 else [""]


def without_prefix(name: str) -> str:
    return name.rpartition(".")[2]


def named_parameters(spec: Spec, actions: int = 2) -> dict[str, Parameter]:
    """Each type's parameters in turn, then the shares of all types but the last."""
    types = zip(type_prefixes(spec), spec.types, strict=True)
    own = {prefix + name: parameter for prefix, mix in types for name, parameter in mix.parameters(actions).items()}
    return own | {f"share{k}": mass(f"share of subjects of type {k}") for k in range(1, len(spec.types))}
