"""Fits a model so that each part of it, however deep, gets the inner splits, weights and validation rows it needs.

A wrapper tells the estimators in it nothing of which rows they get, and scikit-learn's metadata routing stops at
stacking, AdaBoost and Optuna. So for the length of one fit, the parts that need to know have their `fit` watched,
and each works out its rows from those of the watched part around it. A model with no such part is simply fitted.
"""

import inspect
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial, wraps
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.multioutput import ClassifierChain, RegressorChain
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from tracked_harness.algorithms.adapting import boosters
from tracked_harness.algorithms.adapting.abilities import is_known, is_predictor, takes_weights
from tracked_harness.algorithms.adapting.parts import estimators_in, library_of, parts, settings_of
from tracked_harness.algorithms.adapting.preparing import AnyPreparation, cross_fitted
from tracked_harness.algorithms.nested.inner_splits import TrainingRows
from tracked_harness.algorithms.nested.scope import Scope, Splitter
from tracked_harness.algorithms.nested.search import is_search, search_in
from tracked_harness.resampling.strategies import Pair, Strategy
from tracked_harness.resampling.strategies.strategy import count_rows

_VALIDATION_SHARE = 0.1
_STOPS_EARLY_ABOVE = 10_000  # rows, for early_stopping="auto"
_WATCHED = ("fit", "fit_transform", "__sklearn_clone__")
_TESTS_EVERY_ROW = (StackingClassifier, StackingRegressor, ClassifierChain, RegressorChain)


