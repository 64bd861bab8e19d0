"""Refuses the options that would have no effect, so that nobody believes that they had one."""

from collections.abc import Sequence
from typing import Any

from tracked_harness.algorithms.algorithm import Function
from tracked_harness.algorithms.champion import is_model
from tracked_harness.errors import InputError
from tracked_harness.record.plan import Plan
from tracked_harness.resampling.strategies import Strategy
from tracked_harness.spec import AlgorithmSpec, Spec
from tracked_harness.study.planning.inputs import Inputs, Tables
from tracked_harness.text import quoted


def refuse_idle_options(spec: Spec, inputs: Inputs, entries: Sequence[tuple[AlgorithmSpec, Any]]) -> None:
    """`entries` pair each entry with its catalogue name, estimator or Function."""
    if inputs.cv is not None and (spec.strategy or spec.splits):
        raise InputError(f"cv and {'strategy' if spec.strategy else 'splits'} both say how to split. Give one of them.")
    if inputs.y is not None and spec.target is not None:
        raise InputError("y and target both say what to predict. Give one of them.")
    _refuse_idle_in_algorithms(spec, entries)


def _refuse_idle_in_algorithms(spec: Spec, entries: Sequence[tuple[AlgorithmSpec, Any]]) -> None:
    for entry, thing in entries:
        name = quoted(entry.name)
        if entry.search and entry.search.grid and "candidates" in entry.search.model_fields_set:
            raise InputError(f"The grid of {name} is tried whole, so 'candidates' has no effect. Use 'random'.")
        if isinstance(thing, Function) and entry.prepare:
            raise InputError(f"{name} is a plain function, which gets the rows as they are. Leave out 'prepare'.")
        if entry.args and (isinstance(thing, str) or (thing is entry.use and not isinstance(thing, Function))):
            raise InputError(f"'args' go to a class or a function, and {name} is neither. Use 'params'.")
    if spec.tune and not any(isinstance(thing, str) or entry.search for entry, thing in entries):
        raise InputError("--tune has grids only for the named algorithms. Give your own a 'search', or leave it out.")
    if not spec.prepare and all(isinstance(thing, str) and entry.prepare is None for entry, thing in entries):
        raise InputError(
            "--no-prepare is for your own estimators, and there are none. Leave it out, or give a named algorithm "
            "'prepare: false' in a spec file."
        )


def refuse_idle_untracked(spec: Spec, tracking_uri: str | None) -> None:
    if spec.saves_model:
        raise InputError("A model is saved in MLflow, so refit needs tracking. Leave out track=False.")
    reads_store = spec.extend or is_model(spec.champion or "")
    if spec.experiment or (tracking_uri and not reads_store):
        idle = "experiment" if spec.experiment else "tracking_uri"
        raise InputError(f"{idle} has no effect with track=False, which stores nothing. Leave one of them out.")


def refuse_idle_in_reading(tables: Tables) -> None:
    for option in tables.main.idle_options:
        if tables.final is None or option in tables.final.idle_options:
            flag = "no-header" if option == "header" and not tables.spec.header else option
            raise InputError(f"--{flag} has no effect on the format of {quoted(tables.main.source)}. Leave it out.")


def refuse_idle_stratify(spec: Spec, inputs: Inputs, plans: Sequence[Plan]) -> None:
    draws_final_test = isinstance(spec.final_test, float) and plans[0].rows.time is None
    if spec.stratify is None or draws_final_test:
        return
    if inputs.cv is not None or spec.splits:
        where = "Set it on the splitter" if isinstance(inputs.cv, Strategy) else "Leave it out"
        raise InputError(f"stratify has no effect on splits that you give. {where}.")
    if spec.stratify and not any(plan.info.scheme.stratified for plan in plans):
        raise InputError(f"--stratify has no effect on {plans[0].info.scheme.kind.name} splits. Leave it out.")
