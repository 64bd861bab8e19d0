"""A team's own diagnostics."""

import os
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import tracked_harness as th
from tests.support.tables import artifacts, child, houses, saved

SMALL = {"target": "price", "cv": 3, "scoring": "mae", "n_jobs": 1}
HOOKS = """
import matplotlib.figure

def explain(fit):
    if (fit.algorithm, fit.split) == ("linear", 1):
        raise KeyError("no such column")
    figure = matplotlib.figure.Figure(figsize=(1, 1))
    misses = abs(fit.model.predict(fit.X_test) - fit.y_test)
    errors = fit.X_test.assign(miss=misses).reset_index(drop=True)
    return {"miss": misses.mean(), "mae": -1, "errors.csv": errors, "plot": figure, "../up.txt": "text", "n": [1]}
"""


def test_numbers_and_files_reach_the_fold_the_report_the_export_and_an_extension(client, cli):
    Path("hooks.py").write_text(HOOKS)
    flags = ["-t", "price", "-a", "linear,tree", "--folds", 3, "-m", "mae", "-j", 1, "--timeout", 600]
    shown = cli("run", saved(houses()), *flags, "--on-fit", "hooks:explain").stdout
    assert "on_fit failed: KeyError" in shown
    study = th.load("last")
    fold = child(client, study.run_id, "fold 02")
    found, folder = fold.data.metrics, artifacts(client, fold.info.run_id)
    assert found["miss/tree"] == pytest.approx(found["mae/tree"]) and found["on_fit/mae/tree"] == -1
    assert "mae/linear" in found and "miss/linear" not in found
    assert pd.read_csv(folder / "tree.errors.csv").miss.mean() == pytest.approx(found["mae/tree"])
    assert (folder / "tree.plot.png").read_bytes().startswith(b"\x89PNG") and len(list(folder.iterdir())) == 6
    assert all(text in fold.data.tags["mlflow.note.content"] for text in ("tree.errors.csv", "KeyError"))
    assert "tree.errors.csv" in (artifacts(client, study.run_id) / "report.html").read_text()
    more = th.compare(["knn"], extend=study, n_jobs=1)
    cli("export", more.run_id, "-o", "study.zip")
    with zipfile.ZipFile("study.zip") as export, zipfile.ZipFile(export.open("diagnostics.zip")) as files:
        assert files.read("split-1/tree.errors.csv") == (folder / "tree.errors.csv").read_bytes()
    assert th.verify(study) and th.verify("study.zip") and th.replay("study.zip", n_jobs=1)
    (folder / "tree.errors.csv").write_text("miss\n0\n")
    assert "tree.errors.csv" in th.verify(study).problems[0]


def test_a_hook_that_spoils_all_it_is_given_changes_no_result():
    calls = []

    def spoil(fit):
        calls.append((fit.algorithm, fit.split))
        fit.X_train.iloc[:], fit.X_test.iloc[:] = 0, 0
        fit.y_train[:], fit.y_test[:], fit.predicted[:] = 0, 0, 0
        if fit.algorithm == "knn":
            fit.model[-1]._fit_X[:] = 0
            vars(fit.model[0]).clear()
        sys.exit(1)

    names = ["knn", "tree", "linear", "ensemble"]
    plain, spoilt = (
        th.compare(names, houses(), track=False, final_test=0.2, on_fit=hook, **SMALL) for hook in (None, spoil)
    )
    pd.testing.assert_frame_equal(plain.predictions, spoilt.predictions)
    assert sorted(calls) == sorted((name, split) for name in names for split in range(3))


def test_a_resume_keeps_what_was_made_and_needs_the_hook_for_the_rest(client):
    def stop_at_the_last(fit):
        if fit.split == 2:
            raise KeyboardInterrupt
        return {"by": "first", "split": fit.split}

    with pytest.raises(KeyboardInterrupt):
        th.compare(["tree"], saved(houses()), on_fit=stop_at_the_last, **SMALL)
    with pytest.raises(th.InputError, match="on_fit="):
        th.resume("last")
    study = th.resume("last", on_fit=lambda fit: {"by": "second"})
    folds = [child(client, study.run_id, f"fold 0{number}").info.run_id for number in (1, 2, 3)]
    assert [(artifacts(client, one) / "tree.by.txt").read_text() for one in folds] == ["first", "first", "second"]
    assert th.verify(study)


@pytest.mark.slow
def test_a_hook_that_kills_its_worker_costs_no_score():
    def crash(fit):
        return os._exit(3) if (fit.algorithm, fit.split) == ("tree", 1) else {"called": 1}

    names = ["tree", "knn", "ensemble"]
    plain = th.compare(names, houses(), track=False, **SMALL)
    study = th.compare(names, houses(), track=False, on_fit=crash, timeout=600, **SMALL)
    pd.testing.assert_frame_equal(plain.predictions, study.predictions)
    assert study.record.fits["tree", 1].warnings[0].startswith("on_fit failed: ")
    assert study.record.fits["knn", 1].diagnostics == {"called": 1}


def test_what_is_no_function_is_refused():
    with pytest.raises(th.InputError, match="module:name"):
        th.compare(["tree"], houses(), on_fit="explain", track=False, **SMALL)
