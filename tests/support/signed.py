"""One store with a signed study and its registered model. Tests get a copy, which stands alone."""

import json
import subprocess
from pathlib import Path

from mlflow import MlflowClient

import tracked_harness as th
from tests.support.tables import customers, saved
from tracked_harness.tracking.store.connection import Store


def new_key(name):
    """Returns its line for an allowed-signers file."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", name], check=True)
    return f"{name}@example.com {Path(f'{name}.pub').read_text()}"


def make():
    """In the working folder, which has an empty store. The keys 'author' and 'validator' are allowed to sign."""
    Path("signers").write_text(new_key("author") + new_key("validator"))
    new_key("stranger")
    settings = {"target": "churn", "scoring": "accuracy", "n_jobs": 1}
    study = th.compare(["linear", "tree"], saved(customers()), cv=6, register="churn", **settings)
    other = th.compare(["linear"], "table.csv", cv=2, random_state=7, **settings)
    th.decide(study.run_id, "linear", "Simplest.", sign="author")
    facts = {"run_id": study.run_id, "seal": study.seal, "model": study.model.uri, "other": other.run_id}
    Path("facts.json").write_text(json.dumps(facts))


class Signed:
    def __init__(self, folder):
        vars(self).update(json.loads((folder / "facts.json").read_text()))
        self.uri = f"sqlite:///{folder}/mlflow.db"
        with Store(self.uri) as store:
            store.prepare_to_write()  # so that MLflow's own client finds the files too
        self.client = MlflowClient(self.uri, self.uri)
