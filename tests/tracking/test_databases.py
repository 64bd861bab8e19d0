"""No command migrates a SQL store, and none that only reads creates one."""

import pytest
import sqlalchemy
from alembic import command
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base

import tracked_harness as th
from tests.support.tables import houses, saved

pytestmark = pytest.mark.slow
OLDER_SCHEMA = "4465047574b1"  # that of MLflow 2.14, which lacks many of today's tables


def made_by_an_older_mlflow(uri):
    """By MLflow's own migrations, stopped early."""
    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    Base.metadata.create_all(engine)
    with engine.begin() as connection:
        config = _get_alembic_config(uri)
        config.attributes["connection"] = connection
        command.upgrade(config, OLDER_SCHEMA)
    return uri


def layout(uri):
    with sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect() as connection:
        tables = sorted(sqlalchemy.inspect(connection).get_table_names())
        return tables, tables and connection.scalar(sqlalchemy.text("SELECT version_num FROM alembic_version"))


@pytest.mark.parametrize("kind", ["postgresql", "sqlite", "sqlite+pysqlite"])
def test_no_command_migrates_an_older_store(cli, request, tmp_path, kind):
    uri = request.getfixturevalue("postgres")() if kind == "postgresql" else f"{kind}:///{tmp_path}/old.db"
    before = layout(made_by_an_older_mlflow(uri))
    commands = [
        ["list"],
        ["run", saved(houses()), "-t", "price", "-a", "linear"],
        ["decide", "last", "--choose", "linear"],
        ["compare", "last", "abc"],
        *(
            [verb, "last"]
            for verb in ("show", "verify", "replay", "resume", "refit", "export", "ui", "delete", "restore")
        ),
    ]
    for arguments in commands:
        assert "mlflow db upgrade" in cli(*arguments, "--tracking-uri", uri, status=2).stderr
    assert layout(uri) == before and before[1] == OLDER_SCHEMA


def test_an_older_registry_or_default_store_beside_the_tracking_store_is_not_migrated(
    empty_database, tmp_path, monkeypatch
):
    before = layout(old := made_by_an_older_mlflow(f"sqlite:///{tmp_path}/mlflow.db"))
    (tmp_path / "new.db").write_bytes(empty_database.read_bytes())
    study = th.compare(["linear"], saved(houses()), target="price", cv=3, refit=True, tracking_uri="new.db")
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", old)
    with pytest.raises(th.InputError, match="mlflow db upgrade"):
        th.refit(study.run_id, register="prices", tracking_uri="new.db")
    assert layout(old) == before


def test_reading_an_empty_database_does_not_make_it_a_store(cli, postgres):
    uri = postgres()
    assert "No studies" in cli("list", "--tracking-uri", uri).stderr
    assert "no MLflow store" in cli("show", "last", "--tracking-uri", uri, status=2).stderr
    assert layout(uri) == ([], [])
