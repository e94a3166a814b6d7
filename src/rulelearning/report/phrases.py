"""Titles and notes that several kinds of result share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from rulelearning.core.words import counted, listing
from rulelearning.inference.estimate import Estimate


def heading(model: str, level: str, feedback: str = "session", rescale: bool = True) -> str:
    """At the population level every subject is taken to see its session, so feedback is then not named."""
    seen = [f"{feedback} feedback"] * (level == "individual")
    return ", ".join([model, f"{level} level", *seen, *["payoffs not rescaled"] * (not rescale)])


def simulated_tag(simulated: bool) -> str:
    return " (simulated data)" * simulated


def size_of(fit: Estimate) -> str:
    sample = fit.sample
    subjects = sample.subjects if fit.level == "individual" else None
    sizes = {"session": sample.sessions, "subject": subjects, "period": sample.periods, "choice": fit.n_choices}
    return ", ".join(counted(n, noun) for noun, n in sizes.items() if n) + simulated_tag(sample.simulated)


def failure_notes(failures: Mapping[int, str], total: int) -> list[str]:
    if not failures:
        return []
    reasons = listing((f"{n} × {reason}" for reason, n in Counter(failures.values()).most_common()), 3)
    return [f"{len(failures):,} of {counted(total, 'replicate')} failed, and are left out: {reasons}"]
