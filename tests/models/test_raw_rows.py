"""A saved model repeats its study's final predictions, however its rows arrive."""

import io
import json

import mlflow
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from mlflow.pyfunc.scoring_server import invocations
from packaging.version import Version
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVR
from xgboost import XGBRegressor

import tracked_harness as th
from tracked_harness.record.plan import FINAL

pytestmark = pytest.mark.slow
COUNT = 150
# Each column's cells, drawn at random. "" is a missing one.
PLAIN = {
    "whole": ["1", "2", "30", "-4"],
    "number": ["1.5", "-0.25", "1e3", "", "?", " 7 ", "-999", "-999.0"],
    "grouped": ["1,234.5", "12", "(3.5)", "2,000"],
    "money": ["$5", "$1,200.50", "$0.75", ""],
    "share": ["5%", "12.5%", "80 %"],
    "flag": ["true", "FALSE", "True", ""],
    "level": ["a", "b", " b", "NA", "", "unknown", "caf\u00e9", "cafe\u0301"],
    "none": ["None", "brick", "stone"],
    "none and gaps": ["None", "brick", "", "NA"],
    "digits and a word": ["1", "2", "3", "U", "U"],
    "day first": ["13/01/2024", "02/03/2024", "03/02/2024 14:30", ""],
    "worded day": ["5 Mar 2024", "April 2, 2023", "2024-01-31T23:00:00+02:00"],
    "nothing": [""],
    "code": ["01", "02", "10", "1.10", ""],
    "country": ["NA", "DE", "FR"],
    "switch": ["TRUE", "FALSE"],
    "twin codes": ["1", "01", "2"],
    "country and gaps": ["NA", "DE", ""],
    "long code": ["90071992547409931", "90071992547409932", ""],
}
AS_TEXT = ["code", "country", "switch", "twin codes", "country and gaps", "long code"]
GERMAN = {
    "thousands": ["4.380", "12.000", "950"],
    "fraction": ["1,5", "-0,25", "3", ""],
    "both": ["1.234,5", "12,25", "7"],
    "either order": ["01.02.2024", "02.01.2024", "05.06.2023"],
}
FILES = {
    "plain": (PLAIN, ",", {"text": AS_TEXT, "missing": ["-999", "unknown"]}),
    "german": (GERMAN, ";", {"decimal": ",", "date_order": "dmy"}),
}
# pandas destroys what these said, so only an error is right.
LOST = {"twin codes", "country and gaps", "long code", "thousands"}


@pytest.fixture(autouse=True)
def store(client, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)


def study_and_model(algorithm, *data, **settings):
    """The final test's rows and predictions, and the model."""
    settings["accept"] = {"near-perfect": "These targets are made from the columns, to show a misreading."}
    study = th.compare({"m": algorithm}, *data, cv=3, final_test=0.3, refit=True, n_jobs=1, **settings)
    final = study.record.plan.rows.final_test, study.record.fits["m", FINAL].prediction.values
    return study, *final, mlflow.pyfunc.load_model(study.model.uri)


def served(model, body, content_type="application/json"):
    """Parsed as `mlflow models serve` does."""
    answer = invocations(body, content_type, model, model.metadata.get_input_schema())
    return json.loads(answer.response)["predictions"]


def as_json(model, frame):
    return served(model, f'{{"dataframe_records": {frame.to_json(orient="records", date_format="iso")}}}')


@pytest.mark.parametrize(("file", "seed"), [("plain", 0), ("plain", 1), ("german", 2)])
def test_every_kind_of_column_in_a_file_gives_the_studys_predictions_or_a_clear_error(file, seed):
    (cells, separator, options), random = FILES[file], np.random.default_rng(seed)
    text = pd.DataFrame({name: random.choice(choices, COUNT) for name, choices in cells.items()})
    text["note"] = [" ".join(random.choice(list("abcdefgh"), 4).repeat(2)).replace(" ", "x ") for _ in range(COUNT)]
    text["signal"] = random.integers(-500, 500, COUNT)
    text["y"] = text.signal + random.integers(-60, 60, COUNT)
    text.to_csv("table.csv", sep=separator, index=False)
    study, final, expected, model = study_and_model("linear", "table.csv", target="y", **options)
    assert set(study.record.plan.info.data.feature_kinds) == set(text) - {"y"}
    text, parsed = text.iloc[final].astype(str), pd.read_csv("table.csv", sep=separator).iloc[final]
    same = pytest.approx(expected, rel=1e-9)
    assert model.predict(text) == same and as_json(model, text) == same
    assert th.predict(study.run_id, "table.csv").predicted[final].to_numpy() == same
    alone = [model.predict(text.iloc[[place]])[0] for place in range(8)]
    assert alone == pytest.approx(expected[:8], rel=1e-9)
    for name in LOST.intersection(cells):
        for ask in (model.predict, lambda rows: as_json(model, rows)):
            with pytest.raises(mlflow.MlflowException, match=f"Column '{name}' .* keep_default_na=False"):
                ask(text.assign(**{name: parsed[name]}))
    parsed = parsed.assign(**{name: text[name] for name in LOST.intersection(cells)})
    assert model.predict(parsed) == same and as_json(model, parsed) == same
    kept = text.assign(**dict.fromkeys(LOST.intersection(cells), "2"))
    body = kept.to_csv(index=False)
    if Version(mlflow.__version__) >= Version("3.19"):
        assert served(model, body, "text/csv") == pytest.approx(model.predict(kept))
    else:
        with pytest.raises(mlflow.MlflowException, match="Failed to parse input"):
            served(model, body, "text/csv")


