"""Check what users pass, so that a wrong kind of thing gets a plain message."""

import numpy as np

from rulelearning.core.errors import DataError, ModelError
from rulelearning.core.words import suggestion
from rulelearning.data.design import Design
from rulelearning.data.experiment import Experiment


def checked(data: Experiment) -> Experiment:
    if not isinstance(data, Experiment):
        raise DataError(f"The data are a {type(data).__name__}. Read them first, with rulelearning.read(…, games=…).")
    return data


def expect(given: object, kinds: type | tuple[type, ...], wanted: str) -> None:
    if not isinstance(given, kinds):
        raise ModelError(f"A {type(given).__name__} was given. Give {wanted}.")


def within(data: Experiment, session: str | None) -> Experiment:
    """One session by its label, or all of them."""
    if session is None:
        return data
    if str(session) not in data.sessions:
        raise DataError(f'There is no session "{session}". {suggestion(str(session), data.sessions)}')
    return data.take(np.flatnonzero(data.sessions == str(session)))


def planned(design: Design) -> Design:
    if not isinstance(design, Design):
        raise DataError(
            f"The design is of type {type(design).__name__}. Give a rulelearning.Design, such as data.design."
        )
    return design
