"""From loaded entries to algorithms that are ready to fit a study's table."""

import hashlib
import itertools
import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from tracked_harness.algorithms.adapting import adapting
from tracked_harness.algorithms.adapting.abilities import (
    is_known,
    is_pairwise,
    is_predictor,
    may_count_columns,
    readers,
    takes_weights,
)
from tracked_harness.algorithms.adapting.boosters import booster_of, copy_of
from tracked_harness.algorithms.adapting.parts import kind_of, learnt_part, params_of, parts
from tracked_harness.algorithms.algorithm import Algorithm, Function
from tracked_harness.algorithms.candidate import Candidate, Handling, Source
from tracked_harness.algorithms.catalogue import named as catalogue
from tracked_harness.algorithms.catalogue.baselines import BestConstant
from tracked_harness.algorithms.entries import default_name
from tracked_harness.algorithms.nested.search import build_search, count_inner_fits, is_search, last_step
from tracked_harness.algorithms.recipes.configuration import changed_settings, fix_outputs
from tracked_harness.algorithms.recipes.defaults import without_defaults
from tracked_harness.algorithms.recipes.reached_code import hash_code
from tracked_harness.algorithms.recipes.recipe import Describer
from tracked_harness.algorithms.recipes.secrets import secrets_of
from tracked_harness.data.dataset import Dataset
from tracked_harness.errors import InputError, suggestion
from tracked_harness.spec import AlgorithmSpec, Search, Spec, Task
from tracked_harness.text import HIDDEN, is_secret, quoted, shorten, without_secrets

_SIMPLICITY = {"linear_model": 0, "naive_bayes": 0, "discriminant_analysis": 0, "dummy": 0, "tree": 1, "neighbors": 1}


def implied_task(thing: Any) -> Task | None:
    kind = kind_of(thing)
    return "classification" if kind == "classifier" else "regression" if kind == "regressor" else None


def resolve_algorithms(entries: list[tuple[AlgorithmSpec, Any]], spec: Spec, dataset: Dataset) -> list[Algorithm]:
    """The baseline comes last, whether or not it was named."""
    algorithms: dict[str, Algorithm] = {}
    if not spec.algorithms:
        entries = [(entry, name) for entry, name in entries if catalogue.is_default_for(name, len(dataset.frame))]
    secrets = secrets_of(entries)
    baseline = AlgorithmSpec(use=catalogue.BASELINE, name=catalogue.BASELINE)
    for entry, thing in [*(pair for pair in entries if pair[0] != baseline), (baseline, catalogue.BASELINE)]:
        algorithm = resolve_algorithm(entry, thing, spec, dataset, secrets=secrets)
        if algorithm.name in algorithms:
            raise InputError(
                f"The name {quoted(algorithm.name)} is used twice, counting the baseline that always runs. "
                "Rename one, as in -a other=module:name, or in Python with a dict of names."
            )
        algorithms[algorithm.name] = algorithm
    return list(algorithms.values())


