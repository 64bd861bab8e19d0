import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

import tracked_harness as th
from tests.support.tables import codes, houses, saved

SETS = {"base": ["age"], "with area": ["area", "age"], "all": ["area", "age", "light"]}


def test_each_algorithm_runs_on_each_set_and_a_column_that_adds_nothing_is_not_recommended():
    table = houses(400)
    study = th.compare(
        {"line": LinearRegression(), "tree": "tree"},
        table,
        target="price",
        feature_sets=SETS,
        scoring="r2",
        track=False,
    )
    board = study.leaderboard.set_index("algorithm")
    assert len(board) == 2 * 3 + 1 and study.verdict.recommended == "line (with area)"
    for name, columns in SETS.items():
        expected = cross_val_score(LinearRegression(), table[columns], table.price, cv=study.splits)
        assert board.scores[f"line ({name})"] == pytest.approx(expected)
    assert board["mean"]["tree (base)"] < 0.1 < board["mean"]["tree (with area)"]
    assert "What the features add" in study._repr_html_()


@pytest.mark.parametrize(("column", "message"), [("aera", "Did you mean 'area'"), ("price", "no feature")])
def test_a_set_holds_only_features(column, message):
    with pytest.raises(th.InputError, match=message):
        th.compare(["linear"], houses(), target="price", feature_sets={"mine": [column]}, track=False)


@pytest.mark.slow
def test_a_model_of_a_set_needs_only_its_columns(cli, client):
    options = ("-a", "linear", "-s", "kfold", "--feature-set", "small=area, age", "--refit")
    cli("run", saved(houses()), "-t", "price", *options)
    scored = th.predict("last", houses(seed=1)[["age", "area"]])
    assert scored.predicted.corr(houses(seed=1).price) > 0.8


@pytest.mark.slow
def test_extend_and_compare_take_a_table_with_added_columns(cli, client):
    table = houses()
    first = th.compare(["linear"], saved(table.drop(columns="area"), "old.csv"), target="last", cv=5)
    wider = table[["age", "light", "price", "area"]]
    cli("run", saved(wider), "--extend", first.run_id, "-a", "linear")
    extended, apart = th.load("last"), th.compare(["linear"], "table.csv", target="price", cv=5)
    scores = extended.leaderboard.set_index("algorithm").scores
    assert scores["linear (with area)"] == apart.leaderboard.scores[0]
    assert scores["linear"] == first.leaderboard.set_index("algorithm").scores["linear"]
    assert th.verify(extended.run_id, "table.csv").problems == () and th.replay(extended.run_id)

    joint = th.compare_studies([first.run_id, apart.run_id])
    assert len(joint.leaderboard) == 3 and "different-features" in codes(joint)
    extend = ("--extend", first.run_id, "-a", "tree")
    assert "not the study's data" in cli("run", saved(wider[::-1]), *extend, status=2).stderr
    assert "target-copy" in cli("run", saved(wider.assign(paid=wider.price)), *extend, status=2).stderr
    cli("run", "table.csv", *extend, "--drop", "paid")
