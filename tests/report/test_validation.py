"""`report ID`."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_validate
from sklearn.tree import DecisionTreeRegressor

import tracked_harness as th
from tests.support.tables import ROOT, artifacts, child, customers, houses, saved


def read(path):
    return BeautifulSoup(Path(path).read_text(), "html.parser")


def table(page, title):
    """By the first cell of each row, the number that opens each of the others."""
    rows = page.find("h3", string=title).find_next("tbody")("tr")
    return {row.td.text: [float(cell.text.split()[0]) for cell in row("td")[1:]] for row in rows}


def test_the_report_and_the_export_have_the_seal_the_decision_and_the_outcome_of_verifying(cli, client):
    study = th.compare(["linear", "tree"], customers(), target="churn", cv=5, n_jobs=1)
    th.decide(study.run_id, "tree", "<i>Rules</i> are easier")
    with zipfile.ZipFile(export := th.export(study.run_id)) as archive:
        archive.extract("validation.html")
    for path in (cli("report", "last").stdout.strip(), th.write_report(export, "again.html"), "validation.html"):
        page = read(path)
        assert study.seal in page.text and "<i>Rules</i> are easier" in page.find(class_="caution").text
        assert "Verified: " in page.text and page.find("img", alt="ROC curve: tree")
    assert th.verify(export).problems == ()


def test_a_study_that_was_edited_gets_a_report_that_says_so_first(cli, client):
    study = th.compare(["linear"], houses(), target="price", cv=5, n_jobs=1)
    client.log_metric(child(client, study.run_id, "linear").info.run_id, "rmse", 1)
    (artifacts(client, study.run_id) / "scores.csv").write_text("")
    assert "NOT VERIFIED" in cli("report", "last", "-o", "r.html", status=1).stderr
    page = read("r.html")
    assert page.find(class_="box").text.startswith("NOT VERIFIED") and not page.find(class_="good")
    assert "scores.csv was changed" in page.text and "Metric 'rmse' of run 'linear'" in page.text


def test_the_report_never_replaces_a_file_of_another_kind(cli):
    export = ROOT / "tests/fixtures/format_1_numbers.zip"
    assert "is no HTML file" in cli("report", export, "-o", saved(houses()), status=2).stderr
    assert Path("table.csv").read_text().startswith("area,")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["classes", "numbers"])
def test_a_study_of_the_release_gets_todays_report(name):
    export = ROOT / f"tests/fixtures/format_1_{name}.zip"
    page = read(th.write_report(export, data=ROOT / "examples/penguins.csv", importance=True))
    assert th.load(export).verdict.text in page.text and "Verified: " in page.text
    assert page.find("img", alt="Calibration") and page.find("h3", string="Permutation importance")


def test_new_fits_give_scikit_learns_training_scores_and_importances(client):
    X, y = (data := houses(1500)).drop(columns="price"), data.price
    models = {"line": LinearRegression(), "deep": DecisionTreeRegressor(min_samples_leaf=5, random_state=0)}
    study = th.compare(models, X, y, cv=5, scoring="mae", n_jobs=1)
    page = read(th.write_report(study.run_id, data=X, y=y, importance=True, train_gap=True))
    gaps, losses = table(page, "Training against test mae"), table(page, "Permutation importance")
    assert list(losses) == ["area", "age", "light"]
    for place, (name, model) in enumerate(models.items()):
        settings = {"scoring": "neg_mean_absolute_error"}
        cv = [tuple(split) for split in study.splits]
        found = cross_validate(model, X, y, cv=cv, return_train_score=True, return_estimator=True, **settings)
        training, test = -found["train_score"].mean(), -found["test_score"].mean()
        assert gaps[name] == pytest.approx([training, test, test - training], abs=0.006)
        theirs = [
            permutation_importance(fitted, X.take(rows), y.take(rows), random_state=0, **settings).importances_mean
            for fitted, (_, rows) in zip(found["estimator"], cv, strict=True)
        ]
        assert [row[place] for row in losses.values()] == pytest.approx(np.mean(theirs, axis=0), abs=0.7)


def test_a_function_is_left_out_by_name_until_it_is_supplied_and_one_row_splits_still_give_importance(client):
    def by_area(train, test):
        return [100 + 20 * row[0] for row in test]

    study = th.compare({"linear": "linear", "own": by_area}, saved(houses(12)), target="price", cv="loo", scoring="mae")
    assert "Left out: 'own', since" in read(th.write_report(study.run_id, train_gap=True)).text
    page = read(th.write_report(study.run_id, importance=True, algorithms={"own": by_area}))
    own = [heading.text for heading in page.find("h3", string="Permutation importance").find_next("tr")("th")]
    losses = {column: row[own.index("own") - 1] for column, row in table(page, "Permutation importance").items()}
    assert losses["area"] > 3 and losses["age"] == losses["light"] == 0
