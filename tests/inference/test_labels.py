"""Results say when they rest on simulated data or on a stand-in value."""

import rulelearning as rl


def test_simulated_choices_stay_labelled_through_a_file(tmp_path):
    data = rl.model("nash").simulate(rl.Design([["16"]], periods=3, subjects=4), {"nu3": 0.1})
    for source, labelled in (data, True), (rl.example(), False):
        source.save(tmp_path / "choices.csv")
        fit = rl.model("nash").fit(rl.read(tmp_path / "choices.csv", source.games))
        assert ("simulated" in str(fit).lower()) == labelled


def test_a_comparison_names_a_parameter_that_only_held_out_periods_show():
    design = rl.Design([["16", "13"]], periods=[[8, 4]], subjects=30)
    values = {"nu1": 0.05, "theta": 0.5, "sigma": 1, "beta0": 0.8, "beta1": 0.2, "tau": 0.7}
    table = rl.compare(rl.model("cournot-learning").simulate(design, values), ["cournot-learning"], effort=0.1)
    assert "say nothing of tau" in table.attrs["held_out"]


def test_a_type_that_nobody_has_gets_no_share():
    data = rl.model("cournot").simulate(rl.Design([["16"]], periods=20, subjects=8), {"nu1": 0.5, "theta": 0.8})
    assert list(rl.model("cournot|uniform").fit(data, effort=0.3).shares) == [1, 0]
