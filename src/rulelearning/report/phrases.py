"""Titles and notes that several kinds of result share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from rulelearning.core.words import counted, listing
from rulelearning.estimation.fit import Fit


def heading(model: str, level: str, feedback: str = "session", rescale: bool | str = True) -> str:
    """At the population level every subject is taken to see its session, so feedback is then not named."""
    seen = [f"{feedback} feedback"] * (level == "individual")
    scale = ["payoffs not rescaled"] * (not rescale) + ["one payoff scale for all games"] * (rescale == "experiment")
    return ", ".join([model, f"{level} level", *seen, *scale])


def simulated_tag(simulated: bool) -> str:
    return " (simulated data)" * simulated


def size_of(fit: Fit) -> str:
    sample = fit.sample
    subjects = sample.subjects if fit.level == "individual" else None
    clusters = {sample.cluster_noun: sample.clusters} if sample.cluster_noun != "session" else {}
    sizes = {
        "session": sample.sessions,
        **clusters,
        "subject": subjects,
        "period": sample.periods,
        "choice": fit.n_choices,
    }
    return ", ".join(counted(n, noun) for noun, n in sizes.items() if n) + simulated_tag(sample.simulated)


def failure_notes(failures: Mapping[int, str], total: int) -> list[str]:
    if not failures:
        return []
    reasons = listing((f"{n} × {reason}" for reason, n in Counter(failures.values()).most_common()), 3)
    return [f"{len(failures):,} of {counted(total, 'replicate')} failed, and are left out: {reasons}"]