def typed_table(random):
    def drawn(*choices, dtype=None):
        return pd.Series(choices, dtype=dtype).sample(COUNT, replace=True, random_state=random).array

    days = pd.Timestamp("2024-03-01") + pd.to_timedelta(random.integers(2000, size=COUNT), "h")
    return pd.DataFrame(
        {
            "customer_id": [f"C{number}" for number in range(COUNT)],
            "signal": random.normal(size=COUNT).round(3).astype("float32"),
            "count": drawn(1, 2, None, dtype="Int64"),
            "flag": drawn(True, False),
            "unsure": drawn(True, False, None, dtype="boolean"),
            "size": drawn("small", "large", None, dtype=pd.CategoricalDtype(["small", "unused", "large"], True)),
            "grade": drawn(30, 10, 20, dtype="category"),
            "band": pd.cut(random.random(COUNT), [0, 0.5, 1]),
            "code": drawn("01", "02", "10"),
            "words": drawn("N/A", " good day", "bad day", ""),
            "mixed": drawn(1, "a", None, dtype=object),
            "day": days,
            "zoned": days[::-1].tz_localize("UTC").tz_convert("Europe/Berlin"),
            "month": days.to_period("M"),
            "wait": pd.to_timedelta(random.integers(9, size=COUNT), "h"),
        }
    )


class Witness(Ridge):
    """Its predictions depend on every cell that it gets, and on each column's name, place and type."""

    def fit(self, X, y):
        return super().fit(X[["signal"]].to_numpy(), y)

    def predict(self, X):
        cells = X.map(repr).astype(str) + [
            f"{at} {name} {values.dtype!r}" for at, (name, values) in enumerate(X.items())
        ]
        return (
            super().predict(X[["signal"]].to_numpy())
            + pd.util.hash_pandas_object(cells, index=False).values % 997 / 1e4
        )


@pytest.mark.parametrize("algorithm", ["linear", "own"])
def test_every_type_in_a_dataframe_reaches_the_estimator_as_it_did_in_the_study(algorithm):
    table = typed_table(np.random.default_rng(0))
    use = {"use": Witness(), "prepare": False} if algorithm == "own" else algorithm
    settings = {"keep": ["day", "zoned", "month"], "allow_pickle": algorithm == "own"}
    _, final, expected, model = study_and_model(use, table, table.signal * 3 + table.flag, **settings)
    rows, same = table.iloc[final], pytest.approx(expected, rel=1e-6)
    assert model.predict(rows) == same and model.get_raw_model().predict(rows) == same
    plain = rows.astype({"band": str, "month": str}).assign(wait=rows.wait.dt.total_seconds())
    assert as_json(model, plain) == same


def test_native_categories_and_a_pipelines_own_columns_survive_csv():
    table = typed_table(np.random.default_rng(1))[["signal", "size", "grade", "code", "words"]]
    table["words"] = table.words.replace("", "no day")
    y = table.signal * 3 + (table.grade == 10) + (table.code == "02") + (table.words == "N/A")
    columns = make_column_transformer(
        (TfidfVectorizer(token_pattern=r"\S+"), "words"), (OneHotEncoder(), ["code"]), ("passthrough", ["signal"])
    )
    for use in (XGBRegressor(n_estimators=15, enable_categorical=True), make_pipeline(columns, Ridge())):
        _, final, expected, model = study_and_model(use, table, y)
        assert model.predict(pd.read_csv(io.StringIO(table.iloc[final].to_csv()))) == pytest.approx(expected)


@pytest.mark.parametrize("form", ["sparse", "kernel"])
def test_a_matrix_is_taken_as_it_was_given(form):
    X = np.random.default_rng(0).normal(size=(COUNT, 2))
    use, given = (Ridge(), scipy.sparse.csr_matrix(X)) if form == "sparse" else (SVR(kernel="precomputed"), X @ X.T)
    study, final, expected, model = study_and_model(use, given, X.sum(axis=1))
    assert model.predict(given[final]) == pytest.approx(expected)
    assert th.predict(study.run_id, given[final]).predicted.to_numpy() == pytest.approx(expected)
