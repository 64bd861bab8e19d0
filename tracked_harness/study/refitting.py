"""Saves the chosen algorithm as an MLflow model."""

from typing import TYPE_CHECKING, Any

from tracked_harness.errors import InputError
from tracked_harness.record.record import Record
from tracked_harness.spec import parse_spec
from tracked_harness.study.environment import current_user
from tracked_harness.study.loading import intact_decisions
from tracked_harness.study.planning import Work
from tracked_harness.study.restoring import Supplied, require_unchanged, restore_dataset, with_own_metrics
from tracked_harness.study.shipping import fit_shipment, require_shippable
from tracked_harness.study.stored import open_study
from tracked_harness.text import quoted

if TYPE_CHECKING:
    from tracked_harness.tracking.models import SavedModel
    from tracked_harness.tracking.store import Store


def ship(
    work: Work, record: Record, name: str, store: "Store", run: Any, register: str | None, allow_pickle: bool
) -> "SavedModel":
    from tracked_harness.tracking.caller import no_autologging
    from tracked_harness.tracking.models import log_model

    with no_autologging():
        shipment = fit_shipment(work.plan, work.job, name, allow_pickle)
    return log_model(store, run, record, shipment, current_user(), register)


def refit(
    wanted: str, supplied: Supplied, register: str | None, allow_pickle: bool, tracking_uri: str | None
) -> "SavedModel":
    """The latest decision's choice, or else the recommendation."""
    with open_study(wanted, tracking_uri) as stored:
        store, record, decisions = stored.in_store("save a model"), stored.record, intact_decisions(stored)
        name = decisions[-1].chosen if decisions else record.result.verdict.recommended
        if name is None:
            raise InputError(
                "The study recommends nothing. Record a choice first: tracked-harness decide ID --choose NAME"
            )
        plan = with_own_metrics(record.plan, supplied)
        if "function" in plan.algorithms[name].recipe:
            raise InputError(
                f"{quoted(name)} is a plain function, so it has no model to save. Write it as an estimator."
            )
        if plan.algorithms[name].inner_fits and not plan.metric.is_computable:
            raise InputError(
                f"{quoted(name)} is tuned on {quoted(plan.metric.name)}. Supply it with --metric module:name."
            )
        dataset = restore_dataset(plan, supplied.inputs)
        algorithms = require_unchanged(plan, dataset, supplied, [name])
        require_shippable(
            algorithms.values(), parse_spec({"refit": True, "register": register, "allow_pickle": allow_pickle})
        )
        return ship(Work(plan, dataset, algorithms), record, name, store, stored.run, register, allow_pickle)
