"""Small seeded tables."""

from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[2]
PENGUINS = ROOT / "examples" / "penguins.csv"


def customers(count=120, seed=0):
    """Text labels, a category and missing numbers, with a clear but imperfect signal."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(count, 2)).round(4), columns=["spend", "tenure"])
    table["plan"] = random.choice(["basic", "plus", "family"], count)
    churned = 2 * table.spend - table.tenure + random.normal(0, 0.9, count) > 0.3
    table.loc[random.choice(count, count // 20, replace=False), "tenure"] = np.nan
    return table.assign(churn=np.where(churned, "Yes", "No"))


def houses(count=120, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(count, 3)).round(4), columns=["area", "age", "light"])
    return table.assign(price=(100 + 20 * table.area - 5 * table.age + random.normal(0, 10, count)).round(2))


def saved(table, name="table.csv"):
    table.to_csv(name, index=False)
    return name


def children(client, run_id, role=None, view=1):
    query = f"tags.mlflow.parentRunId = '{run_id}'" + (f" and tags.harness.role = '{role}'" if role else "")
    return client.search_runs([client.get_run(run_id).info.experiment_id], query, view)


def child(client, run_id, name):
    return next(run for run in children(client, run_id) if run.info.run_name == name)


def artifacts(client, run_id):
    return Path(client.get_run(run_id).info.artifact_uri.removeprefix("file://"))


def codes(study):
    return [finding.code for finding in study.findings]
