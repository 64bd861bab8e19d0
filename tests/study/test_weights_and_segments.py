import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

import tracked_harness as th
from tests.support.tables import customers, houses, saved

WEIGHTS = np.random.default_rng(5).gamma(1, 2, 120).round(3)


def untracked(algorithms, table, y=None, **settings):
    return th.compare(algorithms, table, y, n_jobs=1, track=False, **settings)


def test_weighted_scores_equal_scikit_learns_and_the_column_is_no_feature():
    table = houses().assign(exposure=WEIGHTS)
    models = {"line": LinearRegression(), "near": KNeighborsRegressor()}
    study = untracked(models, table, target="price", weight="exposure", cv=4, scoring=["rmse", "mae", "r2"])
    X, y, scores = table[["area", "age", "light"]], table.price, study.scores.set_index(["algorithm", "split"])
    scorers = (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    for name, model in (models | {"baseline": DummyRegressor()}).items():
        for index, (train, test) in enumerate(study.splits):
            weights = {} if name == "near" else {"sample_weight": WEIGHTS[train]}
            made = model.fit(X.iloc[train], y[train], **weights).predict(X.iloc[test])
            expected = [score(y[test], made, sample_weight=WEIGHTS[test]) for score in scorers]
            assert scores.loc[(name, index), ["rmse", "mae", "r2"]].tolist() == pytest.approx(expected)
    assert dict(study.leaderboard[["algorithm", "weighted"]].values) == {"line": True, "near": False, "baseline": True}
    assert "but scored with them: 'near'" in repr(study)


def test_weights_as_an_array_reach_a_classifier_and_its_probabilities():
    table = customers().dropna().reset_index(drop=True)
    X, y, weight = table[["spend", "tenure"]], table.churn, WEIGHTS[: len(table)]
    study = untracked([LogisticRegression()], X, y, weight=weight, cv=3, scoring="roc_auc")
    train, test = study.splits[0]
    chances = LogisticRegression().fit(X.iloc[train], y[train], weight[train]).predict_proba(X.iloc[test])[:, 1]
    expected = metrics.roc_auc_score(y[test], chances, sample_weight=weight[test])
    assert study.leaderboard.scores[0][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cell", "fault"), [(-1, "negative in 1 row"), (np.nan, "empty in 1 row"), (np.inf, "infinite")]
)
def test_a_bad_weight_is_an_error_that_names_the_row(cell, fault):
    table = houses().assign(exposure=np.where(np.arange(120) == 7, cell, WEIGHTS))
    with pytest.raises(th.InputError, match=f"{fault}.*position 7"):
        untracked(["linear"], table, target="price", weight="exposure")


def test_a_segments_scores_equal_those_computed_by_hand_even_if_its_column_is_dropped():
    table = houses().assign(exposure=WEIGHTS, street=np.where(np.arange(120) % 9, ["high", "low", "mill"] * 40, None))
    settings = {"weight": "exposure", "segments": ["street", "age"], "drop": "street", "scoring": "mae"}
    study = untracked(["linear"], table, target="price", **settings)
    made = study.predictions.join(table, on="row").assign(street=lambda made: made.street.fillna("(missing)"))
    by_hand = made.groupby(["algorithm", "street"]).apply(
        lambda part: np.average(abs(part.actual - part.predicted), weights=part.exposure)
    )
    streets = study.segments.query("segment == 'street'").set_index(["algorithm", "level"])
    assert streets["mean"].to_dict() == pytest.approx(by_hand.to_dict())
    assert streets.gap["linear"].to_dict() == pytest.approx((by_hand["linear"] - by_hand["baseline"]).to_dict())
    assert streets.n_rows["linear"].to_dict() == table.street.fillna("(missing)").value_counts().to_dict()
    assert (streets.ci_low < streets["mean"]).all() and (streets["mean"] < streets.ci_high).all()
    ages = study.segments.query("segment == 'age' and algorithm == 'linear'")
    assert ages.n_rows.tolist() == [30] * 4 and ages.level.iloc[0] == f"up to {table.age.sort_values().iloc[29]}"


def test_the_verdict_names_a_segment_where_the_choice_is_worse_than_the_champion():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=600), "shop": random.choice(list("abcde"), 600)})
    table["y"] = np.where(table.shop == "e", 1, 3) * table.x + random.normal(0, 0.3, 600)
    study = untracked(["linear"], table.assign(live=table.x), target="y", champion="live", segments="shop", drop="shop")
    assert study.verdict.beats_champion and [score.level for score in study.verdict.worse_in] == ["e"]
    assert "linear is shown to be worse than the champion where 'shop' is 'e'" in str(study.verdict)


def test_a_segment_with_too_many_levels_is_refused():
    with pytest.raises(th.InputError, match="levels in the segment 'shop'"):
        untracked(["linear"], houses().assign(shop=[f"s{n}" for n in range(120)]), target="price", segments="shop")


@pytest.mark.slow
def test_an_extension_keeps_the_weights_and_may_add_a_segment(client, cli):
    table = saved(houses().assign(exposure=WEIGHTS))
    cli("run", table, "-t", "price", "-a", "linear", "--weight", "exposure", "-s", "kfold")
    assert "leave out 'weight'" in cli("run", "--extend", "last", "-a", "tree", "--weight", "age", status=2).stderr
    cli("run", "--extend", "last", "-a", "tree", "--segment", "age")
    together = untracked(["linear", "tree"], table, target="price", weight="exposure", segments="age", cv=5)
    pd.testing.assert_frame_equal(th.load("last").segments, together.segments)
    assert th.verify("last", table).problems == ()
    plain = th.compare(["linear"], table, target="price", drop="exposure", cv=5)
    with pytest.raises(th.InputError, match="differ in weights"):
        th.compare_studies([plain.run_id, plain.other_studies[0].run_id])
