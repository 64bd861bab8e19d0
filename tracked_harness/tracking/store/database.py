"""Looks at a SQL store before MLflow does, because MLflow's client migrates an older database as it opens it."""

from functools import cache
from pathlib import Path

import mlflow
import sqlalchemy
from alembic.script import ScriptDirectory

from tracked_harness.errors import InputError
from tracked_harness.text import without_secrets

_DIALECTS = ("sqlite", "postgresql", "mysql", "mssql")


def is_database(uri: str) -> bool:
    return uri.partition(":")[0].partition("+")[0].casefold() in _DIALECTS


def holds_a_store(uri: str) -> bool:
    """False for a database without MLflow's tables. One that another version of MLflow made is refused."""
    with sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect() as connection:
        tables = set(sqlalchemy.inspect(connection).get_table_names())
        if not tables & {"experiments", "runs", "registered_models"}:
            return False
        query = sqlalchemy.text("SELECT version_num FROM alembic_version")
        version = connection.scalar(query) if "alembic_version" in tables else None
    if version != _schema_head():
        name = without_secrets(uri)
        raise InputError(
            f"{name} is from another version of MLflow than {mlflow.__version__}, and is left as it is. Install that "
            "version, or reach the store through its server. To upgrade an older one, which locks out older clients, "
            f"back it up and run: mlflow db upgrade {name}"
        )
    return True


@cache
def _schema_head() -> str | None:
    return ScriptDirectory(str(Path(mlflow.__file__).parent / "store" / "db_migrations")).get_current_head()
