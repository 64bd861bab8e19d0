"""Expected figures are the outputs of R (stats 4.5.3, correctR 0.3.1, mlr3inferr 0.2.1, ipred 0.9.15), or SciPy's."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier

import tracked_harness as th
from tests.support.tables import ROOT, codes, customers, houses
from tracked_harness.inference.variance import formulas

A = np.array([0.81, 0.79, 0.85, 0.83, 0.78, 0.84, 0.8, 0.86, 0.82, 0.8])
B = np.array([0.78, 0.8, 0.81, 0.8, 0.77, 0.79, 0.81, 0.82, 0.78, 0.79])


def run(algorithms, table, **settings):
    return th.compare(algorithms, table, target="last", n_jobs=1, track=False, **settings)


def row(study, name):
    return next(row for row in study.to_dict()["leaderboard"] if row["algorithm"] == name)


@pytest.mark.parametrize(
    ("share", "statistic", "p"),
    [(0.1, 2.31447501592152, 0.0458990681841826), (0.2, 1.79752119785433, 0.105804899871187)],
)
def test_the_corrected_t_test_equals_correctr(share, statistic, p):
    se = np.sqrt(formulas.variance_factor(10, share, floor=0) * np.var(A - B, ddof=1))
    assert (np.mean(A - B) / se, formulas.two_sided_p(np.mean(A - B), se, 9)) == pytest.approx(
        (statistic, p), rel=1e-10
    )


def test_the_corrected_interval_equals_mlr3inferr():
    losses = np.array([8, 6, 4, 8, 3, 4, 7, 8, 2, 6, 6, 5, 8, 4, 8, 7, 3, 5, 10, 6, 8, 3, 8, 7, 10]) / 21
    half = formulas.t_quantile(24) * np.sqrt(formulas.variance_factor(25, 21 / 208, floor=0) * losses.var(ddof=1))
    assert (losses.mean() - half, losses.mean() + half) == pytest.approx((0.207798694276044, 0.378867972390623))


def test_holm_and_wilson_equal_r():
    assert formulas.holm([0.004, 0.03, 0.012, 0.2, 0.03, 0.6]) == pytest.approx([0.024, 0.12, 0.06, 0.4, 0.12, 0.6])
    assert formulas.wilson(0, 30) == pytest.approx((0, 0.113513393173969))
    assert formulas.wilson(0.9, 30) == pytest.approx((0.743789174208159, 0.965400111252666))
    assert formulas.wilson(1, 30) == pytest.approx((0.886486606826031, 1))


@pytest.mark.parametrize("problem", ["accuracy", "mae", "mse"])
def test_632_estimates_follow_their_definition(problem):
    table = customers(50)[["spend", "churn"]] if problem == "accuracy" else houses(50)[["area", "price"]]
    loss = {"accuracy": np.not_equal, "mae": lambda a, b: abs(a - b), "mse": lambda a, b: (a - b) ** 2}[problem]

    def nearest(train, test):
        return [min(train, key=lambda known: abs(known[0] - row[0]))[1] for row in test]

    study = run([nearest], table, cv=th.Bootstrap(15), scoring=problem)
    made, actual = study.predictions.query("algorithm == 'nearest'"), table.iloc[:, 1].to_numpy()
    out_of_bag = loss(made.actual, made.predicted).groupby(made.row).mean().mean()
    unrelated = loss(actual[:, None], actual[None, :]).mean()  # one neighbour predicts its own training rows exactly
    weight = 0.632 / (1 - 0.368 * out_of_bag / unrelated)
    found = np.array([row(study, "nearest")[name] for name in ("b632", "b632_plus")])
    assert (1 - found if problem == "accuracy" else found) == pytest.approx([0.632 * out_of_bag, weight * out_of_bag])


def test_632_plus_equals_ipreds_on_its_bootstrap_samples():
    case = pd.read_json(ROOT / "tests/fixtures/ipred_632plus.json", typ="series")
    x, y, errors = np.array(case.x)[:, None], np.array(case.y), []
    for train in case.train:
        test = np.setdiff1d(np.arange(24), train)
        errors.append(pd.Series(KNeighborsClassifier(1).fit(x[train], y[train]).predict(x[test]) != y[test], test))
    out_of_bag = pd.concat(errors).groupby(level=0).mean().mean()
    assert formulas.point_632(out_of_bag, 0, 0.5)[1] == pytest.approx(0.367111744939968)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "factor"),
    [
        ({"cv": th.KFold(5, 1)}, 1 / 5 + 1 / 4),
        ({"cv": th.KFold(5, 10)}, 1.75 / 5),
    ],
)
def test_a_scores_interval_uses_the_corrected_variance(settings, factor):
    def error(actual, predicted):
        return np.mean(np.abs(actual - predicted))

    linear = row(run(["linear"], houses(), scoring=error, **settings), "linear")
    scores = np.array(linear["scores"])
    expected = stats.t.interval(0.95, len(scores) - 1, scores.mean(), np.sqrt(factor * scores.var(ddof=1)))
    assert (linear["ci_low"], linear["ci_high"]) == pytest.approx(expected)


def test_one_holdout_is_judged_by_its_rows_and_a_loss_on_the_log_scale():
    study = run(["linear"], houses(), cv="holdout", scoring=["mae", "r2"])
    made, linear = study.predictions.query("algorithm == 'linear'"), row(study, "linear")
    errors = (made.actual - made.predicted).abs()
    degrees = min(29, 2 * 30 / (stats.kurtosis(errors, fisher=False) - 1))
    relative = errors.std() * (1 / 30 + 1 / 90) ** 0.5 / errors.mean()
    reach = stats.t.ppf(0.975, degrees) * relative
    ends = np.array([linear["ci_low"], linear["ci_high"]])
    assert np.log(ends / errors.mean()) == pytest.approx([-reach, reach + reach**2 / 2])
    r2 = linear["metrics"]["r2"]
    assert r2["ci_low"] < r2["mean"] < r2["ci_high"] <= 1


def test_stratified_intervals_allow_for_the_class_shares():
    table = customers(200).assign(churn=["Yes"] * 20 + ["No"] * 180)
    baseline = row(run(["linear"], table, cv=5, scoring="accuracy"), "baseline")
    assert baseline["std"] == 0
    assert baseline["ci_high"] - 0.9 == pytest.approx(stats.t.ppf(0.975, 4) * (0.9 * 0.1 / 200) ** 0.5)


def test_a_perfect_score_keeps_an_interval_and_a_p_above_zero():
    table = houses(60).assign(price=lambda table: np.where(table.area > 0, "big", "small"))
    oracle = {"oracle": lambda train, test: ["big" if row[0] > 0 else "small" for row in test]}
    found = row(run(oracle, table, cv=3, scoring="balanced_accuracy"), "oracle")
    assert found["ci_low"] < 0.95 and found["ci_high"] == 1
    assert 0 < found["vs_baseline"]["p"] < 0.05


def test_identical_predictions_tie_and_a_constant_gap_is_not_tested():
    offsets = {
        name: th.function(lambda train, test, value: [value] * len(test), value)
        for name, value in {"a": 500, "b": 500, "c": 501}.items()
    }
    gaps = run(offsets, houses(), cv=5, scoring="mae").gaps.set_index(["first", "second"])
    assert gaps.p["a", "b"] == 1
    assert pd.isna(gaps.p["a", "c"]) and gaps.relation["a", "c"] == "not tested"


@pytest.mark.slow
def test_one_row_folds_pool_rmse_and_test_it_as_mse():
    rmse, mse = (row(run(["linear"], houses(40), cv="loo", scoring=name), "linear") for name in ("rmse", "mse"))
    assert [rmse[name] ** 2 for name in ("mean", "ci_low", "ci_high")] == pytest.approx(
        [mse["mean"], mse["ci_low"], mse["ci_high"]]
    )
    assert rmse["vs_baseline"]["p"] == pytest.approx(mse["vs_baseline"]["p"])


@pytest.mark.slow
def test_one_row_folds_give_no_verdict_on_auc():
    study = run(["linear"], customers(40), cv="loo", scoring="roc_auc")
    assert (study.verdict.leader, study.verdict.recommended) == (None, None) and "Repeated k-fold" in str(study.verdict)
    assert study.scores.roc_auc.isna().all() and "undefined-metric" in codes(study)


@pytest.mark.slow
def test_noise_does_not_beat_the_zero_rule_that_leave_one_out_drags_to_nothing():
    study = run(["knn"], houses(60).assign(price=["a", "b"] * 30), cv="loo")
    assert row(study, "baseline")["mean"] == 0
    assert row(study, "knn")["vs_baseline"]["gap"] == pytest.approx(row(study, "knn")["mean"] - 0.5)
    assert not study.verdict.beats_baseline


def test_a_split_without_a_value_counts_for_nobody_and_two_splits_give_no_test():
    table = customers().assign(churn=["Yes"] * 4 + ["No"] * 116)
    study = run(["linear"], table, cv=6, scoring="roc_auc")
    assert study.scores.roc_auc.isna().groupby(study.scores.algorithm).sum().tolist() == [2, 2]
    assert "2 of 6 splits" in next(one.message for one in study.findings if one.code == "undefined-metric")
    two = run(["linear"], customers(), cv=2)
    assert two.leaderboard.ci_low.isna().all() and str(two.verdict).startswith("No verdict")


@pytest.mark.slow
def test_the_best_of_twenty_guessers_is_corrected_and_not_recommended():
    guessers = {
        f"guess {n}": th.function(lambda train, test, n: [hash((row[0], n)) // 7 % 2 for row in test], n)
        for n in range(20)
    }
    studies = [run(guessers, houses(100, seed).assign(price=[0, 1] * 50), cv=th.KFold(5, 2)) for seed in range(8)]
    assert np.mean([study.leaderboard["mean"][0] for study in studies]) > 0.57
    assert np.mean([study.verdict.leader_corrected for study in studies]) == pytest.approx(0.5, abs=0.04)
    assert all(study.verdict.recommended is None and "none is recommended" in str(study.verdict) for study in studies)


def formula(slope):
    return th.function(lambda train, test: [100 + slope * row[0] - 5 * row[1] for row in test])


@pytest.mark.parametrize(("rule", "expected"), [("best", "exact"), ("one-se", "close"), ("simplest", "rough")])
def test_each_rule_gives_up_more_for_simplicity(rule, expected):
    table = houses(100)
    answers, folds = dict(zip(table.area, table.price, strict=True)), np.arange(100) % 10

    def off_by(mean, swing):
        return lambda train, test: [
            answers[row[0]] + mean + swing * (-1) ** list(answers).index(row[0]) for row in test
        ]

    # Gaps that swing by 0.3 from row to row have a standard error of about 0.04.
    # That of "dear" is within it too, but is over 2% of the leader's loss.
    means = {"poor": 3, "rough": 1.06, "dear": 1.03, "close": 1.015}
    algorithms = {name: off_by(mean, 0.3) for name, mean in means.items()} | {"exact": off_by(1, 0)}
    order = list(algorithms)
    study = run(algorithms, table, cv=PredefinedSplit(folds), scoring="mae", rule=rule, simplicity=order)
    assert (study.verdict.leader, study.verdict.recommended) == ("exact", expected)


def test_simplicity_comes_from_the_family_and_not_the_listing_order():
    same = {"a committee": VotingRegressor([("only", LinearRegression())]), "z line": LinearRegression()}
    assert run(same, houses(), cv=5).verdict.recommended == "z line"


def test_equivalent_is_said_only_within_a_given_margin():
    verdicts = [
        str(run({"a": formula(20), "b": formula(20.2)}, houses(300), cv=10, margin=margin).verdict)
        for margin in (None, 0.001, 1)
    ]
    assert ["equivalent" in verdict for verdict in verdicts] == [False, False, True]
    assert "could be the best" in verdicts[0]


@pytest.mark.slow
def test_rmse_does_not_drop_groups_of_one_row():
    groups = np.r_[np.repeat(np.arange(15), 4), np.arange(15, 35)]
    table = houses(80).assign(price=lambda table: table.price + 100 * (groups >= 15) * (-1) ** groups)
    study = run(["linear"], table, groups=groups, cv="loo")
    made = study.predictions.query("algorithm == 'linear'")
    by_group = ((made.actual - made.predicted) ** 2).groupby(made.split).mean()
    assert row(study, "linear")["mean"] == pytest.approx(np.sqrt(by_group.mean()))
    assert study.verdict.recommended is None and "undefined-metric" not in codes(study)


@pytest.mark.parametrize(("total", "scale"), [(np.mean, 1), (np.sum, 40)])
def test_a_metric_of_ones_own_allows_for_the_class_shares_too(total, scale):
    table = customers(200).assign(churn=["Yes"] * 40 + ["No"] * 160)
    baseline = row(run(["linear"], table, cv=5, scoring=lambda actual, made: total(actual != made)), "baseline")
    binomial = stats.t.ppf(0.975, 4) * (0.2 * 0.8 / 200) ** 0.5
    assert baseline["ci_high"] / scale - 0.2 == pytest.approx(binomial, rel=0.02)


def test_agreeing_on_few_rows_does_not_show_equivalence():
    study = run({"a": "linear", "b": "linear"}, customers(80), cv=5, margin=0.01)
    gap = study.gaps.set_index(["first", "second"]).loc["a", "b"]
    assert (gap.p, gap.relation) == (1, "not shown to differ")
    assert gap.ci_high == pytest.approx(stats.binomtest(0, 80).proportion_ci(method="wilson").high)