@dataclass(eq=False)
class Router:
    training: TrainingRows
    weight: np.ndarray | None = None  # of the training rows
    fits_with_weights: bool = False
    _scopes: list[Scope] = field(default_factory=list)
    _watched: weakref.WeakValueDictionary[int, Any] = field(default_factory=weakref.WeakValueDictionary)

    def fit(self, model: Any, X: Any, y: Any, method: str = "fit") -> Any:
        """Returns what `method` does. Afterwards the model holds no trace of this."""
        self._scopes = [Scope(self.training, self.weight, getattr(X, "index", None) if hasattr(X, "iloc") else None)]
        all_parts = list(parts(model))
        needy = [part for part in all_parts if self._needs_rows(part)]
        for part in all_parts if needy else ():
            if isinstance(part, Pipeline):
                part.memory = None  # its key would not tell one set of inner splits from another
            if any(part is one for one in needy) or (_has_cv(part) and estimators_in(settings_of(part))):
                self._watch(part)
        try:
            with config_context(enable_metadata_routing=False if self.fits_with_weights else None):
                return getattr(model, method)(X, y)
        finally:
            for part in list(self._watched.values()):
                _release(part)

    def _needs_rows(self, part: Any) -> bool:
        if boosters.stops_early(part) or (_has_cv(part) and isinstance(part.cv, Strategy)):
            return True
        if self.weight is not None and (is_search(part) or self._is_weighted(part)):
            return True
        return self.training.is_constrained and (_has_cv(part) or _may_stop_early(part))

    def _is_weighted(self, part: Any) -> bool:
        return self.fits_with_weights and is_predictor(part) and takes_weights(part)

    def _watch(self, part: Any, is_fitted: bool = False) -> None:
        """On the object and its clones, and never on its class, which other threads may be using."""
        self._watched[id(part)] = part
        # In clone(part).fit(X), only `fit` holds the clone. Once fitted it is large, and must not hold itself.
        reference = weakref.ref(part) if is_fitted else lambda: part
        is_weighted = self._is_weighted(part)

        def watching(method: str) -> Any:
            def call(X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
                _release(watched := reference())
                try:
                    return self._fit_part(watched, method, X, y, sample_weight, params)
                finally:
                    self._watch(watched, is_fitted=True)

            # Wrappers look at the signature to see whether they can pass weights on.
            return call if is_weighted else wraps(partial(getattr(kind, method), None))(call)

        def watched_clone() -> Any:
            hooks = _release(original := reference())
            copy = clone(original)
            vars(original).update(hooks)
            self._watch(copy)
            return copy

        kind = type(part)
        methods = ["fit", *(["fit_transform"] if hasattr(kind, "fit_transform") and _has_cv(part) else [])]
        vars(part).update({method: watching(method) for method in methods})
        if hasattr(part, "get_params"):
            vars(part)["__sklearn_clone__"] = watched_clone

    def _fit_part(self, part: Any, method: str, X: Any, y: Any, weight: Any, params: dict[str, Any]) -> Any:
        outer = self._scopes[-1]
        places = outer.places_of(X, y)
        passed = weight  # a wrapper's own, such as AdaBoost's, which already allow for the study's
        if weight is None and outer.weight is not None and places is not None:
            weight = outer.weight[places]
        training = None if places is None or outer.training is None else outer.training.take(places)
        scope = Scope(training, weight, X.index if isinstance(X, pd.DataFrame) else None)
        if self._is_weighted(part):
            if weight is None:
                raise ValueError(f"the weights cannot follow the rows that reach {type(part).__name__}")
            passed = weight if _asks_for_weights(part) else None
        if passed is not None:
            params = params | {"sample_weight": passed}
        if training is None and self.training.is_constrained and (_has_cv(part) or _stops_early(part, X)):
            warnings.warn(
                f"{type(part).__name__} gets resampled rows, so its inner splits know nothing of groups or time.",
                stacklevel=1,
            )
        self._scopes.append(scope)
        try:
            with _cv_replaced(part, scope, X, y) as pairs, _scored_with_weights(part, scope):
                if pairs and isinstance(part, TargetEncoder) and method == "fit_transform":
                    return _encoded(part, X, y, pairs)
                if "eval_set" not in params and _stops_early(part, X):
                    X, y, params = self._with_validation(part, scope, X, y, params)
                return getattr(part, method)(X, y, **params)
        finally:
            self._scopes.pop()

    def _with_validation(self, part: Any, scope: Scope, X: Any, y: Any, params: dict[str, Any]) -> tuple[Any, ...]:
        is_booster, training = boosters.stops_early(part), scope.training
        if not is_booster and (training is None or not training.is_constrained):
            return X, y, params
        if not is_booster and not has_fit_parameter(part, "X_val"):
            message = "stops early on rows that it draws itself, knowing nothing of groups or time."
            warnings.warn(f"{type(part).__name__} {message}", stacklevel=1)
            return X, y, params
        share = settings_of(part).get("validation_fraction") or _VALIDATION_SHARE
        share = share if share < 1 else share / count_rows(X)
        train, held = (training or self.training.unrelated(y)).validation(share)
        X_held, y_held, weight = _safe_indexing(X, held), _safe_indexing(y, held), params.get("sample_weight")
        held_weight = None if weight is None else weight[held]
        params = params if weight is None else params | {"sample_weight": weight[train]}
        if is_booster:
            params = params | boosters.validation_arguments(part, X_held, y_held, held_weight)
        else:
            part.early_stopping = True  # "auto" would count the rows that are left
            params = params | {"X_val": X_held, "y_val": y_held, "sample_weight_val": held_weight}
        return _safe_indexing(X, train), _safe_indexing(y, train), params


def _release(part: Any) -> dict[str, Any]:
    return {name: vars(part).pop(name) for name in _WATCHED if name in vars(part)}


def _has_cv(part: Any) -> bool:
    settings = settings_of(part)
    if "cv" not in settings or isinstance(part.cv, str) or settings.get("store_cv_results"):
        return False
    if isinstance(part, AnyPreparation):
        return part.task is not None
    return part.cv is not None or not isinstance(part, ClassifierChain | RegressorChain)


def _asks_for_weights(part: Any) -> bool:
    """The others hand their rows to parts that are watched in turn."""
    is_stack = isinstance(part, _TESTS_EVERY_ROW[:2]) or type(part).__name__.startswith("Voting")
    hands_on = is_stack or (is_search(part) and library_of(part) == "sklearn")
    return hands_on or "sample_weight" in inspect.signature(type(part).fit).parameters


def _may_stop_early(part: Any) -> bool:
    settings = settings_of(part)
    if settings.get("validation_fraction") is None:
        return False
    return bool(settings.get("early_stopping", settings.get("n_iter_no_change")))


def _stops_early(part: Any, X: Any) -> bool:
    if settings_of(part).get("early_stopping") == "auto" and count_rows(X) <= _STOPS_EARLY_ABOVE:
        return False
    return boosters.stops_early(part) or _may_stop_early(part)


@contextmanager
def _cv_replaced(part: Any, scope: Scope, X: Any, y: Any) -> Iterator[list[Pair] | None]:
    if (pairs := _inner_pairs(part, scope.training, X, y)) is None or isinstance(part, TargetEncoder):
        yield pairs
        return
    with _lent(part, "cv", Splitter(scope, pairs), part.cv):
        yield pairs


def _scoring_of(search: Any) -> Any:
    """Around another search, it would call that one's `score`, which takes no weights."""
    if search.scoring is not None or (inner := search_in(search.estimator)) is None:
        return search.scoring
    return _scoring_of(inner) or ("accuracy" if is_classifier(inner) else "r2")


@contextmanager
def _scored_with_weights(part: Any, scope: Scope) -> Iterator[None]:
    if scope.weight is None or not is_search(part):
        yield
        return
    weight, scorer = scope.weight, check_scoring(part.estimator, _scoring_of(part))
    signature = inspect.signature(scorer).parameters.values()
    takes = any(one.name == "sample_weight" or one.kind is one.VAR_KEYWORD for one in signature)

    def score(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
        if sample_weight is None and (places := scope.places_of(X, y, is_test=True)) is not None:
            sample_weight = weight[places]
        if sample_weight is None or not takes:
            warnings.warn(f"{type(part).__name__} scores its candidates without the weights.", stacklevel=1)
            return scorer(model, X, y)
        return scorer(model, X, y, sample_weight=sample_weight)

    with _lent(part, "scoring", score, scorer):
        yield


@contextmanager
def _lent(part: Any, name: str, value: Any, in_fitted: Any) -> Iterator[None]:
    """Where its fit keeps the value under another name, `in_fitted` takes that place."""
    own = getattr(part, name)
    setattr(part, name, value)
    try:
        yield
    finally:
        vars(part).update({kept: in_fitted for kept, held in vars(part).items() if held is value} | {name: own})


def _inner_pairs(part: Any, training: TrainingRows | None, X: Any, y: Any) -> list[Pair] | None:
    """None leaves it to the part itself."""
    if training is None or not _has_cv(part) or getattr(part, "subsample", 1) != 1:
        return None
    if training.is_constrained or isinstance(part.cv, Strategy):
        pairs = training.splits_for(part.cv, X, y)
        pools = isinstance(part, CalibratedClassifierCV) and part.ensemble is False
        if pools or isinstance(part, _TESTS_EVERY_ROW):
            return training.partition(pairs)
        usable = getattr(getattr(part, "scoring", None), "usable", None)
        return usable(training, pairs) if usable else pairs
    if not is_known(part) or not estimators_in(settings_of(part)):
        return None
    # Its own splits, drawn here only so that the parts in it can tell their rows.
    if isinstance(part.cv, float):
        return [training.validation(part.cv)]
    return list(check_cv(part.cv, y, classifier=is_classifier(getattr(part, "estimator", part))).split(X, y))


def _encoded(encoder: TargetEncoder, X: Any, y: Any, pairs: list[Pair]) -> Any:
    """TargetEncoder's own cross-fitting takes no forward splits, and before scikit-learn 1.9 no splitter at all."""
    whole = encoder.fit(X, y).transform(X)
    values = cross_fitted(encoder, X, y, pairs)
    if isinstance(whole, pd.DataFrame):
        return pd.DataFrame(values, whole.index, whole.columns)
    return values if isinstance(whole, np.ndarray) else type(whole)(values, whole.columns, orient="row")
