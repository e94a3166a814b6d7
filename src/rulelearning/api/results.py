"""The results of long work. They print well, and turn into JSON."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from rulelearning.api.running import Shown, running
from rulelearning.core.files import PathLike
from rulelearning.core.records import plain, write_record
from rulelearning.data.experiment import Experiment
from rulelearning.inference import saving
from rulelearning.inference.bootstrap import Draws, bootstrap
from rulelearning.inference.checks import Check
from rulelearning.inference.outcomes import to_stored
from rulelearning.inference.planning import Outlook
from rulelearning.inference.replicates import Runner, check_count
from rulelearning.inference.testing import Verdict
from rulelearning.report import checks, fits, formats, studies
from rulelearning.report.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Result:
    """What every public result adds to the record of which it is made."""

    @classmethod
    def of(cls, record: Any, **more: Any) -> Self:
        return cls(**{field.name: getattr(record, field.name) for field in fields(record)}, **more)

    def _tabulate(self) -> list[Table]:
        raise NotImplementedError

    @cached_property
    def _tables(self) -> list[Table]:
        """Kept, since standard errors take work and a notebook asks for two formats."""
        return self._tabulate()

    def __repr__(self) -> str:
        return formats.render(self._tables)

    def _repr_html_(self) -> str:
        return formats.render(self._tables, "html")


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Result, Draws):
    """A fit's standard errors, intervals and draws."""

    def _tabulate(self) -> list[Table]:
        return [fits.fit_table(self.fit, self)]

    def plot(self, parameters: Sequence[str] | None = None) -> Figure:
        """See `rulelearning.plot.bootstrap`."""
        from rulelearning.api import plot

        return plot.bootstrap(self, parameters)

    def extend(
        self,
        replicates: int,
        *,
        checkpoint: PathLike | None = None,
        jobs: int | None = None,
        executor: Any = None,
        progress: Shown = False,
    ) -> Bootstrap:
        """The same as if these further replicates had been asked for at once."""
        check_count(replicates, "replicates")
        with running(jobs, executor, progress) as workers:
            count, runner = len(self.outcomes) + replicates, Runner(workers, checkpoint)
            return self.of(bootstrap(self.fit, count, kind=self.kind, seed=self.seed, runner=runner, earlier=self))

    def to_dict(self) -> dict[str, Any]:
        """The fit's record, with the bootstrap in it."""
        own = {
            "kind": self.kind,
            "assumes": self.assumes,
            "seed": self.seed,
            "replicates": len(self.outcomes),
            "failed": len(self.failures),
            "se": self.se.to_dict(),
            "ci": self.ci().to_dict("index"),
            "touches_bound": self.touches_bound(),
            "profiles": {name: asdict(profile) for name, profile in self.profiles.items()},
            "draws": [to_stored(outcome) for outcome in self.outcomes],
        }
        return saving.to_record(self.fit) | {"bootstrap": plain(own)}

    def save(self, path: PathLike) -> None:
        """Write the fit with its draws. `rulelearning.load(path).saved_bootstrap` is this again."""
        write_record(path, self.to_dict())


@dataclass(frozen=True, eq=False, repr=False)
class LRTest(Result, Verdict):
    """A likelihood-ratio test."""

    simulated: bool = False
    """Whether the data were."""

    def _tabulate(self) -> list[Table]:
        return [studies.verdict_table(self, self.simulated)]

    def plot(self, *, ax: Axes | None = None) -> Figure:
        """See `rulelearning.plot.null_distribution`."""
        from rulelearning.api import plot

        return plot.null_distribution(self, ax=ax)

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(asdict(self)))


@dataclass(frozen=True, eq=False, repr=False)
class Power(Result, Outlook):
    """What a planned design can show, by its number of sessions."""

    def _tabulate(self) -> list[Table]:
        return studies.power_tables(self)

    def plot(self, *, ax: Axes | None = None) -> Figure:
        """See `rulelearning.plot.power`."""
        from rulelearning.api import plot

        return plot.power(self, ax=ax)

    def to_dict(self) -> dict[str, Any]:
        tables = {name: getattr(self, name).reset_index().to_dict("records") for name in ("recovery", "rejection")}
        return dict(plain({field.name: getattr(self, field.name) for field in fields(self)} | tables))


@dataclass(frozen=True, eq=False, repr=False)
class PredictiveCheck(Result, Check):
    """Whole runs simulated from a fit, beside the data's: `paths`, `final`, `rates` and `overall`."""

    session: str | None = None
    """The one session that was checked, if not all were."""

    def _tabulate(self) -> list[Table]:
        return checks.check_tables(self)

    @property
    def data(self) -> Experiment:
        return self.fit.data

    def plot(self, game: str | None = None, *, role: str | None = None) -> Figure:
        """See `rulelearning.plot.shares`."""
        from rulelearning.api import plot

        return plot.shares(self, game, role=role)