def resolve_algorithm(
    entry: AlgorithmSpec,
    thing: Any,
    spec: Spec,
    dataset: Dataset,
    assemble: Callable[[Any, Dataset, bool], Any] | None = None,
    secrets: frozenset[str] = frozenset(),
) -> Algorithm:
    """`assemble` puts it together as an earlier release did, given whether it is prepared."""
    assert entry.name
    named, routed = isinstance(thing, str), assemble is None
    if named and thing == catalogue.ENSEMBLE:
        return _without_members(entry)
    is_reference = named and thing in catalogue.REFERENCES
    core = _core(entry, thing, spec, dataset.rows.task)
    is_function = isinstance(core, Function)
    if not is_function and routed and not entry.pretrained:
        _refuse_learning(entry.name, core)
    wanted = named or (spec.prepare and not is_function and adapting.needs_preparation(core, dataset))
    prepared = (wanted if entry.prepare is None else entry.prepare) and not is_reference and not is_function
    blanked = dataset.left_out if not named and (is_function or may_count_columns(core)) else ()
    model = core
    if not is_function and assemble:
        model = assemble(core, dataset, prepared)
    elif not is_function:
        model = adapting.with_numbered_labels(copy_of(core), dataset.rows)
        if not named:
            fix_outputs(model)
        if prepared:
            model = adapting.prepared(model, dataset, named, blanked)
    address = thing if named else entry.use if isinstance(entry.use, str) else None
    info = Candidate(
        name=entry.name,
        source=Source(
            "catalogue" if named else "function" if is_function else "estimator",
            address,
            _plain_settings(entry, secrets),
        ),
        role="baseline" if is_reference else "challenger",
        summary=_summary(core, named) + (" (tuned)" if is_search(last_step(core)) else ""),
        recipe=None,
        params=_flat_params(core, secrets),
        simplicity=catalogue.SIMPLICITY.get(address or "", _simplicity(innermost(core))),
        inner_fits=count_inner_fits(model),
        handling=Handling(
            prepared=prepared,
            as_given=not (named or prepared or is_function),
            blanked=() if prepared else blanked,
            routed=routed,
            weighted=dataset.rows.weight is not None
            and not is_function
            and (isinstance(core, BestConstant) or takes_weights(model)),
            pretrained=entry.pretrained,
            config={} if named else changed_settings(),
        ),
    )
    unprepared = None
    if prepared and not named and entry.prepare is None and not all(map(is_known, readers(core))):
        unprepared = resolve_algorithm(
            entry.model_copy(update={"prepare": False}), thing, spec, dataset, assemble, secrets
        )
    return replace(with_model(info, model, secrets), unprepared=unprepared)


def _without_members(entry: AlgorithmSpec) -> Algorithm:
    """An ensemble, until the study's other algorithms are known."""
    if entry.search or entry.prepare is not None or entry.params.keys() - {"members"}:
        raise InputError(f"{quoted(entry.name)} takes only the parameter 'members'. Put the rest on a member's entry.")
    source = Source("catalogue", catalogue.ENSEMBLE, _plain_settings(entry, frozenset()))
    simplicity = catalogue.SIMPLICITY[catalogue.ENSEMBLE]
    return Algorithm(
        Candidate(str(entry.name), source, "challenger", "WeightedAverage", None, simplicity=simplicity), []
    )


def _core(entry: AlgorithmSpec, thing: Any, spec: Spec, task: Task) -> Any:
    """The function or the estimator with the entry's params and search, before anything is put around it."""
    if isinstance(thing, Function):
        if entry.search:
            raise InputError(f"{quoted(entry.name)} is a plain function, which cannot be searched. Use variants.")
        return thing
    search = entry.search
    if isinstance(thing, str):
        if spec.tune and not search and (grid := catalogue.named_grid(thing, task)):
            grid = {name: values for name, values in grid.items() if name not in entry.params}
            search = Search(grid=grid) if grid else None
        settings = [*entry.params, *(search.grid or search.random or () if search else ())]
        thing = catalogue.named_estimator(thing, task, settings, prepared=entry.prepare is not False)
    model = _configured(thing, entry, search)
    if implied_task(model) not in (None, task):
        raise InputError(f"{quoted(entry.name)} is not for {task}, which this study is. Replace it, or set --task.")
    return model


def _refuse_learning(name: str, copy: Any) -> None:
    if (part := learnt_part(copy)) is not None:
        raise InputError(
            f"{quoted(name)} holds a {type(part).__name__} that is already fitted, and a copy keeps what it has "
            "learnt. If that came from these rows, its score would be false. Pass it unfitted; or judge a finished "
            "model with --champion; or, if it was trained on other data, give its entry 'pretrained: true'."
        )


def _plain_settings(entry: AlgorithmSpec, secrets: frozenset[str]) -> dict[str, Any] | None:
    settings = entry.model_dump(include={"params", "args", "search"}, exclude_defaults=True)
    try:
        text = json.dumps(settings, allow_nan=False)
    except (TypeError, ValueError):
        return None
    return None if secrets_of(settings) or without_secrets(text, secrets) != text else json.loads(text)


