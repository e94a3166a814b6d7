"""The changelog's upgrade steps give the digests of version 0.1.0, by which its saved fits know their data."""

import numpy as np
import pandas as pd
import pytest
from reading.samples import BINARY, lab, otree, stopped, wide, ztree

from rulelearning import read

ONE, TWO, LONG, SIX = lab(), lab(sessions=2), lab(periods=11), lab(subjects=6)
LATE, PARTNER = ONE.period // 3, ((ONE.subject - 1) ^ 1) + 1
TYPED = LONG.assign(period="1." + LONG.period.astype(str))
AS_DECIMALS = sorted(set(TYPED.period), key=lambda text: (float(text), text))
PRE_POST = ONE.assign(run=pd.Categorical.from_codes(LATE, ["Pre", "Post"], ordered=True), period=ONE.period % 2)
ENDED = wide(participant__index_in_pages=3, participant__max_page_index=2, participant__current_app_name=["b", "a"])
MOVED = ONE.assign(run=LATE + 1, ClientNumber=(ONE.subject + LATE) % 4)

# The file, its options, and the upgrade step.
CASES = {
    "practice": (ztree(ONE.eval("period = period - 2")), {}, {"columns": {"practice": ""}}),
    "demo": (otree(TWO, session__is_demo=TWO.session - 1), {}, {"columns": {"demo": ""}}),
    "initial": (stopped([19, 7, 10, 0], [6, 2, 3, 0], 18)[0], {}, {"columns": {"visited": ""}}),
    "timeout": (otree(ONE, player__timeout_happened=ONE.subject // 4), {}, {"columns": {"timeout": ""}}),
    "ordered": (PRE_POST, {}, {"source": PRE_POST.astype(object), "order": ["Post", "Pre"]}),
    "decimals": (TYPED, {}, {"source": TYPED.assign(period=pd.Categorical(TYPED.period, AS_DECIMALS, ordered=True))}),
    "rising": (ONE.assign(run=np.where(LATE, "A", "B")), {}, {"order": ["A", "B"]}),
    "apps": (ENDED, {"where": {"app": "b,a"}}, {"order": ["a", "b"]}),
    "supergame": (ONE.assign(supergame=LATE), {}, {"columns": {"run": ""}}),
    "opponent": (ONE.assign(opponent=PARTNER), {}, {"columns": {"partner": ""}}),
    "other choice": (ONE.assign(other_choice=1), {}, {"columns": {"partner_action": ""}}),
    "pair": (SIX.assign(pair=(SIX.subject + 1) // 2), {}, {"columns": {"group": ""}}),
    "own pairs": (otree(SIX, player__pair=(SIX.subject + 1) // 2), {}, {"columns": {"group": "id_in_subsession"}}),
    "treatment": (TWO.assign(Treatment=TWO.subject // 3), {}, {"columns": {"treatment": ""}}),
    "client": (ztree(MOVED), {"where": {"treatment": "1,2"}}, {"columns": {"subject": "Subject"}}),
}
DIGESTS = {
    "practice": "db656be2b02c",
    "demo": "814c3b96acb6",
    "initial": "6d9f7d0a7405",
    "timeout": "39c5ce25bb31",
    "ordered": "54139aaa19c8",
    "decimals": "d95663fd0943",
    "rising": "faeacdd4a75b",
    "apps": "2eda72f49106",
    "supergame": "db656be2b02c",
    "opponent": "db656be2b02c",
    "other choice": "db656be2b02c",
    "pair": "f39396646769",
    "own pairs": "c760c97ee1d0",
    "treatment": "a0c2fd1e1e26",
    "client": "c785e4e4948a",
}


@pytest.mark.parametrize("case", CASES)
def test_a_file_can_be_read_as_before(write, case):
    source, options, step = CASES[case]
    source = write(source) if isinstance(source, str) else source
    assert read(**{"source": source, "games": BINARY} | options | step).digest[:12] == DIGESTS[case]
