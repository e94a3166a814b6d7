"""What a model is, before it meets any data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from rulelearning.core.errors import ModelError
from rulelearning.data.streams import Level
from rulelearning.models.catalogue import Base
from rulelearning.rules.evidence import Evidence, Grid
from rulelearning.rules.parameter import Parameter, mass
from rulelearning.rules.rule import Rule
from rulelearning.rules.simple import Tremble

EVIDENCE = {"nu0": "herd", "nu1": "level-1", "nu2": "level-2", "nu3": "Nash"}
_MOST_GRID_RULES = 1_000_000


def engine_parameters(rule: Rule) -> dict[str, Parameter]:
    """Those of a rule's aspiration level, which the engine moves."""
    parameters = {}
    if rule.overrides("aspiration"):
        parameters[f"theta_{rule.key}"] = Parameter(0, 1, f"persistence of the {rule.name} rule's aspiration")
        if rule.own_tau:
            parameters[f"tau_{rule.key}"] = Parameter(0, 1, "share of that aspiration carried into a new run")
    return parameters


@dataclass(frozen=True)
class Mix:
    """A set of rules: a base model, and the rules added to it."""

    base: Base
    added: tuple[Rule, ...] = ()
    grid: Grid = field(default_factory=Grid)
    evidence: Mapping[str, Evidence] = field(default_factory=dict)
    """Users' kinds of evidence, by name."""

    def __post_init__(self) -> None:
        if self.base.grid and self.grid.thetas * self.grid.size ** len(self.axes) > _MOST_GRID_RULES:
            raise ModelError(
                f"{self.name} would have over {_MOST_GRID_RULES:,} rules. "
                "Use fewer kinds of evidence or a smaller grid."
            )
        names = [name for name, _ in self._parameters(2)]
        for name in names:
            if names.count(name) > 1:
                raise ModelError(f'{self.name} has two parameters called "{name}". Add each rule once, or rename one.')

    @property
    def name(self) -> str:
        return "+".join([self.base.name, *(rule.label for rule in self.added)])

    @property
    def axes(self) -> tuple[str, ...]:
        """The grid's axes, in the kernel's order."""
        own = tuple(f"nu_{name}" for name in self.evidence)
        return (*self.base.axes[:-1], *own, *self.base.axes[-1:])

    @property
    def weighted(self) -> tuple[Rule, ...]:
        """The rules that have a mass of their own."""
        return (Tremble(), *self.added) if self.base.herd else self.added

    @property
    def rules(self) -> tuple[Rule, ...]:
        return (self.base.rule, *self.weighted) if self.base.rule else self.weighted

    def parameters(self, actions: int = 2) -> dict[str, Parameter]:
        """The parameters by name, for games of up to this many actions."""
        return dict(self._parameters(actions))

    def _parameters(self, actions: int) -> Iterator[tuple[str, Parameter]]:
        base, top = self.base, self.grid.top
        for name in sorted(self.axes, key=lambda axis: axis not in EVIDENCE):
            meaning = f"{'mean ' * base.grid}weight of {EVIDENCE.get(name, name[3:])} evidence"
            if base.grid:
                yield name, Parameter(0, top, meaning, kind="nu")
            else:
                yield name, Parameter(0, top, meaning, likely=(top / 1000, top / 20), log_from=top / 1000)
        if base.theta == "free":
            yield "theta", Parameter(0, 1, f"{'mean ' * base.grid}weight of the latest period in a forecast")
        if base.grid:
            yield (
                "sigma",
                Parameter(0.1, 10, "spread of the first rules, in grid steps", likely=(0.2, 3), log_from=0.1),
            )
        if base.herd:
            yield "delta_herd", mass("first share of the herd rules")
            yield "epsilon", mass("first share of uniform trembles")
        if base.gain:
            yield (
                "beta0",
                Parameter(0, 1, "share of a rule's log-propensity that is kept", likely=(0.5, 1), log_from=-0.1),
            )
            meaning = "response of rules' propensities to their payoffs"
            yield ("beta1", Parameter(0, 100, meaning, likely=(0.05, 10), log_from=0.2, per_payoff=True, kind="gain"))
        if base.grid:
            yield "tau", Parameter(0, 1, "share of what was learned that carries into a new run")
        if base.rule:
            yield from (engine_parameters(base.rule) | dict(base.rule.for_actions(actions))).items()
        for rule in self.added:
            yield rule.mass_name, mass(f"{'first ' * bool(base.gain)}share of the {rule.name} rule")
            yield from engine_parameters(rule).items()
            yield from rule.for_actions(actions).items()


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
