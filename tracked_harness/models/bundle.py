"""Fits the chosen algorithm afresh on the final test's training rows, as a model that takes raw rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from tracked_harness.algorithms.algorithm import Algorithm, Function
from tracked_harness.algorithms.catalogue.self_tuning import SelfTuning
from tracked_harness.algorithms.ensemble.average import WeightedAverage
from tracked_harness.algorithms.fitting.thresholds import threshold_for
from tracked_harness.algorithms.nested.search import is_search
from tracked_harness.algorithms.recipes.packages import has_own_code, requirements_of
from tracked_harness.algorithms.recipes.secrets import holds_secret
from tracked_harness.data.dataset import Dataset
from tracked_harness.errors import HarnessError, InputError
from tracked_harness.execution.trainer import Trainer
from tracked_harness.models.describe_rows import raw_rows_for
from tracked_harness.models.local_files import local_files, secrets_in_module
from tracked_harness.models.raw_rows import RawRows
from tracked_harness.models.training_rows import fingerprint_file
from tracked_harness.older_mlflow import SKOPS, client_has, require_client
from tracked_harness.record.plan import FINAL, Fits, Plan
from tracked_harness.spec import Spec
from tracked_harness.text import quoted, secrets_in_environment, without_secrets

READS_TEXT = "reads_text"  # in a model's metadata: it takes cells as its study's file had them
_TRIAL_ROWS = 200
_PICKLE_REMEDY = "Pass --allow-pickle to save it as a pickle, which runs code when it is loaded."
_SECRET_REMEDY = "Have it read the secret from the environment when it needs it, and keep it in no attribute."


@dataclass(frozen=True)
class ModelBundle:
    """A fitted model, and what it needs to be loaded elsewhere."""

    algorithm: str
    model: Any
    trusted_types: list[str] | None  # None if it has to be pickled
    requirements: list[str]
    code: dict[Path, Path]  # the user's own files, by their place in the model
    training_rows: bytes  # the file of their fingerprints
    trial_rows: Any  # on which to try the saved model, if it has code of the user's own


@dataclass(frozen=True)
class SavedModel:
    """Load it from `uri`, or from `registered`, its address in the registry."""

    algorithm: str
    uri: str
    run_id: str
    registered: str | None = None


def require_savable(algorithms: Iterable[Algorithm], spec: Spec) -> None:
    if spec.register_as and any(mark in spec.register_as for mark in "/:"):
        raise InputError(f"A registered model's name cannot hold '/' or ':', as {quoted(spec.register_as)} does.")
    if spec.register_as and "@" in spec.register_as:
        name = spec.register_as.partition("@")[0]
        raise InputError(
            f"{quoted(spec.register_as)} names an alias, and --register takes only a name, such as {quoted(name)}. "
            "To move an alias once the gate has passed, use 'promote'."
        )
    if spec.saves_model:
        if not spec.allow_pickle:
            require_client(SKOPS, "saves a model only as a pickle, which runs code as it loads", "pass --allow-pickle")
        for algorithm in (one for one in algorithms if not one.info.source.is_fixed):
            if isinstance(algorithm.model, Function):
                raise InputError(
                    f"{quoted(algorithm.name)} is a plain function, so it has no model to save. Leave out --refit "
                    "(run 'refit' later if an estimator wins), or write it as an estimator."
                )
            if algorithm.secrets and holds_secret(algorithm.info.recipe):
                raise InputError(f"A saved model of {quoted(algorithm.name)} would hold its secret. {_SECRET_REMEDY}")
            if not spec.allow_pickle and _trusted_types(algorithm.model, algorithm) is None:
                raise InputError(f"skops cannot save {quoted(algorithm.name)}. {_PICKLE_REMEDY}")


def _trusted_types(model: Any, algorithm: Algorithm) -> list[str] | None:
    """The types that loading needs, or None if skops cannot bring the model back in another process."""
    import skops.io

    if not client_has(SKOPS) or any(path.startswith("__main__:") or "<" in path for path in algorithm.info.code):
        return None
    try:
        content = skops.io.dumps(model)
        types: list[str] = skops.io.get_untrusted_types(data=content)
        skops.io.loads(content, trusted=types)
    except Exception:
        return None
    return types


def fit_bundle(
    plan: Plan, fits: Fits, trainer: Trainer, dataset: Dataset, name: str, allow_pickle: bool
) -> ModelBundle:
    """With the final test's seed, so that the final score is this very model's."""
    algorithm, fold = trainer.algorithms[name], trainer.fold(plan.split(FINAL))
    markers = [word.strip() for word in plan.info.spec.missing]

    def rows_for(one: Algorithm) -> RawRows:
        return raw_rows_for(one, fold, dataset.with_features(one.info.variant.features), markers)

    fold.accept(plan.given_to([name], FINAL, fits))
    try:
        with trainer.conditions(name):
            fitted = fold.fit_whole(algorithm)
            threshold = threshold_for(fold, algorithm, fitted)
    except Exception as error:
        cause = without_secrets(str(error), algorithm.secrets)
        raise HarnessError(f"{quoted(name)} failed on all the rows: {type(error).__name__}: {cause}") from error
    for member in (one for one in algorithm.members if one.name in fitted.members):
        steps = [("rows", rows_for(member)), ("model", _without_search(fitted.members[member.name]))]
        fitted.members[member.name] = Pipeline(steps)
    rows = rows_for(algorithm).unread() if algorithm.members else rows_for(algorithm)
    own = dataset.with_features(algorithm.info.variant.features)
    model = Pipeline([("rows", rows), ("model", plan.labelling.around(_without_search(fitted), threshold, plan.rows))])
    types = _trusted_types(model, algorithm)
    if types is None and not allow_pickle:
        raise HarnessError(f"skops cannot save the fitted {quoted(name)}. {_PICKLE_REMEDY}")
    others = ["pyarrow", "cloudpickle" if types is None else "skops", *(["polars"] if rows.layout == "polars" else [])]
    requirements, code = requirements_of(algorithm.info, *others), local_files(algorithm.info, dataset.summary.source)
    if algorithm.info.code and (place := _place_of({*algorithm.secrets, *secrets_in_environment()}, model, code)):
        raise HarnessError(f"A saved model of {quoted(name)} would hold a secret, in {place}. {_SECRET_REMEDY}")
    trial_rows = _trial_rows(dataset, fold.train[-_TRIAL_ROWS:]) if has_own_code(algorithm.info) else None
    return ModelBundle(name, model, types, requirements, code, fingerprint_file(plan, own, fold.train), trial_rows)


def _trial_rows(dataset: Dataset, positions: np.ndarray) -> Any:
    if dataset.given.matrix is not None:
        return dataset.given.matrix[positions]
    raw = pd.DataFrame({name: dataset.given.columns.get(name, values) for name, values in dataset.frame.items()})
    return raw.take(positions)


def _place_of(secrets: set[str], model: Any, code: dict[Path, Path]) -> str | None:
    """Where one of them would be saved. A short one could be there by chance."""
    wanted = [secret.encode(errors="replace") for secret in secrets if len(secret) > 7]
    for file in code.values():
        if any(map(file.read_bytes().__contains__, wanted)) or any(len(one) > 7 for one in secrets_in_module(file)):
            return quoted(file)
    return "the fitted estimator" if wanted and any(map(cloudpickle.dumps(model).__contains__, wanted)) else None


def _without_search(model: Any) -> Any:
    """Inner splits, what was predicted on them, and the study's metric have no place in a model."""
    if is_search(model):
        return _without_search(model.best_estimator_)
    if isinstance(model, SelfTuning | WeightedAverage):
        del model.held_out_
    if isinstance(model, Pipeline):
        model.steps[-1] = (model.steps[-1][0], _without_search(model.steps[-1][1]))
    return model
