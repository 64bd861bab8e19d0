import csv
import shutil
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import sklearn
from packaging.version import Version

import tracked_harness as th
from tests.support.tables import customers, houses, saved
from tracked_harness.record.plan import FINAL
from tracked_harness.tracking import open_tracker

pytestmark = pytest.mark.slow


def test_a_file_is_scored_with_labels_and_probabilities_by_the_studys_model(cli, client, monkeypatch):
    table = customers()
    study = th.compare(["linear"], saved(table), target="churn", cv=3, final_test=0.3, register="churn")
    final, made = study.record.plan.rows.final_test, study.record.fits["linear", FINAL].prediction
    new = table.iloc[final, 2::-1].rename(columns={"spend": "Spend"}).assign(**{"=remark": "=1+1", "predicted": "-2,5"})
    new.to_csv("new.csv", sep=";", index=False)
    assert "Scored 36 rows with linear" in cli("predict", "last", "new.csv", "-o", "scored.csv").stdout
    scored = pd.read_csv("scored.csv")
    assert scored.predicted_.tolist() == [study.classes[place] for place in made.values]
    np.testing.assert_allclose(scored[["probability_No", "probability_Yes"]], made.probabilities)
    header, first = list(csv.reader(Path("scored.csv").read_text().splitlines()))[:2]
    assert (header[3], first[3], first[4]) == ("'=remark", "'=1+1", "-2,5")
    np.testing.assert_array_equal(scored.Spend, new.Spend)
    assert th.predict("last", new).index.equals(new.index)

    for rows, message in ((new.drop(columns="plan"), "lack 'plan'"), (new.assign(tenure="1,5"), "'tenure' has '1,5'")):
        assert message in cli("predict", "last", saved(rows, "bad.csv"), "-o", "no.csv", status=2).stderr
    assert "would be lost" in cli("predict", "last", "new.csv", "-o", "new.csv", status=2).stderr
    assert not Path("no.csv").exists()

    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    model = mlflow.pyfunc.load_model("models:/churn/1")
    chances = model.predict(table.iloc[final], params={"output": "probabilities"})
    assert list(chances) == ["No", "Yes"] and chances.to_numpy() == pytest.approx(made.probabilities)
    assert mlflow.sklearn.load_model("models:/churn/1").predict_proba(table.iloc[final]) == pytest.approx(chances)
    with pytest.raises(ValueError, match="'labels' or 'probabilities'"):
        model.predict(table, params={"output": "odds"})

    th.decide(study.run_id, "baseline", "To see what predict says.")
    assert "refit" in cli("predict", "last", "new.csv", "-o", "no.csv", status=2).stderr


def test_a_moved_store_scores_rows_without_names_and_loads_by_version_or_alias(client, tmp_path):
    table = houses()[["price", "area", "age"]]
    table.to_csv("table.csv", header=False, index=False)
    study = th.compare(["linear"], "table.csv", target=0, cv=3, final_test=0.3, register="prices")
    client.set_registered_model_alias("prices", "live", "1")
    final, expected = study.record.plan.rows.final_test, study.record.fits["linear", FINAL].prediction.values
    Path("moved").mkdir()
    shutil.copy("mlflow.db", "moved")
    shutil.move("mlartifacts", "moved")
    for columns in (["price", "area", "age"], ["area", "age"]):
        table.iloc[final][columns].to_csv("new.csv", header=False, index=False)
        scored = th.predict(study.run_id, "new.csv", tracking_uri="moved/mlflow.db")
        assert scored.predicted.to_numpy() == pytest.approx(expected)
    with open_tracker("moved/mlflow.db") as tracker:
        for uri in ("models:/prices/1", "models:/prices@live"):
            model = tracker.load_model(uri)
            assert model.metadata["seal"] == study.seal and model.predict(table.iloc[final]) == pytest.approx(expected)
        for uri in ("models:/prices/2", "models:/prices@gone", "models:/prices", "prices"):
            with pytest.raises(th.InputError, match="prices"):
                tracker.load_model(uri)


def test_a_model_of_the_first_release_runs_on_the_code_that_it_carries(released):
    with open_tracker(None) as tracker:
        model = tracker.load_model("models:/churn/1")
    assert list(model.predict(pd.read_csv("customers.csv"))) == released.model
    preparation = model.estimator["model"][0]
    assert "mlartifacts" in preparation.transform.__wrapped__.__code__.co_filename
    run_id = released.studies["first"]["run_id"]
    th.decide(run_id, model.metadata["algorithm"])
    if Version(sklearn.__version__) >= Version("1.8"):
        assert th.predict(run_id, "customers.csv").predicted.tolist() == released.model
    else:  # whose logistic regression reads an attribute that later ones do not save
        with pytest.raises(th.InputError, match=r"saved with scikit-learn 1\.9.*requirements.txt"):
            th.predict(run_id, "customers.csv")
