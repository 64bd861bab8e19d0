import shutil

import pytest

from tests.support import signed


@pytest.fixture(scope="session")
def signed_store(tmp_path_factory, empty_database):
    folder = tmp_path_factory.mktemp("signed")
    shutil.copy(empty_database, folder / "mlflow.db")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("TRACKED_HARNESS_JOURNAL", str(tmp_path_factory.mktemp("journal")))
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        signed.make()
    return folder


@pytest.fixture
def study(tmp_path, signed_store):
    shutil.copytree(signed_store, tmp_path, dirs_exist_ok=True)
    return signed.Signed(tmp_path)
