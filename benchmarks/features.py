"""Every feature, through the library and the command, on small, usual and tenfold inputs."""

import json

import numpy as np

import rulelearning as rl
from benchmarks.cases import EWA, NEW, Trend, values_for
from benchmarks.targets import gradient
from benchmarks.timing import both_ways, median, once, shown

SIZES = {"small": 1, "usual": 5, "tenfold": 50}
"""Sessions of 12 subjects who play two runs of 12 periods."""


def _jobs(folder, sessions, seed):
    """Each feature's name, its call, and its command."""
    design_file, params_file, choices, rules = (
        folder / name for name in ("design.toml", "p.json", "choices.csv", "trend.py")
    )
    design_file.write_text(f'sessions = [["16", "13"]]\nperiods = 12\nsubjects = 12\nrepeat = {sessions}\n')
    design, params = rl.Design.load(design_file), rl.papers.estimates(NEW)
    params_file.write_text(json.dumps(params))
    rules.write_text("from benchmarks import cases\n\n\nclass Trend(cases.Trend):\n    pass\n")
    plan = [design_file, "-m", NEW, "--params", params_file]
    yield (
        "simulate",
        lambda: rl.model().simulate(design, params, seed=seed),
        ["simulate", *plan, "--seed", seed, "-o", choices],
    )
    yield "read and check", lambda: str(rl.check(choices)), ["check", choices]
    data = rl.read(choices)

    def fitting(name, **options):
        return lambda: rl.model(name, **options).fit(data), ["fit", choices, "-m", name]

    yield "fit", *fitting(NEW)
    yield ("fit, individual level", fitting(NEW, level="individual")[0], ["fit", choices, "--level", "individual"])
    yield "fit, added rule", *fitting(f"{NEW}+reciprocity")
    yield "fit, user's rule", fitting(NEW, rules=[Trend])[0], ["fit", choices, "--rules", rules, "-m", f"{NEW}+trend"]
    yield "fit `ewa`", *fitting("ewa")
    yield "fit two `cournot` types", *fitting("2*cournot")
    yield (
        "fit `cournot` by subject",
        lambda: rl.model("cournot").fit_each(data),
        ["fit", choices, "-m", "cournot", "--by", "subject"],
    )
    yield ("fit and 20 replicates", lambda: rl.model().fit(data).bootstrap(20), ["fit", choices, "--bootstrap", 20])
    test = ["test", choices, "-m", NEW, "--null", "no-learning", "--bootstrap", 19]
    yield "test, 19 replicates", lambda: rl.model().fit(data).test("no-learning", bootstrap=19), test
    rivals = ["ewa", "cournot", "uniform+inertia"]
    yield (
        "compare three rivals",
        lambda: rl.compare(data, rivals),
        ["compare", choices, *(w for m in rivals for w in ("-m", m))],
    )
    power = ["power", *plan, "--null", "no-learning", "--sessions", sessions, "--replicates", 19]
    yield (
        "power, 19 replicates",
        lambda: rl.power(design, NEW, params, null="no-learning", sessions=[sessions], replicates=19),
        power,
    )
    yield (
        "report",
        lambda: rl.write_report(data, [NEW], folder / "a.html"),
        ["report", choices, "-o", folder / "b.html"],
    )


def features(seed):
    yield ("feature: library / command", *(f"{name} ({count * 288:,} choices)" for name, count in SIZES.items()))
    rl.model().fit(rl.example(), effort=0.1)
    yield from both_ways(_jobs, SIZES.values(), seed)


def actions(seed):
    yield "actions", "gradient", "gradient, individual level", "fit", "fit `ewa`"
    for count in 2, 3, 5, 10, 20:
        # One pure equilibrium keeps the Nash prior within reach at any size.
        payoffs = np.random.default_rng([seed, count]).uniform(0, 99, (count, count))
        payoffs[0, 0] = 100
        design = rl.Design([["g", "g"]], {"g": rl.Game(payoffs)}, periods=12, subjects=25, repeat=10)
        model, params = rl.model(), values_for(rl.model())
        data, by_ewa = (model.simulate(design, params, seed=seed), rl.model("ewa").simulate(design, EWA, seed=seed))
        times = [median(gradient(rl.model(level=level), data, params)) for level in ("population", "individual")]
        times += [once(lambda m=m, d=d: m.fit(d))[0] for m, d in ((model, data), (rl.model("ewa"), by_ewa))]
        yield count, *map(shown, times)
