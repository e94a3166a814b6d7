"""The HTML report: what it says, what it keeps to itself, and how a browser shows it."""

import base64
import html
import json
import os
import re
import subprocess

import numpy as np
import pytest

import rulelearning as rl

QUICK = {"effort": 0.1, "jobs": 1}
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
# A headless window cannot be as narrow as a phone, but a frame can.
MEASURE = """<script>onload = () => document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentWindow: view, contentDocument: page}) => ({
    width: view.innerWidth,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    requests: view.performance.getEntriesByType("resource").map(entry => entry.name),
    links: [...page.querySelectorAll("[src], [href]")].map(
      element => (element.getAttribute("src") ?? element.getAttribute("href")).slice(0, 5)),
    tags: [...page.querySelectorAll("*")].map(element => element.localName),
    images: [...page.images].map(image => image.naturalWidth),
    text: page.body.innerText,
  })))</script>"""


def readable(page):
    """The page's words, and those in its figures."""
    images = [base64.b64decode(code).decode() for code in re.findall('base64,([^"]*)', page)]
    return html.unescape(" ".join([re.sub('base64,[^"]*', "", page), *images]))


@pytest.fixture(scope="module")
def page(simulated, awkward_game):
    command = "rulelearning report '<b>.csv' -o " + "long" * 60
    options = {"nulls": ["theta=1"], "bootstrap": 3, "seed": 7, "command": command}
    return rl.write_report(simulated(awkward_game, 2), ["cournot", "uniform"], **options, **QUICK)


def test_it_gives_the_whole_analysis(page):
    words = readable(page)
    for part in (
        "These data are simulated",
        "2 sessions, 16 subjects, 6 periods, 96 choices",
        "weight of level-1 evidence",
        f"uniform play: {-96 * np.log(3):.2f}",
        "Bootstrap: 3 replicates, parametric, seed 7",
        "Held out: the last third",
        "cournot with theta=1",
        "from 3 simulations of the null",
        "runs that cross a separatrix",
        f"rulelearning {rl.__version__} with seed 7",
        "rulelearning report '<b>.csv'",
    ):
        assert part in words


def test_a_browser_shows_it_wide_and_narrow(page, awkward_game, program, tmp_path):
    # Without its policy, which would hide any request that the page tried to make.
    source = html.escape(re.sub("<meta http-equiv[^>]*>", "", page))
    frames = [f'<iframe width="{width}" height="800" srcdoc="{source}"></iframe>' for width in (1280, 320)]
    (harness := tmp_path / "frames.html").write_text("<meta charset=utf-8>" + MEASURE + "".join(frames), "utf-8")
    flags = [
        *FLAGS.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    run = subprocess.run([program("chromium"), *flags, harness.as_uri()], capture_output=True, timeout=120)
    views = json.loads(html.unescape(re.search("<body>(.*)</body>", run.stdout.decode(), re.DOTALL)[1]))
    assert [view["width"] for view in views] == [1280, 320]
    for view in views:
        assert view["overflow"] == 0
        assert view["requests"] == []
        assert set(view["links"]) == {"data:", "#part"}
        assert not {"b", "script"} & set(view["tags"])
        assert len(view["images"]) == 5
        assert min(view["images"]) > 0
        assert all(label in view["text"] for label in [awkward_game.name, *awkward_game.actions])


def test_the_example_has_every_figure_and_is_written_whole(tmp_path, capsys):
    page = rl.write_report(rl.example(), path=tmp_path / "report.html", **QUICK)
    assert [path.read_text("utf-8") for path in tmp_path.iterdir()] == [page]
    assert re.findall('alt="([^"]*)"', page) == [
        "Shares in game 16",
        "Path of play in game 16",
        "Kinds of rule by period",
        "Dominant mode by period",
    ]
    assert capsys.readouterr() == ("", "")


def test_fixed_values_restrict_the_first_model_but_not_the_comparison(simulated, fitted, tmp_path):
    data = simulated(rl.Game([[4, 0], [3, 3]]))
    options = {"nulls": ["nu1=0"], "bootstrap": 2, "checkpoint": tmp_path / "kept.json", **QUICK}
    page = rl.write_report(data, ["cournot", "uniform"], fix={"theta": 0}, **options)
    estimates, rest = readable(page).split("<h2>Comparison")
    assert f"log-likelihood {fitted('cournot', data, fix={'theta': 0}).loglik:.2f}" in estimates
    assert f"{fitted('cournot', data).loglik:.2f}" in rest
    assert rl.write_report(data, ["cournot", "uniform"], fix={"theta": 0}, **options) == page


@pytest.mark.parametrize("field", ["subject", "participant.label", "mturk_worker_id"])
def test_it_names_no_person_or_machine(simulated, field):
    data = simulated(rl.Game([[4, 0], [3, 3]]), periods=2)
    frame = data.to_frame()
    names = "Ada Lovelace " + frame.pop("subject").astype(str)
    frame = frame.assign(**{field: names.where(frame["period"] == 1, names.str.lower())}, ip_address="192.0.2.7")
    kept = names[:3].tolist()
    data = rl.read(frame, data.games, columns={"subject": field}, where={field: kept})
    command = f"rulelearning report c.csv --where '{field}={','.join(kept)}' --scheduler tcp://192.0.2.7:8786"
    words = readable(rl.write_report(data, ["uniform+inertia"], command=command, **QUICK))
    assert "lovelace" not in words.lower()
    assert "192.0.2.7" not in words
    assert f"--where '{field}=(not shown)'" in words


def test_hundreds_of_sessions_and_games_make_a_small_page():
    games = {str(number): rl.Game([[number, 0], [1, 2]]) for number in range(1, 201)}
    design = rl.Design([[name] for name in games], games, periods=2, subjects=2)
    page = rl.write_report(rl.model("uniform").simulate(design, {}), "uniform", **QUICK)
    assert len(page) < 300_000
    assert "The 4 most played games and roles of 200 follow" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": []}, "Name at least one"),
        ({"nulls": ["no-imitation"]}, "nothing for the null"),
        ({"bootstrap": -1}, "number of replicates"),
        ({"path": "no/such/folder/report.html"}, "Cannot write no/such"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(options, message):
    work = []
    with pytest.raises((rl.DataError, rl.ModelError), match=message):
        rl.write_report(rl.example(), **options, progress=lambda *step: work.append(step))
    assert work == []


@pytest.mark.parametrize(
    ("null", "named"), [("theta=7", "theta"), ({"thta": 1}, "thta"), ("homogeneity", "two sessions")]
)
def test_a_null_that_cannot_be_tested_is_refused_before_any_fit(null, named):
    with pytest.raises(rl.ModelError, match=named):
        rl.write_report(rl.example(), "cournot", nulls=[null], progress=lambda *_: pytest.fail("a fit began"))
