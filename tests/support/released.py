"""The whole store that tests/fixtures/make_store.py made with each release."""

import json
import shutil
import subprocess
import sys

from mlflow import MlflowClient

from tests.support.tables import ROOT
from tracked_harness.tracking.store.connection import Store


def unpack(folder, number=1):
    """Its database is upgraded as its owner would have to, since the MLflow here may be newer."""
    shutil.unpack_archive(ROOT / f"tests/fixtures/format_{number}_store.zip", folder)
    upgrade = [sys.executable, "-m", "mlflow", "db", "upgrade", f"sqlite:///{folder}/mlflow.db"]
    subprocess.run(upgrade, check=True, capture_output=True)
    return folder


class Released:
    def __init__(self, folder):
        expected = json.loads((folder / "expected.json").read_text())
        self.studies, self.killed, self.model = expected["studies"], expected["killed"], expected["model"]
        self.uri = f"sqlite:///{folder}/mlflow.db"
        self.client = MlflowClient(self.uri, self.uri)

    def settle(self):
        """So that MLflow's own client finds the files too."""
        with Store(self.uri) as store:
            store.prepare_to_write()
