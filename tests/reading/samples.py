"""Small files in the shapes that laboratories produce."""

import numpy as np
import pandas as pd

from rulelearning.games.game import Game

BINARY = Game([[3, 0], [5, 1]], [0, 1])


def lab(sessions=1, periods=4, subjects=4, seed=0):
    """A clean tidy table, with the actions 0 and 1."""
    session, period, subject = np.indices((sessions, periods, subjects)).reshape(3, -1) + 1
    action = np.random.default_rng(seed).integers(2, size=len(period))
    return pd.DataFrame({"session": session, "period": period, "subject": subject, "action": action})


def otree(frame, **fields):
    """The table as a per-app export. A field's name has `__` for the dot."""
    columns = {
        "participant.code": "p" + frame.session.astype(str) + frame.subject.astype(str),
        "player.choice": frame.action,
        "group.id_in_subsession": 1,
        "subsession.round_number": frame.period,
        "session.code": frame.session,
    }
    return pd.DataFrame(columns | {name.replace("__", ".", 1): value for name, value in fields.items()})


def stopped(index, played, pages, app="pd", page="Choice"):
    """An export of 6 rounds with initial=0, by each participant's page; and the choices that they made."""
    frame = lab(periods=6, subjects=len(index))
    own = frame.subject - 1
    frame["action"] = (frame.action | (frame.period == 1)).where(frame.period <= np.take(played, own))
    export = otree(
        frame.fillna(0).astype(int),
        participant__visited=np.minimum(np.take(index, own), 1),
        participant___index_in_pages=np.take(index, own),
        participant___max_page_index=pages,
        participant___current_app_name=np.broadcast_to(app, len(index))[own],
        participant___current_page_name=np.broadcast_to(page, len(index))[own],
    )
    return export, frame[frame.groupby("subject").action.transform("count") > 0]


def wide(**fields):
    """Two sessions of one participant, who chose 0 in the app a and 1 in the app b."""
    columns = {"participant.code": ["x", "y"], "session.code": ["s1", "s2"]}
    columns |= {name.replace("__", ".").replace("participant.", "participant._"): x for name, x in fields.items()}
    return pd.DataFrame(columns | {"a.1.player.choice": 0, "b.1.player.choice": 1})


def ztree(frame):
    """The table as a session file. Its `run` is the treatment, and its other columns are variables."""
    cells = frame.drop(columns="session").rename(columns={"period": "Period", "subject": "Subject"})
    lines = []
    for (run, _), rows in cells.assign(run=frame.get("run", 1)).groupby(["run", "Period"]):
        rows = rows.drop(columns="run")
        lines += ["\t".join(map(str, ["s", run, "subjects", *row])) for row in [rows.columns, *rows.to_numpy()]]
    return "\n".join(lines)
