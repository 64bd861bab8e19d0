"""The rows of a SQL query, in an order that follows from their values alone."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tracked_harness import limits
from tracked_harness.data.reading.raw import spelled
from tracked_harness.errors import InputError
from tracked_harness.text import HIDDEN, printable, secrets_in, shorten, without_secrets

_READ_ONLY = {"sqlite": "PRAGMA query_only = ON"} | dict.fromkeys(
    ("postgresql", "mysql", "mariadb", "oracle"), "SET TRANSACTION READ ONLY"
)
_ONE_SELECT = re.compile(r"(?is)(\s|\(|--[^\n]*\n)*+(select|with)\b[^;]*;?\s*")


@dataclass(frozen=True)
class Query:
    url: str
    sql: str


def is_database(source: object) -> bool:
    return isinstance(source, str) and bool(re.match(r"(?i)(?!(https?|s3)://)[\w+]+://", source))


def may_run_again(sql: str) -> bool:
    """A record may come from anyone, so its query is run only if that is one SELECT, and whole."""
    return bool(_ONE_SELECT.fullmatch(sql)) and HIDDEN not in sql


def run_query(query: Query) -> tuple[pd.DataFrame, str]:
    """With the URL as the record gives it: it keeps the user, so that a driver can find the password for itself."""
    import sqlalchemy

    secrets = secrets_in(query.url)
    try:
        url = _checked(sqlalchemy.make_url(query.url))
        secrets |= secrets_in({"password": url.password, **url.query})
        with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:  # never committed
            if read_only := _READ_ONLY.get(connection.dialect.name):
                connection.exec_driver_sql(read_only)
            result = connection.execution_options(no_parameters=True, stream_results=True).exec_driver_sql(query.sql)
            names = list(result.keys())
            most = min(limits.ROWS, limits.CELLS // len(names)) + 1
            rows = list(map(tuple, result.fetchmany(most)))  # pandas is slow with SQLAlchemy's own rows
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each driver has its own
        cause = shorten(without_secrets(" ".join(str(getattr(error, "orig", error)).split()), secrets), 300)
        remedy = "Install its driver." if isinstance(error, ImportError) else "Check the URL, its password and --query."
        raise InputError(f"{printable(query.url)} could not be queried ({printable(cause)}). {remedy}") from None
    hidden = [name for name, value in url.query.items() if secrets_in(value, name)]
    location = url._replace(password=None).difference_update_query(hidden).render_as_string()
    return _sorted(pd.DataFrame.from_records(rows, columns=names, coerce_float=True)), location


def _checked(url: Any) -> Any:
    if "@" in (url.host or ""):  # the driver's message would show the rest of the password
        raise InputError("The database's URL has more than one @. In a password, write it as %40.")
    if url.get_backend_name() != "sqlite" or "uri" in url.query:
        return url
    if not (path := Path(url.database or "").resolve()).is_file():  # SQLite would make an empty one
        raise InputError(f"There is no database {printable(path)}. An absolute path follows four slashes.")
    return url.set(database=path.as_posix())


def _sorted(frame: pd.DataFrame) -> pd.DataFrame:
    """By the first column, and by each next one while rows are tied. A database promises no order of its own."""
    ranks = np.zeros(len(frame), np.int64)
    for _, column in frame.items():
        if ranks.max(initial=0) >= len(frame) - 1:
            break
        if column.dtype == object and pd.api.types.infer_dtype(column) not in ("string", "date"):
            column = column.map(spelled)
        ranks = np.unique(ranks * (len(frame) + 1) + pd.factorize(column, sort=True)[0], return_inverse=True)[1]
    return frame.take(np.argsort(ranks))
