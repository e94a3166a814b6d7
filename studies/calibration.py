"""Do 95% intervals cover, and do 5% tests reject a true null 5% of the time?"""

from dataclasses import replace
from functools import partial

import numpy as np
from rulelearning.inference.estimate import ENOUGH_SESSIONS
from rulelearning.inference.refitting import Refitter

import rulelearning as rl
from rulelearning.inference import testing
from rulelearning.inference.intervals import accepted, cut_off, percentile_interval
from rulelearning.inference.p_values import chi2_p_value, simulated_p_value
from studies import store
from studies.worlds import MODEL, TRUTH, experiment

INTERIOR = ["nu1", "theta", "sigma", "delta_herd", "epsilon", "beta1", "tau"]
DRAWS = 59
"""The fewest replicates that reach the tails of a 95% interval from 25 sessions."""
NULL_DRAWS = testing.FIRST_LOOK
"""With these 19, a 5% test rejects only if none reaches the observed statistic."""

TARGETS = {("target", 25, "unlike"): 1, ("target", 5, "unlike"): 1}
COUNTS = {
    ("coverage", 25, "alike"): 192,
    ("coverage", 25, "unlike"): 96,
    ("coverage", 5, "alike"): 256,
    ("coverage", 5, "unlike"): 160,
    ("no-learning", 25, "alike"): 320,
    ("no-learning", 5, "alike"): 384,
    ("no-reciprocity", 25, "alike"): 320,
    ("no-reciprocity", 5, "alike"): 384,
    ("no-learning", 25, "unlike"): 96,
    ("no-learning", 5, "unlike"): 128,
    ("no-reciprocity", 25, "unlike"): 96,
    ("no-reciprocity", 5, "unlike"): 128,
    ("nu1", 25, "alike"): 128,
    ("nu1", 25, "unlike"): 128,
    ("nu1", 5, "alike"): 128,
    ("nu1", 5, "unlike"): 128,
}


def target(job):
    """What one fit for all sessions estimates where they differ: its value on 3,000 of them."""
    (_, sessions, kind), _ = job
    data = experiment(sessions, kind, TRUTH, "target", times=3000 // sessions)
    return Refitter(rl.model(MODEL).spec, {}, [TRUTH])(data, np.random.default_rng(0)).named


def surely_covers(boot, name, value):
    """Whether the interval will hold the value, whatever the remaining replicates are."""
    draws, sessions = boot.draws[name].to_numpy(), boot.fit.sample.sessions
    if profile := boot.profiles.get(name):
        low, high = accepted(profile, cut_off(0.95, profile.design_effect, sessions))
    else:
        low = percentile_interval(np.pad(draws, (0, DRAWS - len(draws)), constant_values=1e9), 0.95, sessions)[0]
        high = percentile_interval(np.pad(draws, (0, DRAWS - len(draws)), constant_values=-1e9), 0.95, sessions)[1]
    return low <= value <= high


def coverage(fit, truth, seed):
    """Whether `fit.bootstrap(DRAWS)` covers each value, with no more replicates than it takes to know.

    A parameter without an estimate has no interval, and is left out.
    """
    truth = {name: value for name, value in truth.items() if name in fit.free}
    boot = fit.bootstrap(2, seed=seed, jobs=1)
    while len(boot.draws) < DRAWS:
        if all(surely_covers(boot, name, value) for name, value in truth.items()):
            return dict.fromkeys(truth, True)
        boot = boot.extend(3, jobs=1)
    ends = boot.ci()
    return {name: bool(ends["low"][name] <= value <= ends["high"][name]) for name, value in truth.items()}


def _cheapest_first(replicate):
    """Every simulated pair of statistics, with those that need the whole search last."""
    hasty, pairs = replace(replicate, rival=None), []
    for number in range(NULL_DRAWS):
        pairs.append(hasty(number))
        if not replicate.is_near(pairs[-1][0]):
            yield pairs[-1]
    statistics = np.array(pairs)[:, 0]
    for number in np.argsort(-statistics).tolist():
        if replicate.is_near(statistics[number]):
            yield pairs[number] if testing.is_far_from_significance(replicate.rival, statistics) else replicate(number)


def size(restricted, full, seed):
    """Whether `rl.lr_test` with NULL_DRAWS rejects at 5%, with no more simulations than it takes to know."""
    observed, replicate = testing.prepare(restricted, full, seed)
    rejects = np.array([observed.statistic > 0, observed.statistic > 0 and full.sample.sessions >= ENOUGH_SESSIONS])
    pairs = _cheapest_first(replicate)
    while rejects.any() and (pair := next(pairs, None)):
        rejects &= [simulated_p_value(own, np.array([x])) < 1 for own, x in zip(observed, pair, strict=True)]
    chi2 = chi2_p_value(observed.statistic, full.n_parameters - restricted.n_parameters)
    return {"simulated": bool(rejects[0]), "clustered": bool(rejects[1]), "chi2": chi2 <= 0.05}


def trial(targets, job):
    (what, sessions, kind), number = job
    values = TRUTH | ({"beta1": 0} if what == "no-learning" else {})
    data, basic = experiment(sessions, kind, values, "trial", what, number), rl.model(MODEL)
    fit = basic.fit(data, jobs=1)
    truth = TRUTH if kind == "alike" else targets["target", sessions, kind][0]
    if what == "coverage":
        return coverage(fit, {name: truth[name] for name in INTERIOR}, number)
    if what in truth:
        return size(basic.fit(data, fix={what: truth[what]}, jobs=1), fit, number)
    if what == "no-learning":
        return size(basic.fit(data, fix={"beta0": 1, "beta1": 0}, jobs=1), fit, number)
    return size(fit, rl.model(f"{MODEL}+reciprocity").fit(data, jobs=1), number)


def main():
    options = store.arguments(__doc__, "calibration.jsonl")
    targets = store.run(target, TARGETS, options.store, jobs=options.jobs)
    results = store.run(partial(trial, targets), COUNTS, options.store, options.scale, options.jobs)
    intervals, tests = [], []
    for (what, sessions, kind), trials in results.items():
        if what == "coverage":
            rates = [store.rate([t[name] for t in trials if name in t]) for name in INTERIOR]
            intervals.append([sessions, kind, len(trials), *rates])
        else:
            rates = {key: store.rate([t[key] for t in trials]) for key in ("simulated", "clustered", "chi2")}
            rates |= {} if sessions >= ENOUGH_SESSIONS else {"clustered": "–"}
            tests.append([sessions, kind, what, len(trials), *rates.values()])
    print(store.markdown(["sessions", "they are", "trials", *INTERIOR], intervals), end="\n\n")
    print(store.markdown(["sessions", "they are", "null", "trials", "simulated p", "clustered p", "χ²"], tests))


if __name__ == "__main__":
    main()
