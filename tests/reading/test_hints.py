"""Each option that a message offers is run as printed, in the command and in Python."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from reading.samples import BINARY, lab, otree, stopped, wide, ztree

from rulelearning.data.io.read import check

ONE, TWO = lab(), lab(sessions=2)
PARTNER = ((ONE.subject - 1) ^ 1) + 1
CASES = {
    "bots": [otree(ONE, participant___is_bot=1)],
    "some bots": [otree(ONE, participant___is_bot=ONE.subject // 4)],
    "excluded": [otree(ONE, participant__exclude_from_data_analysis=ONE.subject // 4)],
    "practice": [ztree(ONE.eval("period = period - 4"))],
    "treatments": [ztree(TWO.assign(run=TWO.session))],
    "timeout": [TWO.assign(timeout=TWO.session - 1)],
    "initial": [stopped([18, 10, 13, 3], [6, 2, 4, 0], 17)[0]],
    "unshown": [otree(ONE.assign(action=ONE.action * (ONE.period < 4)), player__payoff=4 - ONE.period)],
    "apps": [wide()],
    "configs": [wide(session__config__name=["ab", "ba"]), "--where", "app=a,b"],
    "order": [TWO.assign(session=1, run=np.where(TWO.session == 1, "no fine", "fine"))],
    "afresh": [TWO.assign(session=1, **{"Lab name": TWO.session})],
    "merged": [lab(sessions=4).eval("subject = subject + 4 * session\nTreat = session // 3\nsession = session % 2")],
    "files": [ONE, lab(seed=1)],
    "copies": [ONE.drop(columns="session")] * 2,
    "synonyms": [ONE.rename(columns={"action": "choice"}).assign(decision=1)],
    "two partners": [ONE.assign(x=PARTNER, y=5 - ONE.subject)],
    "noticed": [ONE.assign(x=PARTNER)],
    "supergame": [ONE.assign(supergame=ONE.period // 3)],
    "opponent": [ONE.assign(subject=ONE.subject + 10, opponent=1)],
    "payoff": [ONE.assign(payoff=77)],
    "game": [ONE.assign(game="x")],
    "counts": [pd.DataFrame({"period": 1, "action": [0, 1], "count": 2, "group": [1, 2]})],
}


def said(record):
    return record if isinstance(record, str) else "\n".join(record["warnings"])


@pytest.mark.parametrize("case", CASES)
def test_hints_work_as_printed(command, write, case):
    given = CASES[case]
    texts = [x if isinstance(x, str) else x.to_csv(index=False) for x in given if case != "configs" or x is given[0]]
    files, words = [write(text, f"{i}.csv") for i, text in enumerate(texts)], given[len(texts) :]
    message = said(command(*files, *words, actions="[0, 1]"))
    hints = re.findall(r'(--\w+ (?:"[^"]*"|\S+)) \(in Python, (\w+=[\[{].*?[\]}])\)', message)
    hints = [(typed, python) for typed, python in hints if "FIELD" not in typed]
    assert hints, message
    if case == "counts":  # Its second hint says "also".
        hints = hints[:1]
    for typed, python in hints:
        record = command(*files, *words, *shlex.split(typed), actions="[0, 1]")
        assert isinstance(record, dict), record
        assert said(record) != message
        options = eval(f"dict({python})") | ({"where": {"app": "a,b"}} if words else {})
        assert check(files, BINARY, **options).to_dict()["digest"] == record["digest"]
