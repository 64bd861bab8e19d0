"""A folder with mlflow.db and mlartifacts/ stands alone, wherever it is moved or copied."""

import shutil
import subprocess
from pathlib import Path

import pytest
import requests
from mlflow import MlflowClient

import tracked_harness as th
from tests.support.servers import background, free_port
from tests.support.tables import houses, saved


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def original(tmp_path, empty_database, monkeypatch):
    """A study in a folder of its own. Gives its id."""
    (folder := tmp_path / "original 100%").mkdir()
    shutil.copy(empty_database, folder)
    monkeypatch.chdir(folder)
    return th.compare(["linear"], saved(houses()), target="price", cv=3).run_id


@pytest.fixture
def copy(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(tmp_path / "original 100%", tmp_path / "copy"))
    return tmp_path / "copy"


@pytest.mark.parametrize("damage", ["junk", "emptied"])
def test_a_damaged_copy_is_not_verified_by_the_originals_files(original, copy, damage):
    assert th.verify(original)
    if damage == "junk":
        (copy / "mlartifacts" / original / "artifacts/predictions.parquet").write_text("junk")
    else:
        shutil.rmtree(copy / "mlartifacts")
    assert not th.verify(original)


def test_reading_a_copy_changes_nothing_and_writing_to_it_leaves_the_original_alone(original, copy, tmp_path, cli):
    theirs, ours = contents(tmp_path / "original 100%"), contents(copy)
    for verb in ("show", "verify"):
        cli(verb, original)
    assert contents(copy) == ours
    th.decide(original, "linear", "It is simple.")
    th.compare(["tree"], extend=original)
    assert th.verify(original) and th.verify("last") and len(th.load(original).decisions) == 1
    assert contents(tmp_path / "original 100%") == theirs


def test_a_renamed_folder_opens_with_its_data_and_the_old_one_is_not_made_again(original, tmp_path, monkeypatch):
    monkeypatch.chdir((tmp_path / "original 100%").rename(tmp_path / "renamed"))
    assert th.verify(original) and th.replay(original)
    assert th.verify(th.compare(["tree"], "table.csv", target="price", cv=3).run_id)
    assert not (tmp_path / "original 100%").exists()


def test_a_database_that_moved_without_its_files_still_finds_them(original, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    assert th.verify(original, tracking_uri=str(Path("mlflow.db").rename(tmp_path / "elsewhere/mlflow.db")))


def test_an_experiment_of_mlflows_own_moves_with_the_folder_and_one_kept_far_away_stays(tmp_path, empty_database):
    (folder := tmp_path / "before").mkdir()
    client = MlflowClient(f"sqlite:///{shutil.copy(empty_database, folder)}")
    client.create_experiment("near", str(folder / "mlruns/1"))
    client.create_experiment("far", str(tmp_path / "share/mlruns/2"))
    settings = {"target": "price", "cv": 3, "tracking_uri": str(folder / "mlflow.db")}
    ids = [th.compare(["linear"], houses(), experiment=name, **settings).run_id for name in ("near", "far")]
    uri = str(folder.rename(tmp_path / "after") / "mlflow.db")
    for run_id in ids:
        th.decide(run_id, "linear", "It is simple.", tracking_uri=uri)
        assert th.verify(run_id, tracking_uri=uri)
    assert not folder.exists() and list((tmp_path / "share").rglob("decisions"))


@pytest.mark.slow
def test_the_ui_serves_the_files_of_a_moved_store_of_the_release(released):
    run_id, port = released.studies["first"]["run_id"], free_port()
    with background("tracked-harness", "ui", run_id, "--no-browser", "--port", port, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().startswith(f"http://127.0.0.1:{port}/")
            address = f"http://127.0.0.1:{port}/get-artifact?path=report.html&run_uuid={run_id}"
            served = requests.get(address, timeout=60).content
        finally:
            process.terminate()
            process.wait(60)
    assert served == Path("mlartifacts", run_id, "artifacts/report.html").read_bytes()