def with_model(info: Candidate, model: Any, secrets: frozenset[str] | None = None) -> Algorithm:
    """With its recipe and code as they are now. `secrets` are by default the model's own."""
    secrets = secrets_of(model) if secrets is None else secrets
    describer = Describer(secrets)
    recipe = without_defaults(describer.describe(model))
    reached, in_code = hash_code(describer.outside)
    described = replace(info, recipe=recipe, code=describer.code, reached=reached)
    return Algorithm(described, model, _shared_steps(model, info), secrets=secrets | in_code)


def _configured(estimator: Any, entry: AlgorithmSpec, search: Search | None) -> Any:
    known = list(params_of(estimator, deep=True))

    def path_of(name: str) -> str:
        for path in (name, f"regressor__{name}"):
            if path in known or booster_of(estimator) == "catboost":  # it lists only those that were given
                return path
        raise InputError(f"{quoted(entry.name)} has no parameter {quoted(name)}. {suggestion(name, known)}")

    try:
        estimator = copy_of(estimator)
    except Exception as error:
        # The message shows the estimator, with its long settings cut short, so hiding whole values would not do.
        cause = type(error).__name__ if secrets_of(estimator) else error
        raise InputError(f"{quoted(entry.name)} cannot be copied for each fold: {cause}") from error
    if entry.params and (known or not isinstance(entry.use, type | str)):
        estimator.set_params(**{path_of(name): value for name, value in entry.params.items()})
    return build_search(estimator, search, path_of) if search else estimator


def _summary(core: Any, named: bool) -> str:
    steps = [step for _, step in core.steps] if named and isinstance(core, Pipeline) else [innermost(core)]
    return " + ".join(map(default_name, steps))


def innermost(model: Any) -> Any:
    step = last_step(model)
    if isinstance(step, TransformedTargetRegressor) and step.regressor is not None:
        return innermost(step.regressor)
    return innermost(step.estimator) if is_search(step) else step


def _simplicity(estimator: Any) -> int:
    package, _, rest = type(estimator).__module__.partition(".")
    if package != "sklearn":
        return 2
    return 0 if type(estimator).__name__.startswith("LinearSV") else _SIMPLICITY.get(rest.partition(".")[0], 2)


def _flat_params(model: Any, secrets: frozenset[str]) -> dict[str, str]:
    if isinstance(model, Function):
        params = {f"arg{place}": value for place, value in enumerate(model.args)} | model.kwargs
    else:
        params = params_of(model, deep=True)
    flat = {}
    for name, value in itertools.islice(params.items(), 500):
        if is_secret(name, value):
            text = HIDDEN
        elif value is None or isinstance(value, str | int | float | np.generic):
            text = without_secrets(value, secrets) if isinstance(value, str) else str(value)
        elif hasattr(value, "get_params") or name.endswith(("steps", "transformers")):
            text = type(value).__name__
        else:
            text = json.dumps(Describer(secrets).describe(value))
        flat[name] = shorten(text, 500)
    return flat


def _shared_steps(model: Any, info: Candidate) -> str | None:
    """A fingerprint of a Pipeline's first steps, if they are known to give every algorithm the same columns."""
    if type(model) is not Pipeline or len(model.steps) < 2 or is_pairwise(model):
        return None
    describer = Describer()
    text = json.dumps(describer.describe([step for _, step in model.steps[:-1]]))
    if describer.code or '"random_state": null' in text or '"opaque"' in text:
        return None
    handling = info.handling
    text += repr((handling.as_given, handling.blanked, handling.routed, handling.config, info.variant.features))
    if any(is_predictor(part) for _, step in model.steps[:-1] for part in parts(step)):
        text += repr(handling.weighted)
    return hashlib.sha256(text.encode()).hexdigest()
