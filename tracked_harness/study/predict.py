"""Scores new rows with a study's saved model."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from tracked_harness.algorithms.champion import is_model
from tracked_harness.errors import InputError
from tracked_harness.models.bundle import READS_TEXT
from tracked_harness.models.loaded import LoadedModel
from tracked_harness.models.new_rows import model_inputs, read_new_rows, typed
from tracked_harness.record.plan import Plan
from tracked_harness.report.runs.entries import model_run
from tracked_harness.shared_state import warnings_restored
from tracked_harness.spec import parse_spec, without_none
from tracked_harness.study.planning.champion.locating import load_champion
from tracked_harness.study.refit import why_nothing_ships
from tracked_harness.study.reopening.stored import open_study
from tracked_harness.text import quoted, shorten, unused_name


@warnings_restored
def predict(
    run_id: str,
    data: Any,
    *,
    separator: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    tracking_uri: str | None = None,
) -> pd.DataFrame:
    """The rows of a file or table, with `predicted` and any probabilities from a saved model.

    `run_id` is the model's study, or its address, such as "models:/churn@prod".
    A file is read as the study read its own, unless `separator`, `sheet` or `header` says otherwise.
    """
    return score_rows(run_id, data, without_none(separator=separator, sheet=sheet, header=header), tracking_uri)[0]


def score_rows(
    wanted: str, source: Any, layout: dict[str, Any], tracking_uri: str | None
) -> tuple[pd.DataFrame, LoadedModel]:
    """The rows with their predictions, and the model. `layout` may replace the study's separator, sheet and header."""
    model, plan = (_named_model if is_model(str(wanted)) else _model_of_study)(wanted, tracking_uri)
    options = plan.info.spec.model_copy(update=parse_spec(layout).model_dump(include=set(layout)))
    if plan.info.data.layout == "sparse":
        if not scipy.sparse.issparse(source):
            raise InputError("The study was made from a sparse matrix. Give th.predict one with the same columns.")
        rows, inputs = pd.DataFrame(index=range(source.shape[0])), source
    else:
        data = plan.info.data.with_features(plan.algorithms[model.metadata["algorithm"]].variant.features)
        rows = read_new_rows(source, data, options)
        inputs = model_inputs(rows, data)
    if not model.metadata.get(READS_TEXT):
        inputs = typed(inputs, plan.info.data, options)
    scored = rows.copy(deep=False)
    for column, values in _outputs(model, inputs, plan).items():
        scored[unused_name(column, scored)] = values
    return scored, model


def _named_model(uri: str, tracking_uri: str | None) -> tuple[LoadedModel, Plan]:
    model, plan = load_champion(uri, tracking_uri)
    if model is None or plan is None:
        raise InputError(f"No study in this store saved {quoted(uri)}. Load it with mlflow.pyfunc.load_model.")
    return model, plan


def _model_of_study(wanted: str, tracking_uri: str | None) -> tuple[LoadedModel, Plan]:
    with open_study(wanted, tracking_uri) as stored:
        tracker, run = stored.in_store("use its model")
        outcome = stored.outcome()
        if (name := outcome.ships or outcome.algorithm) is None:
            raise InputError(why_nothing_ships(stored.record, outcome))
        held = (one for one in tracker.models(run) if one.is_finished and one.key == model_run(stored.record, name).key)
        if (uri := next((uri for one in held for uri in one.uris), None)) is None:
            raise InputError(f"The study has no model of {quoted(name)}. First run: tracked-harness refit {run.run_id}")
        return tracker.load_model(uri), stored.record.plan


def _outputs(model: LoadedModel, inputs: Any, plan: Plan) -> dict[str, np.ndarray]:
    try:
        with model.running():
            outputs = {"predicted": np.ravel(model.estimator.predict(inputs))}
            chances = model.probabilities(inputs) if plan.rows.classes else None
    except Exception as error:
        raise InputError(f"The model cannot predict these rows ({shorten(str(error), 400)}).{model.remedy}") from error
    if chances is not None:
        outputs |= {f"probability_{label}": values.to_numpy() for label, values in chances.items()}
    return outputs
