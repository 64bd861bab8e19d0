"""Code that was edited after a study is told from the code that the study ran."""

import importlib
import json
import subprocess
import sys
import venv
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import mlflow
import pytest
from packaging.requirements import Requirement

import tracked_harness as th
from tests.support.tables import houses
from tracked_harness.algorithms.recipes.reached_code import code_changes, hash_code
from tracked_harness.algorithms.recipes.recipe import Describer

CELL = """
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

SETTINGS = {"alpha": 1.0}
UNUSED = 10

def shifted(values, by=0.0):
    return values + by

def scaler(how):
    return lambda X: X * {"half": 0.5, "twice": 2}[how]

class Base(RegressorMixin, BaseEstimator):
    power = 1

    @property
    def floor(self):
        return -1e9

    def fit(self, X, y):
        self.line_ = Ridge(**SETTINGS).fit(X, y)
        return self

class Own(Base):
    def predict(self, X):
        return np.maximum(shifted(self.line_.predict(X)) ** self.power, self.floor)

model = make_pipeline(FunctionTransformer(scaler("half")), Own())
"""


def in_notebook(cell):
    space = {"__name__": "__main__"}
    exec(cell, space)
    return space["model"]


def hashes(model):
    describer = Describer()
    describer.describe(model)
    return hash_code(describer.outside)[0]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("np.maximum", "np.minimum", "Own.predict"),
        ("fit(X, y)", "fit(X, -y)", "Base.fit"),
        ("power = 1", "power = 2", "Base.power"),
        ("-1e9", "0.0", "Base.floor"),
        ("values + by", "values - by", "shifted"),
        ("by=0.0", "by=5.0", "shifted.by"),
        ('"alpha": 1.0', '"alpha": 9.0', "SETTINGS"),
        ('scaler("half")', 'scaler("twice")', "<lambda>.how"),
        ("import Ridge", "import Lasso as Ridge", "Ridge"),
    ],
)
def test_an_edit_to_anything_that_the_model_reaches_is_named(old, new, named):
    (change,) = code_changes(hashes(in_notebook(CELL)), hashes(in_notebook(CELL.replace(old, new))))
    assert f"{named}'" in change


def test_a_cell_that_ran_again_with_comments_and_other_edits_is_proven_the_same():
    again = CELL.replace("UNUSED = 10", "# a note\n\nUNUSED = 11")
    used = in_notebook(again).fit(houses()[["age"]], houses().price)
    assert hashes(in_notebook(CELL)) == hashes(used) and not hashes(used).unproven


@pytest.mark.parametrize(
    ("setup", "use"),
    [("CALLS = []", "CALLS.append(1)"), ("import os", "os.getenv('A')"), ("ROWS = iter([1, 2, 3])", "next(ROWS)")],
)
def test_state_and_outside_input_are_no_change_and_no_proof(setup, use):
    model = in_notebook(setup + CELL.replace("        return self\n", f"        {use}\n        return self\n"))
    before = hashes(model)
    after = hashes(model.fit(houses()[["age"]], houses().price))
    assert not code_changes(before, after) and before.unproven


def test_what_a_library_wraps_around_a_method_is_not_hashed_and_the_method_is():
    cell = CELL.replace("(RegressorMixin, Base", "(TransformerMixin, Base").replace("def predict", "def transform")
    cell = "from sklearn.base import TransformerMixin\n" + cell
    before, after = hashes(in_notebook(cell)), hashes(in_notebook(cell.replace("np.maximum", "np.minimum")))
    assert code_changes(before, after) and not [name for name in before.hashes if not name.startswith("__main__:")]


def test_an_object_without_get_params_is_known_by_what_it_holds():
    cell = "class Bare:\n    def __init__(self, k): self.k = k\nmodel = Bare({})"
    assert code_changes(hashes(in_notebook(cell.format(1))), hashes(in_notebook(cell.format(2))))


def test_another_python_goes_by_the_source_and_says_when_there_is_none():
    def under_another(now):
        return replace(now, python="3.0.0", hashes={name: ("other", two[1]) for name, two in now.hashes.items()})

    write_project()
    from_file, typed = hashes(importlib.import_module("pricing").Priced()), hashes(in_notebook(CELL))
    assert not code_changes(under_another(from_file), from_file)
    assert "only under Python 3.0.0" in code_changes(under_another(typed), typed)[0]


