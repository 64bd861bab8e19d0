"""A study that reuses fits is the very study that makes them all."""

import importlib
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, make_scorer, recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import tracked_harness as th
from tests.support.tables import artifacts, child, children, customers, saved
from tracked_harness.execution import fingerprints
from tracked_harness.record.storage.fit_files import same_fits

OWN = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from helpers import squashed

SHIFT = 0.0

class Own(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        chance = squashed(np.asarray(X["spend"]) + SHIFT + X["plan"].map(len) / 9 + np.random.normal(0, 0.1, len(X)))
        return np.column_stack([1 - chance, chance])

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
"""
HELPERS = "import numpy as np\n\ndef squashed(values):\n    return 1 / (1 + np.exp(-values))\n"
SEARCH = {"use": "tree", "search": {"random": {"ccp_alpha": {"loguniform": [0.001, 0.2]}}, "candidates": 2}}
ALL = {"bayes", "stump", "searched", "own", "ensemble", "baseline"}
OF_METRIC = {"searched", "ensemble", "baseline"}


def own_model(code=OWN, helpers=HELPERS):
    sys.path.append(str(Path.cwd()))
    for name, text in (("helpers", helpers), ("own", code)):
        Path(f"{name}.py").write_text(text)
        sys.modules.pop(name, None)
    importlib.invalidate_caches()
    return importlib.import_module("own").Own()


def table():
    random = np.random.default_rng(1)
    extra = {"hours": random.integers(1, 4, 90), "shop": random.integers(0, 15, 90), "week": random.permutation(90)}
    return customers(90).assign(**extra)


def study(data=None, more=(), code=OWN, helpers=HELPERS, config=None, **settings):
    algorithms = {"bayes": "naive-bayes", "stump": DecisionTreeClassifier(max_features=1, min_samples_leaf=9)}
    algorithms |= {"searched": SEARCH, "own": {"use": own_model(code, helpers), "prepare": False}}
    algorithms |= {"ensemble": {"use": "ensemble", "params": {"members": ["bayes", "searched"]}}} | dict(more)
    usual = {"target": "churn", "cv": 2, "scoring": ["accuracy", "f1"], "drop": ["shop", "week", "hours"], "n_jobs": 1}
    with sklearn.config_context(**config or {}):
        return th.compare(algorithms, table() if data is None else data, **usual | settings)


def assert_same(found, fresh):
    def bare(made):
        return [
            replace(fit, seconds=0, reused_from=None, fingerprint=None) for _, fit in sorted(made.record.fits.items())
        ]

    assert same_fits(bare(found), bare(fresh))
    assert found.verdict == fresh.verdict and found.record.plan.dropped == fresh.record.plan.dropped
    assert found.record.result.final_test == fresh.record.result.final_test


def with_cell(column, value):
    changed = table()
    changed.loc[3, column] = value
    return changed


def on(column, **settings):
    return {"drop": [name for name in ("shop", "week", "hours") if name != column], **settings}


def halved(actual, predicted):
    return accuracy_score(actual, predicted) / 2


def own(function, **keywords):
    return th.metric(make_scorer(function, **keywords), name="own")


# The first study's settings, the change, and the algorithms that the change reaches.
CHANGES = {
    "nothing": ({}, {}, set()),
    "a cell": ({}, {"data": with_cell("spend", 9.0)}, ALL),
    "a label": ({}, {"data": with_cell("churn", "Yes" if table().churn[3] == "No" else "No")}, ALL),
    "a cell that is dropped": ({}, {"data": with_cell("shop", 2)}, set()),
    "the order of rows": ({}, {"data": table()[::-1]}, ALL),
    "the order of columns": ({}, {"data": table().iloc[:, ::-1]}, ALL),
    "a dtype": ({}, {"data": table().astype({"spend": "float32"})}, ALL),
    "a space that reading strips": ({}, {"data": with_cell("plan", table().plan[3] + " ")}, {"own"}),
    "a column more": ({}, on("hours"), ALL),
    "the seed": ({}, {"seed": 1}, ALL),
    "the folds": ({}, {"cv": 3}, ALL),
    "the positive class": ({}, {"positive": "No"}, ALL),
    "the rule and a segment": ({}, {"rule": "best", "segments": "plan"}, set()),
    "the metric": ({}, {"scoring": ["balanced_accuracy"]}, OF_METRIC),
    "an own metric's code": ({"scoring": own(halved)}, {"scoring": own(recall_score, pos_label="Yes")}, OF_METRIC),
    "a scorer of the estimator": ({}, {"scoring": ["accuracy", lambda model, X, y: model.score(X, y)]}, ALL),
    "a threshold": ({"threshold": 0.3}, {"threshold": 0.6}, ALL),
    "what thresholds are tuned on": ({"threshold": "tune"}, {"scoring": ["roc_auc", "f1"]}, ALL),
    "a cost": ({"costs": {"fn": 5, "fp": 1}}, {"costs": {"fn": 1, "fp": 5}}, ALL),
    "a weight": (on("hours", weight="hours"), {"data": with_cell("hours", 50)}, ALL),
    "a group": (on("shop", groups="shop"), {"data": with_cell("shop", 99)}, ALL),
    "the gap": (on("week", time="week", cv="forward", folds=2), {"gap": 5}, ALL),
    "the final test": ({"final_test": customers(30, 1).assign(hours=1, shop=1, week=1)},
                       {"final_test": customers(30, 2).assign(hours=1, shop=1, week=1)}, ALL),
    "an algorithm more": ({"final_test": 0.3}, {"more": {"knn": "knn"}}, {"knn"}),
    "a parameter": ({}, {"more": {"stump": DecisionTreeClassifier(max_depth=1)}}, {"stump"}),
    "a member": ({}, {"more": {"bayes": "knn"}}, {"bayes", "ensemble"}),
    "a constant": ({}, {"code": OWN.replace("SHIFT = 0.0", "SHIFT = -1.0")}, {"own"}),
    "an imported module": ({}, {"helpers": HELPERS.replace("-values", "-3 * values")}, {"own"}),
    "scikit-learn's config": ({}, {"config": {"transform_output": "pandas"}}, {"stump", "own"}),
}  # fmt: skip


@pytest.mark.parametrize("change", CHANGES)
def test_after_any_one_change_it_equals_a_fresh_study_and_reuses_what_the_change_left_alone(client, change):
    before, changed, reached = CHANGES[change]
    study(**before)
    again = study(**before | changed)
    assert_same(again, study(**before | changed, track=False))
    assert again.record.plan.algorithms.keys() - again.record.reused.keys() == reached


def quick(algorithms=("naive-bayes", "tree"), **settings):
    return th.compare(algorithms, customers(), **{"target": "churn", "cv": 3, "n_jobs": 1} | settings)


def test_it_says_what_it_reused_has_its_own_runs_and_outlives_its_source(client, cli):
    command = ["run", saved(customers()), "-t", "churn", "-s", "kfold", "--final-test", 0.2, "-a", "naive-bayes,tree"]
    cli(*command)
    first = th.load("last")
    said = cli(*command, "-a", "knn").output
    second = th.load("last")
    assert "5 fits to make" in said and f"from study {first.run_id}." in said
    assert f"from study {first.run_id}." in (artifacts(client, second.run_id) / "report.html").read_text()
    sources = [child(client, second.run_id, name).data.tags.get("harness.reused_from") for name in ("tree", "knn")]
    assert sources == [first.run_id, None] and len(children(client, second.run_id, "fold")) == 5
    for file in artifacts(client, first.run_id).iterdir():
        file.unlink()
    cli("delete", first.run_id)
    assert th.verify(second.run_id)
    assert "not replayed" not in cli("replay", second.run_id).output
    cli("refit", second.run_id)
    assert "20 fits to make" in cli(*command, "-a", "knn", "--no-reuse").output and not th.load("last").record.reused


def test_more_repeats_and_a_race_take_the_fits_that_there_are(client):
    field = {"bayes": "naive-bayes", "tree": "tree", "guess": DecisionTreeClassifier(min_samples_leaf=99)}
    raced = quick(field, cv=th.KFold(3, 2), race=True)
    whole = quick(field, cv=th.KFold(3, 3))
    assert whole.record.reused["bayes"] == {raced.run_id: 6}
    assert whole.record.reused["guess"] == {raced.run_id: raced.record.plan.dropped["guess"]}
    assert_same(whole, quick(field, cv=th.KFold(3, 3), track=False))
    assert_same(quick(field, cv=th.KFold(3, 2), race=True), raced)


def test_an_extension_both_takes_and_gives(client):
    alone, parent = quick(["knn"]), quick()
    extended = th.compare(["knn", "svm"], customers(), target="churn", extend=parent, n_jobs=1)
    assert extended.record.reused == {"knn": {alone.run_id: 3}}
    assert quick(["svm"]).record.reused["svm"] == {extended.run_id: 3}


def test_a_study_that_was_stopped_after_reusing_fits_is_resumed_without_their_source(client, cli, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    source, field = quick(), ["naive-bayes", "tree", "knn"]
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr("tracked_harness.study.running.observer.Observer.fitted", interrupt)
        quick(field)
    cli("delete", source.run_id)
    resumed = th.resume("last", customers(), n_jobs=1)
    assert resumed.record.reused["tree"][source.run_id] and th.verify(resumed).problems == ()
    assert_same(resumed, quick(field, track=False))


@pytest.mark.slow
def test_fits_are_reused_through_a_server(server):
    first = quick(tracking_uri=server.url, seed=271)
    second = quick(["tree", "knn"], tracking_uri=server.url, seed=271)
    assert second.record.reused["tree"] == {first.run_id: 3} and th.verify(second).problems == ()
    assert_same(second, quick(["tree", "knn"], track=False, seed=271))


def test_a_study_that_is_damaged_or_deleted_is_passed_over(client, cli):
    sound, deleted, damaged = (quick(reuse=False) for _ in range(3))
    cli("delete", deleted.run_id)
    predictions = pd.read_parquet(path := artifacts(client, damaged.run_id) / "predictions.parquet")
    predictions.assign(predicted=predictions.actual).to_parquet(path)
    assert quick().record.reused["tree"] == {sound.run_id: 3}


def test_a_tag_that_names_the_wrong_fits_gives_none(client):
    right, wrong = quick(), quick(seed=1)
    mark = child(client, right.run_id, "tree").data.tags["harness.fingerprint"]
    client.set_tag(child(client, wrong.run_id, "tree").info.run_id, "harness.fingerprint", mark)
    assert_same(quick(), right)


@pytest.mark.parametrize("change", ["package", "library"])
def test_other_code_beneath_makes_every_fit_again(client, monkeypatch, change):
    quick()
    if change == "package":
        monkeypatch.setattr(fingerprints, "_installation", lambda: "another")
    else:
        monkeypatch.setattr(np, "__version__", "2.0.0")
    assert not quick().record.reused


def test_a_fit_that_failed_or_would_run_out_of_time_is_made_again(client):
    field = {"tree": "tree", "broken": LogisticRegression(C=-1)}
    quick(field)
    assert set(quick(field).record.reused) == {"tree", "baseline"}
    assert not quick(field, timeout=1e-6).record.reused


def test_a_hook_sees_every_fit(client):
    seen = []
    quick()
    assert not quick(on_fit=lambda fit: seen.append(fit.algorithm)).record.reused and seen.count("tree") == 3


def fingerprint_of(algorithm):
    from tracked_harness.study.planning.arguments import as_request
    from tracked_harness.study.running.start import make_plans

    entry = {"use": algorithm, "prepare": False}
    (design,) = make_plans(*as_request({"it": entry}, {"data": customers(), "target": "churn"}), None)
    return fingerprints.fingerprints(design.trainer, design.dataset.summary).get("it")


@pytest.mark.parametrize(
    ("setup", "shift"),
    [
        ("", "np.random.default_rng().normal()"),
        ("from numpy.random import default_rng as fresh", "fresh().normal()"),
        ("GENERATOR = np.random.default_rng(0)", "GENERATOR.normal()"),
        ("import secrets", "secrets.randbelow(2)"),
        ("import time", "time.time() % 1"),
        ("import pandas as pd", "pd.read_csv('shift.csv').size"),
        ("", "np.load('shift.npy')"),
        ("import os", "float(os.environ['SHIFT'])"),
        ("import urllib.request", "urllib.request.urlopen(X).status"),
        ("look_up = {'a': 1}.get", "look_up('a')"),
        ("API_KEY = 'hunter2hunter2'", "len(API_KEY)"),
        ("def later():\n    import helpers\n    return helpers.squashed(0)", "later()"),
    ],
)
def test_code_that_draws_or_reads_or_hides_something_is_never_proved_the_same(setup, shift):
    assert fingerprint_of(own_model())
    assert not fingerprint_of(own_model(f"import numpy as np\n{setup}" + OWN.replace("+ SHIFT", f"+ {shift}")))


def test_what_a_recipe_cannot_show_still_tells_models_apart():
    def after(step):
        return fingerprint_of(make_pipeline(FunctionTransformer(step), LogisticRegression()))

    assert after(np.abs) and not after(lambda X: X)
    assert after(Binarizer(threshold=0).transform) != after(Binarizer(threshold=1).transform)
