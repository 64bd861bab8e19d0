"""What an estimator can take, judged from its parts and their tags without fitting it."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import calibration, compose, dummy, ensemble, model_selection, multiclass
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import has_fit_parameter

from tracked_harness.algorithms.adapting.boosters import booster_of
from tracked_harness.algorithms.adapting.parts import estimators_in, kind_of, library_of, parts, settings_of, tags_of
from tracked_harness.algorithms.adapting.wrappers import NumberedLabels
from tracked_harness.algorithms.nested.search import is_search

_KNOWN_LIBRARIES = ("sklearn", "imblearn", "optuna_integration", "tracked_harness")
_HANDS_ON = (
    calibration.CalibratedClassifierCV,
    compose.TransformedTargetRegressor,
    ensemble.StackingClassifier,
    ensemble.StackingRegressor,
    ensemble.VotingClassifier,
    ensemble.VotingRegressor,
    model_selection.FixedThresholdClassifier,
    model_selection.TunedThresholdClassifierCV,
    multiclass.OneVsRestClassifier,
    NumberedLabels,
)
_HISTOGRAM = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
_DUMMIES = dummy.DummyClassifier | dummy.DummyRegressor
_TREE_LEVELS = 255
_NOT_GIVEN_THE_TABLE = ("final_estimator", "transformer")


@dataclass(frozen=True)
class Abilities:
    """Beyond finite numbers."""

    missing: bool = False
    infinite: bool = False
    levels: float = 0  # the most that a column of pandas' category dtype may have
    converts: bool = True  # it takes any column that NumPy can turn into floats

    def __and__(self, other: "Abilities") -> "Abilities":
        return Abilities(*(min(pair) for pair in zip(vars(self).values(), vars(other).values(), strict=True)))


def readers(model: Any) -> Iterator[Any]:
    """The parts that are the first to look at the table."""
    settings = settings_of(model)
    if isinstance(model, Pipeline):
        inner = estimators_in(model.steps)[:1]
    elif is_search(model):
        # What a search swaps in may be a last step as well as a first, so the table must suit it too.
        inner = estimators_in(settings) if not isinstance(model.estimator, Pipeline) else [model.estimator]
    elif isinstance(model, _HANDS_ON):
        inner = estimators_in({name: value for name, value in settings.items() if name not in _NOT_GIVEN_THE_TABLE})
    else:
        inner = []
    for child in inner:
        yield from readers(child)
    if not inner:
        yield model


def is_known(part: Any) -> bool:
    """Whether its library's tags can be relied on."""
    return library_of(part) in _KNOWN_LIBRARIES or booster_of(part) == library_of(part)


def sees_to_its_columns(model: Any) -> bool:
    """Whether its author has already said what becomes of each column, or of the ones that are no numbers."""
    for reader in readers(model):
        for part in parts(reader):
            settings, tags = settings_of(part), tags_of(part)
            if isinstance(part, compose.ColumnTransformer | FeatureUnion | FunctionTransformer):
                return True
            if isinstance(part, SimpleImputer) and part.strategy in ("most_frequent", "constant"):
                return True
            if not isinstance(settings.get("categorical_features"), str | None) or settings.get("text_features"):
                return True
            if settings.get("cat_features") is not None or (isinstance(model, Pipeline) and not is_known(part)):
                return True
            is_encoder = tags and tags.transformer_tags and tags.input_tags.categorical
            if is_encoder or (tags and (tags.input_tags.pairwise or _takes_text(tags))):
                return True
    return False


def _takes_text(tags: Any) -> bool:
    return bool(tags.input_tags.string and not tags.input_tags.two_d_array)


def abilities_of(model: Any) -> Abilities:
    found = Abilities(True, True, np.inf)
    for reader in readers(model):
        found &= _own_abilities(reader)
    return found & Abilities(_survives_missing(model), True, np.inf)


def _own_abilities(part: Any) -> Abilities:
    settings, booster = settings_of(part), booster_of(part)
    if booster == "xgboost":
        return Abilities(True, False, np.inf if settings.get("enable_categorical") else 0, converts=False)
    if booster:
        return Abilities(True, True, np.inf, converts=False)
    if isinstance(part, _DUMMIES):
        return Abilities(True, True, np.inf)
    if isinstance(part, _HISTOGRAM):
        return Abilities(True, True, part.max_bins if part.categorical_features == "from_dtype" else 0)
    has_categories = isinstance(named := settings.get("categorical_features"), str) and named == "from_dtype"
    missing = bool((tags := tags_of(part)) and tags.input_tags.allow_nan)
    return Abilities(missing, levels=_TREE_LEVELS if has_categories else 0)


def _survives_missing(model: Any) -> bool:
    """A scaler takes missing values only to pass them on."""
    for part in parts(model):
        if isinstance(part, Pipeline):
            steps = estimators_in(part.steps)
            later = next((step for step in steps if type(step).__module__ != "sklearn.preprocessing._data"), None)
            if later is not steps[0] and later is not None and is_known(later) and not abilities_of(later).missing:
                return sees_to_its_columns(later)
    return True


def may_count_columns(model: Any) -> bool:
    """False only if no setting could name a column by its position."""
    for part in parts(model):
        if isinstance(part, compose.ColumnTransformer) or not is_known(part):
            return True
        for name, value in settings_of(part).items():
            if name in ("cv", "scoring", "class_weight", "score_func") or estimators_in(value):
                continue
            if name in ("param_grid", "param_distributions", "hidden_layer_sizes", "alphas", "feature_range"):
                continue
            is_plural = isinstance(value, list | tuple | dict | np.ndarray) or inspect.isfunction(value)
            if is_plural or (booster_of(part) and isinstance(value, str) and any(map(str.isdigit, value))):
                return True
    return False


def is_pairwise(model: Any) -> bool:
    """Whether it takes a kernel or distances, with a column for each training row."""
    return bool((tags := tags_of(model)) and tags.input_tags.pairwise)


def is_predictor(part: Any) -> bool:
    return kind_of(part) in ("classifier", "regressor") or (hasattr(part, "predict") and not hasattr(part, "transform"))


def takes_weights(model: Any) -> bool:
    """Whether every estimator that its predictions come from does, and no sampler changes the rows on the way."""
    if isinstance(model, Pipeline):
        steps = estimators_in(model.steps)
        return not any(hasattr(step, "fit_resample") for step in steps) and takes_weights(steps[-1])
    inner = [child for child in estimators_in(settings_of(model)) if is_predictor(child)]
    if isinstance(model, multiclass.OneVsOneClassifier) or not all(map(takes_weights, inner)):
        return False
    return has_fit_parameter(model, "sample_weight") or (bool(inner) and is_known(model))
