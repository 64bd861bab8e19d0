"""Models that were fitted elsewhere, on a study's splits."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import tracked_harness as th
from tests.support.tables import artifacts, child, codes, customers, houses, saved

ELSEWHERE = """
import sys
import lightgbm
import pandas as pd

lines = []
for _, rows in pd.read_csv("splits.csv").groupby("split"):
    train, test = rows[rows.part == "train"], rows[rows.part == "test"]
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1, "num_leaves": 4}
    model = lightgbm.train(settings, lightgbm.Dataset(train[["a", "b"]], train.y == "yes"), 60)
    chance = model.predict(test[["a", "b"]])
    labels = ["yes" if one > 0.5 else "no" for one in chance]
    lines.append(test[["split", "row"]].assign(predicted=labels, probability_no=1 - chance, probability_yes=chance))
pd.concat(lines).sample(frac=1, random_state=0).to_csv("oof.csv", index=False)
"""


def ring(count=400):
    """A line cannot part its classes."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(count, 2)).round(4), columns=["a", "b"])
    return table.assign(y=np.where(table.a**2 + table.b**2 + random.normal(0, 0.5, count) > 1.4, "yes", "no"))


def lines_for(study):
    return pd.concat(pd.DataFrame({"split": at, "row": one.test}) for at, one in enumerate(study.splits)).reset_index(
        drop=True
    )


def untracked(algorithms, table, **settings):
    return th.compare(algorithms, table, **{"target": "last", "cv": 3, "track": False, "n_jobs": 1} | settings)


@pytest.fixture(scope="module")
def good():
    lines = lines_for(untracked(["baseline"], ring(90)))
    chance = np.random.default_rng(1).random(len(lines))
    return lines.assign(predicted=np.where(chance > 0.5, "yes", "no"), probability_yes=chance)


def test_a_model_from_another_process_gets_scikit_learns_scores_and_passes_only_with_its_final_test(client, cli):
    table = ring()
    first = th.compare(
        ["linear"],
        saved(table),
        target="y",
        cv=4,
        scoring=["accuracy", "log_loss", "roc_auc"],
        final_test=0.25,
        n_jobs=1,
    )
    cli("splits", "last", "-o", "splits.csv", "--data", "table.csv")
    subprocess.run([sys.executable, "-c", ELSEWHERE], check=True)
    shown = cli("run", "--extend", "last", "--predictions", "gbm=oof.csv", "--refit")
    study, made = th.load("last"), pd.read_csv("oof.csv").join(table.y, on="row")
    for split, own in made.groupby("split"):
        expected = {
            "accuracy": metrics.accuracy_score(own.y, own.predicted),
            "log_loss": metrics.log_loss(own.y, own.probability_yes),
            "roc_auc": metrics.roc_auc_score(own.y, own.probability_yes),
        }
        assert study.record.plan.scored(study.record.fits["gbm", split]).scores == pytest.approx(expected)
    assert sorted(set(made.split)) == [-2, 0, 1, 2, 3] and study.model is None
    assert "gbm was fitted elsewhere" in shown.stdout and "(fitted elsewhere)" in shown.stdout
    assert "(fitted elsewhere)" in (artifacts(client, study.run_id) / "report.html").read_text()
    assert child(client, study.run_id, "gbm").data.tags["harness.fitted_elsewhere"] == "True"
    assert th.gate(study.run_id) and study.outcome.algorithm == "gbm"
    assert "cannot be refitted" in cli("refit", "last", status=2).stderr
    cli("export", "last", "-o", "study.zip")
    replayed = cli("replay", "study.zip", "-j", 1, status=1).stdout
    assert "gbm: not replayed (it was fitted elsewhere" in replayed and "linear: identical" in replayed
    assert th.compare(["knn"], extend=study, track=False).final_test.estimates.keys() >= {"gbm"}
    closed = th.compare({"gbm": th.predictions(made[made.split >= 0])}, extend=first, track=False)
    assert (closed.outcome.status, closed.outcome.reasons) == ("unsound", ("not-final-tested",))


