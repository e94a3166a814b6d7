"""What a power study says."""

from __future__ import annotations

from collections.abc import Iterator

from rulelearning.core.words import counted, listing
from rulelearning.planning.power import Power
from rulelearning.report.phrases import failure_notes
from rulelearning.report.table import Table, of_frame


def _size(study: Power, sessions: int) -> str:
    each = study.split(sessions)
    if len(set(each.values())) == 1:
        return f"{counted(min(each.values()), 'session')} per treatment ({sessions:,} in all)"
    parts = listing(f"{n:,} with {name}" for name, n in each.items())
    return counted(sessions, "session") + f" ({parts})" * bool(each)


def _answer(study: Power) -> Iterator[str]:
    table, target = study.rejection, f"A power of {100 * study.target:g}%"
    if study.needed:
        yield f"{target} is reached with {_size(study, study.needed)}, the fewest of those tried."
    elif len(table):
        yield f"{target} is not reached with {_size(study, table.index[-1])}, the most that were tried."
    if study.fewest > max(sum(study.treatments.values()), 1):
        yield f"With fewer than {_size(study, study.fewest)}, no p-value can be as small as {study.alpha:g}."


def power_tables(study: Power) -> list[Table]:
    title = (
        f"{study.model_name}, {study.level} level: estimates from "
        f"{counted(study.replicates, 'simulated experiment')} of each size"
    )
    notes = ["95% of the estimates lay between low and high.", *failure_notes(study.failures, study.trials)]
    tables = [of_frame(study.recovery.dropna(subset="median"), title, notes)]
    if study.null is not None:
        title, table = f"Power of the {100 * study.alpha:g}% test of the null {study.null}", study.rejection
        note = "Each simulated experiment is tested as a real one would be."
        note += " A likelihood ratio rejects above the critical value, which is simulated from the null." * bool(
            table["critical"].notna().any()
        )
        table = table.assign(least_p=table["least_p"].where(table["least_p"] > study.alpha / 5))
        shown = table.filter(["per_treatment", "power", "se", "experiments", "critical", "least_p"])
        shown.columns = shown.columns.str.replace("_", " ")
        tables.append(of_frame(shown, title, [*_answer(study), note]).trimmed())
    return tables
