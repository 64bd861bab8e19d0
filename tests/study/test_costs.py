import mlflow
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import tracked_harness as th
from tests.support.sampling import after_sampler, needs_samplers
from tests.support.tables import child, customers, houses, saved
from tracked_harness.data.rows import Answers
from tracked_harness.scoring.built_in import BUILT_IN
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.scoring.thresholds import best_threshold

COSTS = {"fn": 500, "fp": 100}


def untracked(algorithms, table, y=None, **settings):
    return th.compare(algorithms, table, y, n_jobs=1, track=False, **settings)


def thresholds(study, name):
    return next(row["thresholds"] for row in study.to_dict()["leaderboard"] if row["algorithm"] == name)


@pytest.mark.parametrize("positive", ["Yes", "No"])
def test_the_cost_is_per_row_at_each_folds_threshold_and_the_baseline_is_the_cheapest_constant(positive):
    study = untracked(["linear"], customers(), target="churn", costs=COSTS, cv=4, positive=positive)
    made = study.predictions.query("algorithm == 'linear'")
    cut = np.array(thresholds(study, "linear"))[made.split]
    flagged, is_positive = made[f"probability_{study.classes.index(positive)}"] >= cut, made.actual == positive
    costs = 500 * (is_positive & ~flagged) + 100 * (flagged & ~is_positive)
    board = study.leaderboard.set_index("algorithm")
    assert board.scores["linear"] == pytest.approx(costs.groupby(made.split).mean().tolist())
    assert board["mean"]["baseline"] == pytest.approx(100 * (~is_positive).mean())
    assert study.to_dict()["metric"] == "cost" and np.median(cut) < 0.5


@pytest.mark.parametrize("champion", [None, "live"])
def test_no_threshold_is_chosen_on_test_rows(champion):
    """Whatever the test rows' labels are, their split's thresholds and predictions stay the same."""
    table = customers(200).assign(live=lambda table: 1 / (1 + np.exp(-table.spend)))
    pairs = [(np.arange(140), np.arange(140, 200))]
    changed = table.assign(churn=np.r_[table.churn[:140], np.random.default_rng(0).choice(["Yes", "No"], 60)])
    first, second = (
        untracked(["linear", "svm"], one, target="churn", costs=COSTS, cv=pairs, champion=champion)
        for one in (table, changed)
    )
    for name in first.leaderboard.algorithm:
        assert len(thresholds(first, name)) == 1 and thresholds(first, name) == thresholds(second, name)
    assert first.predictions.predicted.equals(second.predictions.predicted)


@pytest.mark.slow
@needs_samplers
def test_with_tuned_thresholds_resampling_has_no_false_edge():
    random = np.random.default_rng(0)
    X = random.normal(size=(3_000, 3))
    y = (random.logistic(size=3_000) < X[:, 0] + X[:, 1] - 2).astype(int)
    models = {"plain": LogisticRegression(), "smote": after_sampler(LogisticRegression())}

    def standing(**settings):
        gaps = untracked(models, X, y, costs=COSTS, cv=5, **settings).gaps
        return gaps.query("second != 'baseline'").iloc[0]

    at_half = standing(threshold=0.5)
    assert (at_half["first"], at_half.relation) == ("smote", "better")
    assert standing().relation == "not shown to differ"


@pytest.mark.slow
@given(st.integers(0, 10_000), st.integers(0, 1))
def test_the_tuned_threshold_is_as_good_as_any(seed, positive):
    random = np.random.default_rng(seed)
    actual, chance, weight = np.r_[0, 1, random.integers(2, size=10)], random.random(12).round(1), random.random(12)
    chances = np.column_stack([1 - chance, chance] if positive else [chance, 1 - chance])
    found = best_threshold(BUILT_IN["f1"], Answers(actual, (0, 1), positive, weight), Prediction(actual, chances))

    def f1(cut):
        return f1_score(actual == positive, chance >= cut, sample_weight=weight, zero_division=0)

    assert f1(found) == pytest.approx(max(map(f1, np.unique(chance))))


def test_a_fixed_threshold_sets_the_labels_and_an_algorithm_without_probabilities_keeps_its_own():
    study = untracked(["linear", "svm"], customers(), target="churn", threshold=0.2, scoring="recall", cv=3)
    made = study.predictions.query("algorithm == 'linear'")
    assert (made.predicted == "Yes").equals(made.probability_1 >= 0.2)
    assert "own labels, with no threshold of ours: 'svm'" in repr(study)


def test_a_cost_matrix_for_more_classes_decides_by_the_least_expected_cost():
    X, y = load_iris(return_X_y=True)
    matrix = np.array([[0, 1, 1], [1, 0, 1], [30, 30, 0]])
    forms = (matrix, pd.DataFrame(matrix), {"2:0": 30, "2:1": 30, "other": 1})
    first, *others = (untracked(["linear"], X[:, :2], y, costs=form, cv=3) for form in forms)
    made = first.predictions.query("algorithm == 'linear'")
    assert made.predicted.tolist() == (made.filter(like="probability").to_numpy() @ matrix).argmin(axis=1).tolist()
    assert first.leaderboard["mean"].tolist() == pytest.approx([matrix[made.actual, made.predicted].mean(), 2 / 3])
    assert all(first.scores.equals(other.scores) for other in others)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"costs": {"fn": 5}}, "No cost is given for 'fp'"),
        ({"costs": {"fn": 5, "fq": 1}}, "Unknown cost 'fq'"),
        ({"costs": [[0, 1, 2]]}, "a row and a column for each class"),
        ({"costs": {"fn": 0, "fp": 0}}, "no prediction is dearer"),
        ({"costs": COSTS, "table": houses(), "target": "price"}, "regression"),
        ({"threshold": 20}, "between 0 and 1"),
        ({"threshold": "tune", "scoring": "roc_auc"}, "no metric here uses them"),
        ({"threshold": 0.2, "target": "plan"}, "two classes"),
        ({"scoring": "cost"}, "needs the costs"),
    ],
)
def test_costs_and_thresholds_that_make_no_sense_are_refused(settings, message):
    with pytest.raises(th.InputError, match=message):
        untracked(["linear"], **{"table": customers(), "target": "churn"} | settings)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["linear", "svm"])
def test_thresholds_show_on_the_folds_and_go_into_the_saved_model(cli, client, algorithm, monkeypatch):
    table = customers(300)
    options = ("-a", algorithm, "--cost", "fn=500,fp=100", "-s", "kfold", "--final-test", 0.4, "--refit")
    (study,) = cli("run", saved(table), "-t", "churn", *options, "--format", "json").objects
    loaded = th.load(study["run_id"])
    assert (
        child(client, study["run_id"], "fold 02").data.metrics[f"threshold/{algorithm}"]
        == thresholds(loaded, algorithm)[1]
    )
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    final, rows = loaded.record.fits[algorithm, -2], table.iloc[loaded.record.plan.rows.final_test]
    served = list(mlflow.pyfunc.load_model(study["model"]["uri"]).predict(rows))
    assert served == [loaded.classes[code] for code in final.prediction.values]
    assert served.count("Yes") > (final.prediction.decision > 0).sum()
    cli("run", "--extend", study["run_id"], "-a", "tree")
    assert th.verify("last").problems == () and th.replay("last") and thresholds(th.load("last"), "tree")
