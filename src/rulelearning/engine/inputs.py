"""What the kernel is given, and what it gives back. A *cell* is one period of one stream."""

from typing import NamedTuple

from rulelearning.core.arrays import Floats, Ints

# The kernel's variables lie in one vector, and each has a *slot* there and in the scores. After these come
# each axis's ν̄ and height in turn, then each family's log mass, then the tabled rules' own parameters.
BETA0, GAIN, TAU, SIGMA, THETA, AXES = range(6)

# Kinds of evidence. From GIVEN up they are read from a table.
HERD, LEVEL1, LEVEL2, NASH, GIVEN = range(5)

# Families of rules. From TABLED up their play is read from a table.
EVIDENCE_FAMILY, HERD_FAMILY, TABLED = range(3)

# The mixture's rows: the whole grid as one, the mean rule, a herd rule per θ, then the tabled rules.
GRID_ROW, MEAN_ROW, HERD_ROWS = range(3)

# The columns of `Plan.rules`. MEMBER is −1, or the action to which the rule is tied.
FAMILY, MEMBER, IN_LOGS, OWN_REWARD, LEVEL_THETA, LEVEL_TAU = range(6)

# The values of `History.opens`.
SAME_RUN, NEW_RUN, NEW_GAME = range(3)


class History(NamedTuple):
    """The streams, end to end. A row that starts with NaN is unknown."""

    starts: Ints  # [streams + 1]
    side: Ints  # [cells]
    opens: Ints  # [cells]
    shown: Floats  # [cells, actions]: p
    own: Floats  # [cells, actions]: p of the learner's own role
    earned: Floats  # [cells, actions]: u
    counts: Floats  # [cells, actions]: n
    sizes: Ints  # [sides, 2]: the own and the other role's number of actions
    matrices: Floats  # [sides, 2, actions, actions]: their payoffs
    ties: Floats  # [sides]: how near the best the other role's best replies are
    nash: Floats  # [sides, actions]: y3


class Plan(NamedTuple):
    """A model's structure. The kernel is compiled for the lengths of `nus` and `thetas`."""

    nus: tuple[float, ...]  # one axis of the grid, from 0 up
    thetas: tuple[float, ...]  # the grid's θ, then spare places up to a multiple of 8, the last for θ̄
    kinds: Ints  # [axes]
    digits: Ints  # [blocks, axes − 1]: each block's place on the outer axes; no blocks, no grid
    rules: Ints  # [tabled rules, 6]
    tangents: Ints  # [tangents, 2]: a tabled rule and the slot of one of its parameters
    theta_steps: int  # one less than the number of the grid's θ; 0 where θ is no axis
    fictitious: bool
    two_roles: bool
    learns: bool


class Tables(NamedTuple):
    """What rules and evidence that are written in NumPy do in each cell."""

    column: Ints  # [cells]
    play: Floats  # [tabled rules, actions + 1, columns]: the play or its log, then the rule's own reward
    slopes: Floats  # [tangents, actions + 1, columns]
    share: Floats  # [tabled rules, columns]: the log of the rule's share of its family's mass
    level: Floats  # [tabled rules, columns]: a¹
    absent: Ints  # [tabled rules, columns]: 1 where the rule is left out of the mixture
    evidence: Floats  # [given, columns, actions, thetas]
    mean_evidence: Floats  # [given, 2, actions, columns]: at θ̄, and its slope


class Results(NamedTuple):
    """Filled by the kernel, which skips any that is empty."""

    terms: Floats  # [cells]: Σ n ln p̂
    predictions: Floats  # [cells, actions]: p̂
    scores: Floats  # [cells, 1, slots]: the slopes of the terms; or [cells, actions, slots]: those of ln p̂
    row_shares: Floats  # [cells, rows]: φ
    grid_shares: Floats  # [cells, blocks × nus × thetas]: φ within the grid
