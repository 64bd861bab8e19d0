import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """Whatever needs a store is slow. Other slow tests are marked one by one."""
    for item in items:
        if {"empty_database", "unpacked_release", "unpacked_format_2", "postgres"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test has its own working folder, journal and importable modules, and none of the developer's MLflow."""
    for name in [name for name in os.environ if name.startswith("MLFLOW_") and name != "MLFLOW_DISABLE_TELEMETRY"]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRACKED_HARNESS_JOURNAL", str(tmp_path / "journal"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    from mlflow import MlflowClient

    path = tmp_path_factory.mktemp("template") / "mlflow.db"
    MlflowClient(f"sqlite:///{path}").search_experiments()
    return path


@pytest.fixture
def client(tmp_path, empty_database):
    """A real store where the product looks by default. It is copied because creating one takes seconds."""
    from mlflow import MlflowClient

    shutil.copy(empty_database, tmp_path / "mlflow.db")
    return MlflowClient(f"sqlite:///{tmp_path}/mlflow.db", f"sqlite:///{tmp_path}/mlflow.db")


@pytest.fixture(scope="session")
def unpacked_release(tmp_path_factory):
    from tests.support.released import unpack

    return unpack(tmp_path_factory.mktemp("release"))


@pytest.fixture
def released(tmp_path, unpacked_release):
    """The store that release 0.1.0 made in another folder, as the one in the working folder."""
    from tests.support.released import Released

    shutil.copytree(unpacked_release, tmp_path, dirs_exist_ok=True)
    return Released(tmp_path)


@pytest.fixture(scope="session")
def unpacked_format_2(tmp_path_factory):
    from tests.support.released import unpack

    return unpack(tmp_path_factory.mktemp("format_2"), 2)


@pytest.fixture
def format_2(tmp_path, unpacked_format_2):
    """Likewise, the store of release 0.2.0."""
    from tests.support.released import Released

    shutil.copytree(unpacked_format_2, tmp_path, dirs_exist_ok=True)
    return Released(tmp_path)


@pytest.fixture
def cli():
    from tracked_harness.cli import main

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "json" in arguments:
            result.objects = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return run


@pytest.fixture(scope="session")
def postgres():
    from tests.support.servers import running_postgres

    with running_postgres() as new_database:
        yield new_database


@pytest.fixture(scope="session")
def server(postgres, tmp_path_factory):
    """`mlflow server` with PostgreSQL behind it, serving artifacts over HTTP."""
    from tests.support.servers import MlflowServer

    with MlflowServer(postgres(), tmp_path_factory.mktemp("server")) as running:
        yield running
