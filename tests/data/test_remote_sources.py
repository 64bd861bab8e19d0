"""Tables from databases, Parquet folders, S3 and MLflow's datasets."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import boto3
import mlflow
import numpy as np
import pandas as pd
import pytest
import sqlalchemy
from moto.server import ThreadedMotoServer

import tracked_harness as th
from tests.support.servers import free_port
from tests.support.tables import ROOT, houses
from tracked_harness import limits
from tracked_harness.data.reading import read_table
from tracked_harness.data.reading.database import Query, may_run_again
from tracked_harness.spec import ReadOptions

URL, ALL = "sqlite:///shop.db", "select * from houses"
SMALL = {"target": "price", "cv": 3, "n_jobs": 1}


def read(source):
    return read_table(source, ReadOptions(), None).frame


def execute(statement):
    with closing(sqlite3.connect("shop.db")) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def shop():
    with closing(sqlite3.connect("shop.db")) as connection:
        houses().to_sql("houses", connection, index=False)


def lineage(client, run_id):
    (used,) = client.get_run(run_id).inputs.dataset_inputs
    return used.dataset


def test_rows_in_any_order_are_one_table_sorted_as_sql_sorts():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.choice([1, 2, None], 200), "b": random.choice(["x", "y", None], 200)})
    with closing(sqlite3.connect("shop.db")) as connection:
        frame.assign(c=random.integers(0, 30, 200)).to_sql("t", connection, index=False)
    found = read(Query(URL, "select * from t"))
    for order in ("random()", "c desc"):
        pd.testing.assert_frame_equal(read(Query(URL, f"select * from t order by {order}")), found)
    assert found.c.tolist() == [c for (c,) in execute("select c from t order by a, b, c")]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (URL, "add --query"),
        (Query("sqlite:///absent.db", ALL), "There is no database"),
        (Query(URL, "select * from hoses"), "no such table: hoses"),
        (Query(URL, f"{ALL} where 0"), "no rows"),
        (Query(URL, "drop table houses"), "readonly"),
        (Query("unheard://ann:hunter2@127.0.0.1/shop", ALL), "could not be queried"),
        (Query("postgresql://ann:hun@ter2@127.0.0.1/shop", ALL), "%40"),
    ],
)
def test_a_bad_query_is_explained_and_changes_nothing(shop, source, message):
    with pytest.raises(th.InputError, match=message) as raised:
        read(source)
    assert "ter2" not in str(raised.value) and not Path("absent.db").exists()
    assert execute("select count(*) from houses") == [(len(houses()),)]


def test_a_query_without_end_stops_at_the_limit(shop, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 500)
    with pytest.raises(th.InputError, match="limit of 500"):
        read(Query(URL, "with recursive n(i) as (select 1 union all select i + 1 from n) select i from n"))


def test_only_a_single_select_is_taken_from_a_record():
    assert all(map(may_run_again, ["SELECT 1;\n", "-- why\n with a as (select 1) select * from a", "(select 1)"]))
    assert not any(map(may_run_again, ["commit; drop table t", "select 1; commit; drop table t", "delete from t"]))


def test_a_study_of_a_query_is_checked_extended_and_refitted_from_its_database(shop, client, cli):
    Path("specs").mkdir()
    Path("specs/study.yaml").write_text(f"data: sqlite:///../shop.db\nquery: {ALL}\ntarget: price\nalgorithms: linear")
    (study,) = cli("run", "--config", "specs/study.yaml", "--folds", 3, "-j", 1, "--format", "json").objects
    source = json.loads(lineage(client, study["run_id"]).source)
    assert source == {"uri": f"sqlite:///{Path('shop.db').resolve()}", "query": ALL}
    assert "--data" in cli("replay", "last", status=2).output
    cli("replay", "last", "--data", URL, "-j", 1)
    cli("verify", "last", "--data", URL, "--query", f"{ALL} order by random()")
    cli("refit", "last", "--data", URL)
    cli("run", URL, "--extend", "last", "-a", "tree", "-j", 1)
    assert th.verify("last", URL)
    execute("update houses set price = price + 1 where rowid = 3")
    assert "'price'" in cli("verify", study["run_id"], "--data", URL, status=1).output
    assert "not the study's data" in cli("replay", "last", "--data", URL, status=2).output


def test_postgres_is_read_with_its_types_and_its_password_is_kept_nowhere(postgres, client, cli):
    plain = postgres()
    engine = sqlalchemy.create_engine(plain, poolclass=sqlalchemy.NullPool)
    houses().to_sql("houses", engine, index=False)
    url = plain.replace("mlflow@", "mlflow:hunter%40two@") + "?sslmode=disable&sslpassword=hunter3"
    query = "select *, price::numeric(12, 2) % 7 as rest, date '2024-01-01' as day from houses where 'a' like '%';"
    study = th.compare(["linear"], url, query=query, drop="day", **SMALL)
    data = study.record.plan.info.data
    assert data.source == f"{plain}?sslmode=disable" and th.verify(study.run_id, data.source)
    assert [column.kind for column in data.columns[-2:]] == ["number", "date"]
    cli("export", "last", "-o", "study.zip")
    with zipfile.ZipFile("study.zip") as export:
        assert not any(b"hunter" in export.read(name) for name in export.namelist())
    assert b"hunter" not in Path("mlflow.db").read_bytes()
    with pytest.raises(th.InputError, match="could not be queried"):
        read(Query(url, "with gone as (delete from houses returning *) select * from gone"))


def test_a_parquet_folder_has_its_partitions_and_the_columns_of_every_file():
    for month, frame in {1: pd.DataFrame({"x": [1, 2]}), 2: pd.DataFrame({"x": [2.5], "late": ["a"]})}.items():
        Path(f"orders/month={month}").mkdir(parents=True)
        frame.to_parquet(f"orders/month={month}/part.parquet")
    Path("orders/_SUCCESS").touch()
    found = read("orders").fillna("")
    assert found.to_dict("list") == {"x": [1, 2, 2.5], "late": ["", "", "a"], "month": [1, 1, 2]}
    Path("orders/notes.txt").write_text("not a table")
    with pytest.raises(th.InputError, match=r"notes\.txt"):
        read("orders")
    Path("orders/_delta_log").mkdir()
    with pytest.raises(th.InputError, match="Delta"):
        read("orders")


@pytest.fixture
def s3(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    settings = {"ENDPOINT_URL": f"http://127.0.0.1:{port}", "ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}
    for name, value in (settings | {"DEFAULT_REGION": "us-east-1", "EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    server.start()
    yield boto3.Session().client("s3")
    server.stop()


def test_s3_gives_a_file_or_a_folder(s3, client):
    table = houses()
    s3.create_bucket(Bucket="shop")
    objects = {"all rows.csv": table.to_csv(index=False), "parts/": "", "parts2/0.parquet": table.to_parquet()}
    objects |= {f"parts/{at}.parquet": part.to_parquet(index=False) for at, part in enumerate([table[:9], table[9:]])}
    for key, body in objects.items():
        s3.put_object(Bucket="shop", Key=key, Body=body)
    study = th.compare(["linear"], "s3://shop/parts", **SMALL)
    assert mlflow.data.get_source(lineage(client, study.run_id)).uri == "s3://shop/parts"
    assert all(th.verify(study.run_id, same) for same in ("s3://shop/parts/", "s3://shop/all rows.csv", table))
    with pytest.raises(th.InputError, match="not a file here"):
        th.replay(study.run_id)
    for address, message in {"s3://shop/part": "nothing at", "s3://absent/a.csv": "NoSuchBucket"}.items():
        with pytest.raises(th.InputError, match=message):
            read(address)


def test_an_mlflow_dataset_keeps_its_identity_and_names_the_target(client):
    dataset = mlflow.data.from_pandas(houses(), "https://ann:hunter2@127.0.0.1/h.csv?sig=1", "price", "houses")
    study = th.compare(["linear"], dataset, cv=3, n_jobs=1)
    shown = lineage(client, study.run_id)
    assert (shown.name, shown.digest) == ("houses", dataset.digest)
    assert mlflow.data.get_source(shown).url == "https://127.0.0.1/h.csv"
    assert th.verify(study.run_id, dataset) and th.replay(study.run_id, houses(), n_jobs=1)
    X = np.random.default_rng(0).normal(size=(60, 2))
    arrays = th.compare(["linear"], mlflow.data.from_numpy(X, targets=X.sum(axis=1)), cv=3, n_jobs=1)
    assert arrays.verdict.recommended == "linear" and th.verify(arrays.run_id, X, X.sum(axis=1))


def test_the_mlproject_takes_a_database_with_tags_and_a_hook(shop, client, tmp_path):
    Path("project").mkdir()
    for name in ("MLproject", "conda.yaml"):
        shutil.copy(ROOT / name, "project")
    Path("project/hooks.py").write_text("def size(fit):\n    return {'size': len(fit.y_test)}\n")
    given = {"url": f"sqlite:///{tmp_path}/shop.db", "query": ALL, "target": "price", "algorithms": "tree"}
    given |= {"tag": "team=risk", "on_fit": "hooks:size", "folds": 3, "jobs": 1}
    command = [sys.executable, "-m", "mlflow", "run", "project", "--env-manager", "local"]
    environment = os.environ | {"MLFLOW_TRACKING_URI": client.tracking_uri}
    subprocess.run([*command, *(f"-P{name}={value}" for name, value in given.items())], env=environment, check=True)
    study = th.load("last")
    assert client.get_run(study.run_id).data.tags["team"] == "risk" and th.verify(study, URL)
    assert study.record.fits["tree", 0].diagnostics == {"size": 40}


@pytest.mark.slow
def test_the_mlproject_refuses_a_password():
    command = [sys.executable, "-m", "tracked_harness.cli.project", "/", "--url", "sqlite://ann:hunter2@/shop.db"]
    refusal = subprocess.run(command, capture_output=True, text=True)
    assert refusal.returncode and "password" in refusal.stderr and "hunter2" not in refusal.stderr
