"""The independent units of an experiment: its matching groups, or those of a column that the user names."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from rulelearning.core.arrays import Floats, Ints
from rulelearning.core.errors import DataError
from rulelearning.core.words import counted
from rulelearning.data.experiment import MISSING, Experiment
from rulelearning.data.streams import Streams

FEW, MANY = 5, 10
"""With under FEW clusters, inference rests on the model. From MANY on, they can be resampled."""


class Clusters(NamedTuple):
    noun: str
    """What one of them is called."""
    of_stream: Ints
    """MISSING for a stream whose cluster made no choice."""
    choices: Floats
    """Each one's number."""

    @classmethod
    def numbered(cls, noun: str, keys: Ints, streams: Streams) -> Clusters:
        key = np.unique(keys, return_inverse=True)[1]
        choices = np.bincount(key, np.add.reduceat(streams.counts.sum(axis=1), streams.starts[:-1])).astype(float)
        return cls(noun, np.where(choices > 0, np.cumsum(choices > 0) - 1, MISSING)[key], choices[choices > 0])

    def __str__(self) -> str:
        return counted(len(self.choices), self.noun)

    def usable(self, streams: Ints | None = None) -> int:
        """The number of them that hold these streams, but no more than twice Kish's effective number.

        So one large session beside some tiny ones does not pass for many.
        """
        held = self.choices if streams is None else self.choices[np.setdiff1d(self.of_stream[streams], MISSING)]
        return min(len(held), int(2 * held.sum() ** 2 / (held @ held))) if len(held) else 0


def matching_groups(data: Experiment) -> Ints:
    """A number for each subject, equal for those who are linked by meeting or seeing one another."""
    session = np.repeat(np.arange(data.n_sessions), data.n_subjects)
    if data.feedback == "session" or (data.group is None and data.partner is None):
        return session
    from scipy.sparse import coo_array, csgraph

    subject, position = data.slot_subjects(), data.slot_positions()
    group, partner = (np.full_like(subject, MISSING) if own is None else own for own in (data.group, data.partner))
    # A group in a round is a node too. Whoever met a stranger who is not named may have met anyone in the session.
    met = data.partner_action is not None and data.partner_action != MISSING
    open_session = np.isin(session, session[subject[met & (group == MISSING) & (partner == MISSING)]])[subject]
    links = [
        (group != MISSING, len(session) + np.arange(len(subject)) - position + group),
        (partner != MISSING, subject - position + partner),
        (open_session, subject - position),
    ]
    ends = np.concatenate([[subject[linked], other[linked]] for linked, other in links], axis=1)
    size = len(session) + len(subject)
    graph = coo_array((np.ones(ends.shape[1], dtype=bool), (ends[0], ends[1])), shape=(size, size))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1][: len(session)])


def _by_column(streams: Streams, name: str) -> Ints:
    data = streams.data
    codes = data.column(name).codes.astype(np.int64)
    within = [field.casefold() for key, field in data.reading.columns if key in ("subject", "group")]
    if name.casefold() in ("subject", "group", *within):
        # These may be numbered afresh in each session.
        codes = np.where(codes == MISSING, MISSING, codes + data.slot_sessions() * (codes.max() + 1))
    slots = streams.slot if streams.level == "individual" else np.arange(len(codes))
    stream = streams.stream if streams.level == "individual" else streams.stream[streams.cell_of_slot]
    chose = data.action[slots] != MISSING
    own = pd.Series(codes[slots][chose]).groupby(stream[chose])
    if len(wrong := np.flatnonzero((codes[slots][chose] == MISSING) | (codes[slots][chose] != own.transform("first")))):
        learner = "subject" if streams.level == "individual" else "session, at the population level"
        raise DataError(
            f'{data.place(int(slots[chose][wrong[0]]))}: "{name}" is blank or changes, but a cluster needs one '
            f"value for each {learner}. Name another column."
        )
    return own.first().reindex(range(len(streams)), fill_value=MISSING).to_numpy()


def clusters_of(streams: Streams, column: str | None = None, *, whole_sessions: bool = False) -> Clusters:
    """With `whole_sessions`, as where they share a random shift, no cluster may split one."""
    keys, data = streams.session, streams.data
    if column is not None:
        keys = _by_column(streams, column)
    elif streams.level == "individual" and not whole_sessions:
        keys = matching_groups(data)[data.subject_starts[streams.session] + streams.position]
    found, sessions = Clusters.numbered("", keys, streams), Clusters.numbered("session", streams.session, streams)
    pairs = np.unique(np.column_stack([found.of_stream, sessions.of_stream])[found.of_stream != MISSING], axis=0)
    if len(pairs) == len(found.choices) == len(sessions.choices):
        return sessions
    if whole_sessions and len(pairs) > len(sessions.choices):
        raise DataError(f'"{column}" splits sessions, which share a random shift. Leave the cluster out.')
    return found._replace(noun="matching group" if column is None else f'"{column}" cluster')