def write_project():
    Path("tools").mkdir()
    Path("tools/__init__.py").write_text("")
    Path("tools/trees.py").write_text("from .rounds import ROUNDS\nimport lightgbm\n")
    Path("tools/rounds.py").write_text("ROUNDS = 5\n")
    Path("late.py").write_text("def rounded(values):\n    return values.round(3)\n")
    Path("pricing.py").write_text(
        "from sklearn.base import BaseEstimator, RegressorMixin\nfrom tools import trees\n"
        "class Priced(RegressorMixin, BaseEstimator):\n"
        "    def fit(self, X, y):\n"
        "        rows, quiet = trees.lightgbm.Dataset(X, y), {'verbose': -1, 'num_threads': 1}\n"
        "        self.text_ = trees.lightgbm.train(quiet, rows, trees.ROUNDS).model_to_string()\n"
        "        return self\n"
        "    def predict(self, X):\n"
        "        from late import rounded\n"
        "        return rounded(trees.lightgbm.Booster(model_str=self.text_).predict(X))\n"
    )
    sys.path.insert(0, str(Path.cwd()))


@pytest.mark.parametrize(("file", "old", "new"), [("tools/rounds.py", "5", "50"), ("late.py", "3", "-1")])
def test_a_helpers_file_counts_though_it_is_not_yet_imported_or_was_imported_before_the_edit(file, old, new):
    write_project()
    before = hashes(importlib.import_module("pricing").Priced())
    Path(file).write_text(Path(file).read_text().replace(old, new))
    assert code_changes(before, hashes(importlib.import_module("pricing").Priced()))


def test_only_the_class_that_the_study_ran_is_refitted(client):
    study = th.compare({"m": in_notebook(CELL)}, houses(), target="price", cv="holdout", n_jobs=1)
    edited = in_notebook(CELL.replace("power = 1", "power = 2"))
    with pytest.raises(th.InputError, match=r"Base\.power' has changed"):
        th.refit(study.run_id, houses(), algorithms={"m": edited}, allow_pickle=True)
    assert th.refit(study.run_id, houses(), algorithms={"m": in_notebook(CELL)}, allow_pickle=True).algorithm == "m"


def environment_of(requirements, folder):
    """A new one that has only these packages and what they depend on, linked so that nothing is downloaded."""
    venv.create(folder, symlinks=True)
    site, waiting, done = next(folder.glob("lib/*/site-packages")), [Requirement(one) for one in requirements], set()
    while waiting:
        if str(wanted := waiting.pop()) not in done:
            done.add(str(wanted))
            package = metadata.distribution(wanted.name)
            for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                if not (site / top).exists():
                    (site / top).symlink_to(package.locate_file(top))
            for need in map(Requirement, package.requires or ()):
                if not need.marker or any(need.marker.evaluate({"extra": extra}) for extra in ("", *wanted.extras)):
                    waiting.append(need)
    return folder / "bin" / "python"


@pytest.mark.skipif(sys.platform == "win32", reason="it links packages into the new environment")
def test_a_model_loads_in_a_fresh_environment_made_from_its_requirements(client, tmp_path_factory):
    write_project()
    priced, table = importlib.import_module("pricing").Priced(), houses()
    study = th.compare({"m": priced}, table, target="price", cv="holdout", n_jobs=1, refit=True)
    folder = Path(mlflow.artifacts.download_artifacts(study.model.uri, tracking_uri=client.tracking_uri))
    elsewhere = tmp_path_factory.mktemp("served")
    python = environment_of((folder / "requirements.txt").read_text().split(), elsewhere / "environment")
    load = (
        "import importlib.util, json, sys, mlflow.pyfunc, pandas\n"
        "assert not any(map(importlib.util.find_spec, ['tracked_harness', 'xgboost', 'pricing']))\n"
        "print(mlflow.pyfunc.load_model(sys.argv[1]).predict(pandas.DataFrame(json.loads(sys.argv[2]))).tolist())"
    )
    X = table.drop(columns="price")
    printed = subprocess.check_output(
        [python, "-I", "-c", load, folder, X[:5].to_json(orient="records")], cwd=elsewhere
    )
    assert json.loads(printed) == priced.fit(X, table.price).predict(X[:5]).tolist()
