"""What a study's algorithms are held against: its baseline, and its metric where the user named none."""

from collections.abc import Sequence
from dataclasses import replace

from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.algorithms.champion import FixedPredictions
from tracked_harness.algorithms.resolve import with_model
from tracked_harness.errors import InputError
from tracked_harness.inference.comparing.baseline import has_fits, strongest_baseline
from tracked_harness.record.plan import Plan
from tracked_harness.resampling.splits import Split
from tracked_harness.scoring.built_in.labels import BALANCED_ACCURACY
from tracked_harness.scoring.built_in.ranking import ROC_AUC
from tracked_harness.spec import Spec
from tracked_harness.study.design import Design


def require_time_order(plan: Plan) -> None:
    needy = [metric.name for metric in plan.metrics if metric.is_scaled]
    needy += [
        one.name
        for one in plan.info.algorithms
        if one.source.kind == "catalogue" and one.source.address == "last-value"
    ]
    if needy and not plan.runs_forward:
        raise InputError(f"{needy[0]} needs forward splits. Name the time column with --time, or leave {needy[0]} out.")


def with_strongest_baseline(design: Design) -> Design:
    """An extension keeps the baseline that it was given only if today's, for its own metric, predicts the same."""
    plan = design.plan
    require_time_order(plan)
    if not (plan.runs_forward or design.done):
        return design
    model, fits = strongest_baseline(plan, design.trainer.task)
    if has_fits(design.done, fits):
        return design
    info = replace(plan.algorithms[BASELINE], summary=type(model).__name__, params={}, reused_from=None)
    baseline = with_model(info, model)
    design = design.with_info(
        algorithms=tuple(baseline.info if one.name == BASELINE else one for one in plan.info.algorithms)
    )
    done = {key: fit for key, fit in design.done.items() if fit.algorithm != BASELINE}
    return replace(design, algorithms=design.algorithms | {BASELINE: baseline}, done=done)


def with_ranking_first(plan: Plan, spec: Spec, algorithms: Sequence[Algorithm]) -> Plan:
    """With a rare class, labels reward whichever model calls it most often. So AUC decides, if all have one."""
    if spec.metrics or plan.labelling.is_set or plan.metric is not BALANCED_ACCURACY:
        return plan

    def ranks(model: object) -> bool:
        if isinstance(model, FixedPredictions):
            return ROC_AUC.accepts(model.prediction)
        return hasattr(model, "predict_proba") or (
            plan.rows.positive is not None and hasattr(model, "decision_function")
        )

    def lacks_a_class(split: Split) -> bool:
        answers = plan.rows.answers(split.test)
        return BALANCED_ACCURACY.is_defined(answers) and not ROC_AUC.is_defined(answers)

    if any(map(lacks_a_class, plan.splits)) or not all(
        one.info.is_ensemble or ranks(one.model) for one in algorithms if one.info.role != "baseline"
    ):
        return plan
    metrics = tuple(sorted(plan.metrics, key=lambda metric: metric is not ROC_AUC))
    return replace(plan, metrics=metrics, info=replace(plan.info, metrics=tuple(metric.info for metric in metrics)))
