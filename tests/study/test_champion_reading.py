"""A champion gets the score that its own predictions deserve, or the study stops and names the remedy."""

import mlflow
import numpy as np
import pandas as pd
import pytest
from lightgbm import Dataset, LGBMRegressor, train
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import DMatrix, XGBClassifier, XGBRegressor
from xgboost import train as train_xgboost

import tracked_harness as th
from tests.support.tables import houses, saved
from tracked_harness.models.loaded import LoadedModel
from tracked_harness.study.planning.champion import locating as champion

INPUTS = ["area", "age", "light"]
QUIET = {"verbose": -1, "n_jobs": 1}


def graded(labels, count=300, seed=0):
    """The first label is the rarest, and goes to the cheapest houses."""
    table = houses(count, seed)
    cuts = [0, 0.3, 1] if len(labels) == 2 else [0, 0.2, 0.55, 1]
    place = pd.qcut(table.price, cuts, labels=False)
    return table[INPUTS].assign(grade=np.array(labels)[place])


def said(table, live="live", **settings):
    """The champion's prediction for each row."""
    target = "grade" if "grade" in (pd.read_csv(table) if isinstance(table, str) else table) else "price"
    study = th.compare(["tree"], table, target=target, champion=live, cv=3, n_jobs=1, track=False, **settings)
    return study.predictions.query("algorithm == 'champion'").sort_values("row").predicted.to_numpy()


@pytest.fixture
def serve(monkeypatch):
    """Stands in for the registry alone."""

    def as_champion(estimator, predict=None):
        model = LoadedModel(predict or estimator.predict, estimator, {}, "models:/live/1")
        monkeypatch.setattr(champion, "_loaded", lambda *_: model)
        return model.uri

    return as_champion


@pytest.mark.parametrize(
    "codes",
    [
        {"cheap": 0, "dear": 1},
        {"cheap": 1, "dear": 0},
        {"cheap": False, "dear": True},
        {"poor": 1, "fine": 0},
        {1: 0, 2: 1},
        {"low": 1, "mid": 2, "high": 0},
        {1: 0, 2: 1, 3: 2},
    ],
    ids=str,
)
def test_flags_and_sorted_codes_are_read_as_the_classes_that_they_stand_for(codes):
    table = graded(list(codes))
    right = table.grade.where(table.index % 6 > 0, table.grade[::-1].to_numpy())
    assert said(table.assign(live=right.map(codes))).tolist() == right.tolist()


@pytest.mark.parametrize(
    "codes",
    [{"Yes": 0, "No": 1}, {1: 0, 0: 1}, {"low": 0, "mid": 1, "high": 2}, {"low": 1, "mid": 2, "high": 3}],
    ids=str,
)
def test_codes_in_another_order_stop_the_study_until_they_are_named(codes):
    table = graded(list(codes)).assign(live=lambda table: table.grade.map(codes))
    with pytest.raises(th.InputError, match="champion_codes"):
        said(table)
    assert (said(table, champion_codes={code: label for label, code in codes.items()}) == table.grade).all()


def test_a_flag_that_the_rows_cannot_settle_is_refused_and_one_code_settles_it():
    table = graded(["cheap", "dear"]).assign(live=lambda table: table.index % 2)
    with pytest.raises(th.InputError, match="in doubt"):
        said(table)
    assert said(table, champion_codes={1: "dear"}).tolist() == ["cheap", "dear"] * 150
    with pytest.raises(th.InputError, match="the classes are 'cheap', 'dear'"):
        said(table, champion_codes={1: "deer"})


@pytest.mark.parametrize(
    "squeeze", [lambda p: p / 5, lambda p: 0.6 + p / 3, lambda p: 0.51 * p, lambda p: 0.49 + p / 2], ids=range(4)
)
def test_scores_that_half_does_not_part_get_a_threshold_from_the_training_rows(squeeze):
    table = graded(["cheap", "dear"])
    chance = 1 / (1 + np.exp(3 * (table.area - table.age / 4 + 0.6)))
    at_its_best = ((chance > 0.5) == (table.grade == "cheap")).mean()
    assert (said(table.assign(live=squeeze(chance))) == table.grade).mean() > at_its_best - 0.04 > 0.8


def test_scores_for_the_other_class_are_read_so_once_that_is_said():
    table = graded(["cheap", "dear"]).assign(live=lambda table: 1 / (1 + np.exp(-3 * (table.area + 0.6))))
    with pytest.raises(th.InputError, match=r"champion_codes=\{'1': 'dear'\}"):
        said(table)
    assert ((said(table, champion_codes={1: "dear"}) == "dear") == (table.live > 0.5)).all()


@pytest.mark.parametrize(("code", "every"), [(-999, 300), (-1, 20), (0, 20), (99999, 20), (1e6, 100)])
def test_a_code_for_no_prediction_is_refused_until_its_stand_in_is_named(code, every):
    table = houses(300).assign(live=lambda table: (100 + 20 * table.area).mask(table.index % every == 0, code))
    with pytest.raises(th.InputError, match=f"gives {int(code)} in .* 'no prediction'"):
        said(table)
    assert said(table, champion_codes={code: 100}).tolist() == table.live.replace(code, 100).tolist()


@pytest.mark.parametrize("rounded", [0, 3])
def test_a_code_among_flags_or_probabilities_is_refused(rounded):
    table = graded(["Yes", "No"]).assign(live=lambda table: (1 / (1 + np.exp(3 * table.area))).round(rounded))
    table.loc[[5, 9], "live"] = -1
    with pytest.raises(th.InputError, match="gives -1 in 2 rows"):
        said(table)
    assert said(table, champion_codes={-1: 0.2 if rounded else "No"})[[5, 9]].tolist() == ["No", "No"]


