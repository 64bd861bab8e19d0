"""Whatever changes a study leaves it whole, wherever it is killed and whatever runs beside it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from mlflow import MlflowClient

import tracked_harness as th
from tests.support.signed import new_key
from tests.support.tables import ROOT, houses, saved
from tracked_harness.study.running import publish

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
DECIDE, OVERRULE = "decide ID --choose linear --sign key", "decide ID --choose baseline --reason Cheaper"
REFIT, DELETE = "refit ID --register prices", "delete ID --registered"


@pytest.fixture
def store(tmp_path, empty_database, monkeypatch):
    (folder := tmp_path / "store").mkdir()
    shutil.copy(empty_database, folder / "mlflow.db")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("TRACKED_HARNESS_JOURNAL", str(folder / "journal"))
    new_key("key")
    return folder


def study(**settings):
    return th.compare(["linear"], saved(houses()), target="price", cv="holdout", scoring="mae", n_jobs=1, **settings)


def require_whole_after_each_write(store, trials, fewest):
    (run,) = MlflowClient(f"sqlite:///{store}/mlflow.db").search_runs(["1"], "tags.harness.role = 'study'", 3)
    run_id = run.info.run_id
    program = [
        sys.executable,
        "-m",
        "tests.support.interrupting",
        store,
        run_id,
        json.dumps(trials).replace("ID", run_id),
    ]
    done = subprocess.run(program, env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for trial, after_each in zip(trials, json.loads(done.stdout), strict=True):
        assert len(after_each) >= fewest, trial
        assert {write: problems for write, problems in enumerate(after_each, 1) if problems} == {}, trial


def test_decide(store):
    th.decide(study(register="prices").run_id, "linear")
    require_whole_after_each_write(store, [(OVERRULE + " --sign key", None), (DECIDE, OVERRULE)], 5)


def test_refit_and_register(store):
    study()
    require_whole_after_each_write(store, [(REFIT, None), (REFIT, REFIT)], 10)


def test_delete(store):
    study(register="prices")
    require_whole_after_each_write(store, [(DELETE, None), (DELETE, DELETE), (DELETE, "restore ID")], 8)


def test_restore(store, cli):
    cli("delete", study(refit=True).run_id)
    require_whole_after_each_write(store, [("restore ID", None), ("restore ID", "restore ID")], 5)


def test_resume(store, monkeypatch):
    monkeypatch.setattr(publish, "conclude", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        study()
    assert list(Path("journal").iterdir())
    require_whole_after_each_write(store, [("resume ID", None), ("resume ID", "resume ID")], 10)
