"""The built-in models and rules, by name."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from rulelearning.rules.belief import WeightedFictitiousPlay
from rulelearning.rules.cooperation import Cooperation, Reciprocity, TitForTat
from rulelearning.rules.ewa import Ewa, SelfTuningEwa
from rulelearning.rules.experimentation import Imitation, RandomBeliefs, RandomChoice
from rulelearning.rules.reinforcement import Reinforcement
from rulelearning.rules.rule import Rule
from rulelearning.rules.simple import Constant, Equilibrium, Inertia, Tremble


@dataclass(frozen=True)
class Base:
    """A model before any rule is added to it: a configuration of the one engine."""

    name: str
    summary: str
    _: KW_ONLY
    axes: tuple[str, ...] = ()
    """The weights of the kinds of evidence that it uses."""
    grid: bool = False
    """False where the mean rule is the only evidence rule."""
    theta: Literal["free", "fictitious"] | None = None
    herd: bool = False
    """Whether it has the herd rules and the tremble."""
    gain: Literal["beta1", "(1 - beta0) beta1"] | None = None
    """None where rules are mixed in fixed shares."""
    rule: Rule | None = None
    """The rule that stands in place of evidence rules."""


def alone(rule: Rule) -> Base:
    return Base(rule.label, summary_of(type(rule)), rule=rule)


def summary_of(rule: type[Rule]) -> str:
    return (vars(rule).get("__doc__") or "").strip().split("\n")[0].rstrip(".")


_LEVELS = ("nu1", "nu2", "nu3")
DEFAULT = "stahl-haruvy2002"

BASES = {
    base.name: base
    for base in (
        Base(
            DEFAULT,
            "Rule learning over evidence rules, herd rules and a tremble",
            axes=_LEVELS,
            grid=True,
            theta="free",
            herd=True,
            gain="beta1",
        ),
        Base(
            "stahl2001",
            "Rule learning over evidence rules, with the herd as evidence",
            axes=("nu0", *_LEVELS),
            grid=True,
            theta="free",
            gain="(1 - beta0) beta1",
        ),
        Base(
            "nash-learning",
            "Rule learning over the weight of Nash evidence",
            axes=("nu3",),
            grid=True,
            gain="(1 - beta0) beta1",
        ),
        Base(
            "cournot-learning",
            "Rule learning over level-1 rules",
            axes=("nu1",),
            grid=True,
            theta="free",
            gain="(1 - beta0) beta1",
        ),
        Base("nash", "A logit reply to the Nash prior", axes=("nu3",)),
        Base("cournot", "A logit reply to an adaptive forecast", axes=("nu1",), theta="free"),
        Base("fictitious-play", "A logit reply to the mean of past play", axes=("nu1",), theta="fictitious"),
        Base("replicator", "Rule learning over one constant rule per action", rule=Constant(), gain="beta1"),
        Base("uniform", "Uniform play", rule=Tremble()),
    )
}

RIVALS: tuple[type[Rule], ...] = (Ewa, SelfTuningEwa, Reinforcement, WeightedFictitiousPlay)
"""The built-in rules that are models on their own."""

_ALL: tuple[type[Rule], ...] = (
    RandomChoice, Imitation, RandomBeliefs, Reciprocity, Cooperation, TitForTat, Equilibrium, Constant,
    *RIVALS, Inertia,
)  # fmt: skip
RULES = {rule.name: rule for rule in _ALL}
