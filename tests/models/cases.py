"""Small, awkward experiments with random choices, which both the package and the reference can read."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import reference

import rulelearning as rl

DATA = Path(__file__).parents[1] / "data"
GOLDEN = json.loads((DATA / "golden.json").read_text())
LEVELS = ["population", "individual"]
GRIDS = ["stahl-haruvy2002", "stahl2001", "nash-learning", "cournot-learning"]
RIVALS = ["ewa", "self-tuning-ewa", "reinforcement", "weighted-fictitious-play"]
MODELS = [*GRIDS, "nash", "cournot", "fictitious-play", "replicator", "uniform", *RIVALS]
ADDED = ["random-choice", "imitation", "random-beliefs", "reciprocity", "cooperation", "tit-for-tat"]
ADDED += ["equilibrium", "constant", *RIVALS, "inertia"]
EVERYTHING = "+".join(["stahl-haruvy2002", *ADDED])

VALUES = {name: value for row in GOLDEN for name, value in row["params"].items()} | {
    "nu0": 0.3, "nu1": 0.09, "nu2": 0.012, "nu3": 0.002, "theta": 0.613, "sigma": 0.8, "delta_herd": 0.21,
    "epsilon": 0.09, "beta0": 0.9, "beta1": 0.02, "tau": 0.4, "threshold": 0.31, "tau_reciprocity": 0.75,
    "nu_level3": 0.03, "trend_weight": 0.7, "trend_lambda": 0.06, "regret_weight": 0.6, "theta_dreamer": 0.5,
    "pair_lambda": 0.04,
}  # fmt: skip


def table(payoffs, actions="ABCDE", **more):
    return {"actions": list(actions[: len(payoffs)]), "payoffs": payoffs, **more}


EFFORT = [[70, 50, 30], [60, 80, 65], [45, 72, 90]]
GAMES = reference.paper_games() | {
    "stag": table([[4, 0], [3, 3]]),
    "market": {
        "roles": {
            "buyer": table([[5, 0, 2], [1, 4, 3]]),
            "seller": table([[0, 30], [20, 5], [12, 14]], "XYZ"),
        }
    },
    "minimum": table(EFFORT, "123", players=3, statistic="minimum"),
    "median": table(EFFORT, "123", players=3, statistic="median"),
    "maximum": table(EFFORT, "123", players=3, statistic="maximum"),
}


def values_for(model, **changes):
    """Interior values of all of a model's parameters, different for each type."""
    model = rl.model(model) if isinstance(model, str) else model
    values = {}
    for name in model.parameters.index:
        prefix, _, own = name.rpartition(".")
        value = VALUES.get(own, 0.3 if own.startswith("share") else 0.04)
        values[name] = value * (0.8 ** (int(prefix[4:]) - 1) if prefix else 1)
    return values | changes


@dataclass
class Lab:
    frame: pd.DataFrame
    games: dict
    feedback: str = "session"

    @cached_property
    def data(self):
        games = {name: rl.Game(**game, name=name) for name, game in self.games.items()}
        return rl.read(self.frame, games=games, feedback=self.feedback)

    def reference(self, function, model, params, level, **options):
        return function(self.frame, self.games, model, params, level=level, feedback=self.feedback, **options)


def lab(sessions, *, feedback="session", group=None, pairs=False, gaps=0.12, seed=0):
    """`sessions` lists (subjects, [(game, periods), …]). Roles alternate, and swap from run to run."""
    rng, rows = np.random.default_rng(seed), []
    for session, (subjects, runs) in enumerate(sessions, 1):
        for run, (game, periods) in enumerate(runs, 1):
            roles = list(GAMES[game].get("roles", [None]))
            for period in range(1, periods + 1):
                shift, size = 2 * rng.integers(subjects) + 1, group or subjects
                for subject in range(subjects):
                    role = roles[(subject + run) % len(roles)]
                    actions = (GAMES[game]["roles"][role] if role else GAMES[game])["actions"]
                    lost = rng.random() < gaps or (gaps and (session, run, period) == (1, 1, 3))
                    row = {"session": session, "run": run, "game": game, "period": period, "subject": subject}
                    row |= {"action": None if lost else rng.choice(actions)} | ({"role": role} if role else {})
                    row |= {"group": subject // size} if group else {}
                    row |= {"partner": subject // size * size + (shift - subject) % size} if pairs else {}
                    rows.append(row)
    frame = pd.DataFrame(rows)
    return Lab(frame, {game: GAMES[game] for game in frame.game.unique()}, feedback)


def history(*subjects, game=GAMES["16"]):
    """One string of actions per subject, with a dot for a missing choice."""
    rows = [
        {"period": t, "subject": i, "action": None if action == "." else action}
        for i, actions in enumerate(subjects)
        for t, action in enumerate(actions)
    ]
    return Lab(pd.DataFrame(rows).assign(game="g"), {"g": game})


def _unnamed_partners():
    paired = lab([(4, [("16", 5), ("13", 3)])], feedback="partner", pairs=True)
    choices = paired.frame.set_index(["run", "period", "subject"]).action
    theirs = choices[pd.MultiIndex.from_frame(paired.frame[["run", "period", "partner"]])].to_numpy()
    return Lab(paired.frame.drop(columns="partner").assign(partner_action=theirs), paired.games, "partner")


_TWO_RUNS, _MARKET = [("16", 4), ("13", 3)], [("market", 4), ("market", 3)]
_LABS = {
    "ragged": lambda: lab(
        [(3, [("16", 5), ("I", 3), ("stag", 2)]), (2, [("9", 1), ("9", 4), ("12", 3)]), (4, [("13", 2)])]
    ),
    "groups": lambda: lab([(6, _TWO_RUNS)], feedback="group", group=3),
    "groups-shown-all": lambda: lab([(6, _TWO_RUNS)], group=3),
    "pairs": lambda: lab([(4, _TWO_RUNS)], feedback="partner", pairs=True),
    "pairs-shown-all": lambda: lab([(4, _TWO_RUNS)], pairs=True),
    "pairs-shown-group": lambda: lab([(8, _TWO_RUNS)], feedback="group", group=4, pairs=True),
    "unnamed-partners": _unnamed_partners,
    "two-roles": lambda: lab([(5, _MARKET), (2, [("market", 3)])]),
    "two-roles-paired": lambda: lab([(4, _MARKET)], feedback="partner", pairs=True),
    "roles-then-none": lambda: lab([(4, [("market", 4), ("16", 3)])]),
    "order": lambda: lab([(6, [("minimum", 4), ("median", 3), ("maximum", 2)])], feedback="group", group=3),
    "order-shown-all": lambda: lab([(5, [("minimum", 6), ("16", 2)])], gaps=0.25),
}
LABS = list(_LABS)


@cache
def named(name):
    return _LABS[name]()


def simulated(model, values, sessions=(("16", "13"), ("19", "12")), *, seed=0, **design):
    model = rl.model(model) if isinstance(model, str) else model
    design = rl.Design(sessions, **{"periods": 6, "subjects": 8} | design)
    return model.simulate(design, values, seed=seed, jobs=1)
