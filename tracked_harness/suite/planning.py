"""Plans every table's study before anything is written."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from tracked_harness.algorithms.catalogue.named import DEFAULTS
from tracked_harness.algorithms.entries import load_entries
from tracked_harness.errors import InputError
from tracked_harness.execution import cluster
from tracked_harness.spec import AlgorithmSpec, Spec, parse_spec
from tracked_harness.spec_file import read_spec_file
from tracked_harness.study.design import Design
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.running.observer import Observer
from tracked_harness.study.running.start import make_plans
from tracked_harness.suite.verdict import FEWEST_TABLES
from tracked_harness.text import quoted

Requests = Mapping[str, tuple[Spec, Inputs]]  # by table
_ROLES = ("y", "groups", "time", "final_test", "cv", "weight", "champion")
_SHARED = {"algorithms", "tune", "prepare", "name", "experiment", "jobs", "scheduler"}
_DEFAULTS = tuple(AlgorithmSpec(use=name) for name in DEFAULTS)
UNREAD: Any = None  # in place of a dataset, so that only one file is in memory at a time


def own_settings(tables: Any) -> dict[str, dict[str, Any]]:
    """Each table's. One that is no mapping is just its data."""
    if not isinstance(tables, Mapping) or len(set(map(str, tables))) < FEWEST_TABLES:
        raise InputError("A suite needs 'tables', which maps two or more names to the data and the target of each.")
    found = {str(name): dict(own) if isinstance(own, Mapping) else {"data": own} for name, own in tables.items()}
    for name, own in found.items():
        parse_spec({"name": name})
        for setting in _SHARED.intersection(own):
            raise InputError(f"All tables share {quoted(setting)}. Move it from {quoted(name)} to the top level.")
    return found


def inputs_by_table(tables: Any) -> dict[str, Inputs]:
    """For a stored suite, from `tables` as it was given them, or from its spec file."""
    if isinstance(tables, str | Path):
        tables = read_spec_file(Path(tables)).get("tables", {})
    found = {}
    for name, own in (own_settings(tables) if tables is not None else {}).items():
        arrays = {role: value for role, value in own.items() if not isinstance(value, str | int | float | date)}
        y, groups, times, final, cv, weight, champion = map(arrays.get, _ROLES)
        found[name] = Inputs(own.get("data"), y, groups, times, final, cv, weight, champion, own.get("query"))
    return found


def plan_tables(requests: Requests, uri: str | None, observer: Observer) -> tuple[dict[str, Design], dict[str, str]]:
    """The design for each table that can have a study, and the error of each that cannot have all of it."""
    specs, designs, errors = [spec for spec, _ in requests.values()], {}, {}
    if any(spec.race or spec.extend or len(spec.strategy) > 1 for spec in specs):
        raise InputError("A suite scores every algorithm once on each table. Leave out race, extend or a strategy.")
    load_entries(specs[0])  # a mistake in these is no table's
    if specs[0].scheduler:
        cluster.connect(specs[0].scheduler).close()
    for name, (spec, inputs) in requests.items():
        # The defaults are spelled out, or each table would get those that suit its size.
        named = spec.model_copy(update={"name": name, "algorithms": spec.algorithms or _DEFAULTS})
        try:
            design: Design | None = make_plans(named, inputs, uri)[0]
        except InputError as error:
            errors[name], design = str(error), _with_those_that_apply(named, inputs, uri)
            observer.notice(f"Table {quoted(name)}: {error}")
        if design:
            is_one_file = spec.data and Path(spec.data).is_file() and not design.plan.info.data.final_source
            designs[name] = replace(design, dataset=UNREAD) if is_one_file else design
    if not designs:
        raise InputError("No table can be studied. For {!r}: {}".format(*next(iter(errors.items()))))
    return designs, errors


def _with_those_that_apply(spec: Spec, inputs: Inputs, uri: str | None) -> Design | None:
    """An algorithm that cannot take a table fails on it, and must not take the table from the others."""
    kept: list[AlgorithmSpec] = []
    design = None
    for entry in spec.algorithms:
        with suppress(InputError):
            (design,) = make_plans(spec.model_copy(update={"algorithms": (*kept, entry)}), inputs, uri)
            kept.append(entry)
    return design