def with_cell(column, value):
    return lambda lines: lines.assign(**{column: lines[column].astype(object).mask(lines.index == 0, value)})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda lines: lines[1:], "lack row {row} of split 0"),
        (lambda lines: lines[lines.split < 2], "of split 2"),
        (lambda lines: pd.concat([lines, lines[:1]]), "row {row} of split 0 is there twice"),
        (lambda lines: pd.concat([lines, lines[:1].assign(split=1)]), "row {row} of split 1 is a training row"),
        (lambda lines: lines.assign(split=lines.split + 1), "split 3 is in no split"),
        (lambda lines: lines.assign(predicted=1), "row {row} of split 0 is given '1'"),
        (lambda lines: lines.drop(columns="row"), "'row'"),
        (lambda lines: lines.rename(columns={"probability_yes": "probability_1"}), "'probability_no'"),
        (with_cell("row", 900), "row 900 of split 0 is no test row"),
        (with_cell("row", None), "whole number"),
        (with_cell("predicted", "maybe"), "row {row} of split 0 is given 'maybe'"),
        (with_cell("predicted", None), "row {row} of split 0"),
        (with_cell("probability_yes", 3.0), "row {row} of split 0 is given probabilities"),
        (with_cell("probability_yes", None), "row {row} of split 0 is without a finite number"),
    ],
)
def test_wrong_predictions_are_refused_with_the_row_named(good, spoil, message):
    with pytest.raises(th.InputError, match=message.format(row=good.row[0])):
        untracked({"own": th.predictions(spoil(good))}, ring(90))


def test_labels_alone_cannot_decide_on_probabilities(good):
    with pytest.raises(th.InputError, match="not enough for log_loss"):
        untracked({"own": th.predictions(good.drop(columns="probability_yes"))}, ring(90), scoring="log_loss")


def test_predictions_need_a_name():
    with pytest.raises(th.InputError, match="'predictions' cannot be"):
        untracked(["tree"], ring(90), predictions="oof.csv")


def test_the_studys_threshold_applies(good):
    retyped = good.rename(columns=lambda name: name.replace("_", " ").title())
    study = untracked({"own": th.predictions(retyped)}, ring(90), threshold=0.2, scoring="accuracy")
    right = (good.probability_yes >= 0.2) == (ring(90).y[good.row].to_numpy() == "yes")
    assert set(study.record.plan.algorithms) == {"own", "baseline"}
    assert study.record.result.entry("own").estimates["accuracy"].mean == pytest.approx(right.mean())


def test_a_rejection_follows_the_predictions_and_not_their_kind(client):
    table = ring(200)
    lines = lines_for(first := th.compare(["linear"], saved(table), target="y", cv=3, n_jobs=1))
    radius = (table.a**2 + table.b**2)[lines.row].to_numpy()
    old, new = (th.predictions(lines.assign(predicted=np.where(radius > edge, "yes", "no"))) for edge in (1.8, 1.4))
    study = th.compare({"old": old}, extend=first, n_jobs=1)
    th.decide(study, "baseline", "It cannot be served.")
    assert th.compare({"again": old}, extend=study, n_jobs=1).outcome.status == "refuted"
    assert th.compare({"new": new}, extend=study, n_jobs=1).outcome.status == "choose"


def test_a_copy_of_the_answers_does_not_pass():
    table = customers()
    lines = lines_for(untracked(["baseline"], table))
    lines["predicted"] = table.iloc[:, -1][lines.row].to_numpy()
    study = untracked({"cheat": th.predictions(lines), "linear": "linear"}, table)
    assert "near-perfect" in codes(study) and study.outcome.status == "unsound"


def test_a_bootstrap_with_weights_from_a_spec_and_a_resume(client, cli, monkeypatch):
    table = houses().assign(size=np.arange(120) % 3 + 1.0)
    first = th.compare(
        ["tree"], saved(table), target="price", weight="size", cv="bootstrap", repeats=4, scoring="mae", n_jobs=1
    )
    lines = th.splits(first)
    assert list(lines) == ["split", "row", "part"] and lines.query("split == 0 and part == 'train'").row.size == 120
    made = lines.query("part == 'test'").join(table, on="row").assign(predicted=lambda rows: 100 + 20 * rows.area)
    Path("team").mkdir()
    made.to_csv("team/oof.csv")
    Path("team/more.yaml").write_text(f"extend: '{first.run_id}'\npredictions: {{rule: oof.csv}}")
    with monkeypatch.context() as patch:
        patch.setattr("tracked_harness.study.running.publish.conclude", lambda *all: sys.exit(9))
        cli("run", "--config", "team/more.yaml", status=9)
    made.assign(predicted=0).to_csv("team/oof.csv")
    assert "not the predictions" in cli("resume", "last", status=2).stderr
    made.to_csv("team/oof.csv")
    study = th.resume("last")
    own = made[made.split == 1]
    expected = metrics.mean_absolute_error(own.price, own.predicted, sample_weight=own["size"])
    assert study.record.result.entry("rule").estimates["mae"].scores[1] == pytest.approx(expected) and th.verify(study)
    assert "no file of splits" in cli("splits", "last", "-o", "table.csv", status=2).stderr
