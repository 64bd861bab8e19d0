"""Addresses within MLflow's UI, from the `#` on."""

from urllib.parse import quote

# Without it, a new browser opens MLflow's pages for generative AI.
_TRAINING = "?workflowType=machine_learning"


def runs(experiment_id: str) -> str:
    return f"#/experiments/{experiment_id}/runs{_TRAINING}"


def run(experiment_id: str, run_id: str) -> str:
    return f"#/experiments/{experiment_id}/runs/{run_id}"


def report(experiment_id: str, run_id: str) -> str:
    return f"{run(experiment_id, run_id)}/artifacts/report.html{_TRAINING}"


def leaderboard(experiment_id: str, study_id: str) -> str:
    """The study's saved view has the study's id."""
    return f"{runs(experiment_id)}&viewStateShareKey={study_id}"


def model_version(name: str, version: str) -> str:
    return f"#/models/{quote(name, safe='')}/versions/{version}"