def test_a_value_that_the_target_has_too_is_no_code():
    table = houses(300).assign(price=lambda table: table.price.mask(table.area < -1, 0))
    live = (100 + 20 * table.area).mask(table.area < -0.9, 0)
    assert said(table.assign(live=live)).tolist() == live.tolist()


def test_options_for_a_champion_that_needs_none_are_refused():
    for idle in ({"live": None, "champion_codes": {1: 2}}, {"live": "age", "champion_columns": "area"}):
        with pytest.raises(th.InputError, match="Leave it out"):
            said(houses(), **idle)


def test_a_series_from_the_table_is_said_to_be_no_feature():
    table = houses().assign(live=lambda table: 100 + 20 * table.area)
    study = th.compare(["tree"], table, target="price", champion=table.live, cv=3, n_jobs=1, track=False)
    assert any("'live' is the champion, so it is no feature" in note for note in study.record.plan.info.data.notes)


@pytest.mark.parametrize("labels", [["cheap", "dear"], ["low", "mid", "high"], [1, 2, 3]], ids=str)
@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_a_model_of_encoded_labels_is_read_from_its_labels_or_its_probabilities(serve, labels, method):
    old, new = graded(labels, seed=1), graded(labels)
    model = XGBClassifier(n_estimators=10, n_jobs=1).fit(old[INPUTS], np.searchsorted(sorted(labels), old.grade))
    right = np.array(sorted(labels))[model.predict(new[INPUTS])]
    assert said(new, serve(model, getattr(model, method))).tolist() == right.tolist()


def test_boosters_get_their_columns_by_name_and_their_scores_are_for_the_second_class(serve):
    old, new = (graded(["cheap", "dear"], seed=seed).rename(columns={"area": "floor area"}) for seed in (1, 0))
    order, is_dear = ["light", "floor area", "age"], old.grade == "dear"
    light = train({"objective": "binary", **QUIET}, Dataset(old[order], is_dear), 20)
    assert ((said(new, serve(light)) == "dear") == (light.predict(new[order]) > 0.5)).all()
    other = train_xgboost({"objective": "binary:logistic", "nthread": 1}, DMatrix(old[order], is_dear), 5)
    made = said(new, serve(other, lambda rows: other.predict(DMatrix(rows))))
    assert ((made == "dear") == (other.predict(DMatrix(new[order])) > 0.5)).all()


def test_a_model_without_names_is_refused_in_another_order_until_its_columns_are_named(serve):
    old, new, order = houses(seed=1), houses(300), ["area", "light", "age"]
    uri = serve(model := LinearRegression().fit(old[order].to_numpy(), old.price))
    with pytest.raises(th.InputError, match="'age' and 'light' swapped"):
        said(new, uri)
    right = pytest.approx(model.predict(new[order].to_numpy()))
    assert said(new, uri, champion_columns=order) == right and said(new[[*order, "price"]], uri) == right


@pytest.mark.parametrize(
    "make",
    [
        lambda: LGBMRegressor(n_estimators=20, **QUIET),
        lambda: make_pipeline(FunctionTransformer(), LGBMRegressor(n_estimators=20, **QUIET)),
        lambda: XGBRegressor(n_estimators=5, enable_categorical=True, n_jobs=1),
    ],
    ids=["lightgbm", "pipeline", "xgboost"],
)
def test_native_categories_are_restored_from_a_file(serve, make):
    def with_categories(table):
        town = pd.Categorical(np.array(["Ys", "Avon", "Mora"])[table.index % 3], ["Ys", "Mora", "Avon"])
        zone = pd.Categorical(np.array([30, 10, 20, 40])[table.index % 4])
        return table.assign(zone=zone, town=town, price=table.price + 30 * town.codes - 20 * zone.codes)

    old, new = with_categories(houses(300, 1)), with_categories(houses())
    model = make().fit(old.drop(columns="price"), old.price)
    assert said(saved(new), serve(model)) == pytest.approx(model.predict(new.drop(columns="price")), rel=1e-5)


@pytest.mark.parametrize("as_array", [False, True])
def test_a_signature_gets_its_own_types_and_a_replay_reads_the_champion_alike(cli, client, tmp_path, as_array):
    old, new = ((graded(["low", "mid", "high"], seed=seed)) for seed in (1, 0))
    old[INPUTS], new[INPUTS] = (10 * old[INPUTS]).round(), (10 * new[INPUTS]).round().astype(int)
    order = ["age", "area", "light"]
    inputs = old[order].to_numpy("float32") if as_array else old[order].astype({"age": "int32", "light": "float32"})
    model = LogisticRegression(max_iter=999).fit(inputs, old.grade.map({"low": 0, "mid": 1, "high": 2}))
    form = {"pip_requirements": [], "serialization_format": "cloudpickle", "pyfunc_predict_fn": "predict_proba"}
    mlflow.sklearn.save_model(model, tmp_path / "live", signature=mlflow.models.infer_signature(inputs), **form)
    client.create_model_version(client.create_registered_model("live").name, (tmp_path / "live").as_uri())
    options = ["--champion-code", "0=low", "--champion-code", "1=mid", "--champion-code", "2=high"]
    options += [part for name in order for part in ("--champion-column", name)] * as_array
    cli("run", saved(new), "-t", "grade", "-a", "tree", "-s", "holdout", "--champion", "models:/live/1", *options)
    made = th.load("last").predictions.query("algorithm == 'champion'")
    rows = new[order].iloc[made.row]
    assert made.predicted.tolist() == [
        ("low", "mid", "high")[at] for at in model.predict(rows.values if as_array else rows)
    ]
    assert th.replay("last", trust="models:/live/1", n_jobs=1).algorithms["champion"].outcome == "identical"
