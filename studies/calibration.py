"""Do 95% intervals cover, and do 5% tests reject a true null 5% of the time?"""

import numpy as np

import rulelearning as rl
from rulelearning.inference import testing
from rulelearning.inference.fitting import Refitter
from rulelearning.inference.intervals import interval
from studies import store
from studies.worlds import MODEL, TRUTH, experiment

INTERIOR = ["nu1", "theta", "sigma", "delta_herd", "epsilon", "beta1", "tau"]
DRAWS = 59
"""The fewest replicates that reach the tails of a 95% interval from 25 sessions."""
NULL_DRAWS = 19
"""With these, a 5% test rejects only if none reaches the observed statistic, so most trials stop early."""

COUNTS = {
    ("target", 25, "unlike"): 1,
    ("target", 5, "unlike"): 1,
    ("sessions", 25, "alike"): 48,
    ("sessions", 25, "unlike"): 40,
    ("parametric", 5, "alike"): 80,
    ("parametric", 5, "unlike"): 60,
    ("no-learning", 25, "alike"): 120,
    ("no-learning", 5, "alike"): 200,
    ("no-reciprocity", 25, "alike"): 96,
    ("no-reciprocity", 5, "alike"): 160,
    ("no-learning", 25, "unlike"): 32,
    ("no-learning", 5, "unlike"): 60,
    ("no-reciprocity", 25, "unlike"): 24,
    ("no-reciprocity", 5, "unlike"): 48,
}


def target(sessions, kind):
    """What one fit for all sessions estimates where they differ: its value on 3,000 of them."""
    data = experiment(sessions, kind, TRUTH, "target", times=3000 // sessions)
    return Refitter(rl.model(MODEL).spec, {}, [TRUTH])(data, np.random.default_rng(0)).named


def coverage(bootstrap, sessions, kind, number):
    fit = rl.model(MODEL).fit(experiment(sessions, kind, TRUTH, "coverage", number), jobs=1)
    result = fit.bootstrap(DRAWS, kind=bootstrap, seed=number, jobs=1)
    return {"estimates": fit.values, "draws": result.draws.to_dict("list"), "profiles": result.profiles}


def size(null, sessions, kind, number):
    if null == "no-learning":
        data = experiment(sessions, kind, TRUTH | {"beta1": 0}, null, number)
        fits = (
            rl.model(MODEL).fit(data, fix={"beta0": 1, "beta1": 0}, jobs=1),
            rl.model(MODEL).fit(data, jobs=1),
        )
    else:
        data = experiment(sessions, kind, TRUTH, null, number)
        fits = (rl.model(name).fit(data, jobs=1) for name in (MODEL, f"{MODEL}+reciprocity"))
    restricted, full = fits
    observed, replicate = testing.prepare(restricted, full, number)
    rejects = np.array([True, sessions >= 10])
    for draw in range(NULL_DRAWS):
        pairs = zip(observed, replicate(draw), strict=True)
        rejects &= [testing.simulated_p_value(own, np.array([simulated])) < 1 for own, simulated in pairs]
        if not rejects.any():
            break
    chi2 = testing.chi2_p_value(observed.statistic, full.n_parameters - restricted.n_parameters)
    return {
        "simulated": bool(rejects[0]),
        "clustered": bool(rejects[1]),
        "chi2": chi2 <= 0.05,
        "observed": observed,
    }


def trial(job):
    (what, sessions, kind), number = job
    if what == "target":
        return target(sessions, kind)
    return (size if what.startswith("no-") else coverage)(what, sessions, kind, number)


def covers(result, truth, sessions):
    ends = (
        interval(np.array(result["draws"][name]), 0.95, sessions, result["profiles"].get(name, ())) for name in INTERIOR
    )
    return [low <= truth[name] <= high for name, (low, high) in zip(INTERIOR, ends, strict=True)]


def main():
    results = store.run(trial, COUNTS, store.arguments(__doc__, "calibration.jsonl"))
    intervals, tests = [], []
    for (what, sessions, kind), trials in results.items():
        head = [sessions, kind, what, len(trials)]
        if what.startswith("no-"):
            rates = {key: store.rate([t[key] for t in trials]) for key in ("simulated", "clustered", "chi2")}
            tests.append([*head, *(rates | ({} if sessions >= 10 else {"clustered": "–"})).values()])
        elif what != "target":
            truth = TRUTH if kind == "alike" else results["target", sessions, kind][0]
            hits = np.array([covers(t, truth, sessions if what == "sessions" else None) for t in trials])
            intervals.append([*head, *(f"{100 * x:.0f}" for x in hits.mean(axis=0)), store.rate(hits.mean(axis=1))])
    print(
        store.markdown(["sessions", "they are", "bootstrap", "trials", *INTERIOR, "mean"], intervals),
        end="\n\n",
    )
    print(store.markdown(["sessions", "they are", "null", "trials", "simulated p", "clustered p", "χ²"], tests))


if __name__ == "__main__":
    main()
