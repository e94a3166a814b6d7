"""How often does the default search reach the best maximum that a much longer one finds?"""

import numpy as np
from rulelearning.inference.fitting import fit

import rulelearning as rl
from rulelearning.core import seeds
from rulelearning.data.feedback import cut
from rulelearning.models.likelihood import Likelihood
from studies import store

# The model, the sessions (0 for one subject) and the longer search's effort; then the number of data sets.
COUNTS = {
    ("stahl-haruvy2002", 1, 6): 60,
    ("stahl-haruvy2002", 5, 8): 20,
    ("stahl-haruvy2002", 25, 4): 6,
    ("stahl2001", 1, 4): 8,
    ("stahl-haruvy2002", 0, 20): 8,
    ("stahl2001", 0, 20): 20,
}
SOURCES = {
    "stahl-haruvy2002": ["stahl-haruvy2002", "stahl-haruvy2002+reciprocity"],
    "stahl2001": ["stahl2001:S627", "stahl2001:S629", "stahl2001:S810", "stahl2001:S815"],
}


def trial(job):
    """Both searches' log-likelihoods, on sessions of the paper's design that one of its fits played."""
    (name, sessions, effort), number = job
    if (name, sessions) == ("stahl-haruvy2002", 1):
        number += 30  # The search was tuned on the first 30.
    rng, source = seeds.generator(2001, name, sessions, number), SOURCES[name][number % len(SOURCES[name])]
    empty = rl.papers.design(name).layout(rng)
    design = empty.take(rng.permutation(empty.n_sessions)[: sessions or 1]).design
    data = rl.model(source.partition(":")[0]).simulate(design, rl.papers.estimates(source), seed=number, jobs=1)
    streams = cut(data, "population", True) if sessions else cut(data, "individual", True).only(0)
    likelihood = Likelihood(rl.model(name).spec, streams)
    return [fit(likelihood).loglik, fit(likelihood, seed=1, effort=effort).loglik]


def main():
    rows = []
    options = store.arguments(__doc__, "search.jsonl")
    results = store.run(trial, COUNTS, options.store, options.scale, options.jobs)
    for (name, sessions, effort), trials in results.items():
        short = np.maximum(np.diff(trials).ravel(), 0)
        size = f"{sessions} session{'s' * (sessions > 1)}" if sessions else "1 subject"
        rows.append(
            [
                f"`{name}`",
                size,
                effort,
                len(short),
                store.rate(short < 0.1),
                f"{short.mean():.3f}",
                f"{short.max():.2f}",
            ]
        )
    print(
        store.markdown(["model", "data", "longer by", "data sets", "% within 0.1", "mean shortfall", "largest"], rows)
    )


if __name__ == "__main__":
    main()
