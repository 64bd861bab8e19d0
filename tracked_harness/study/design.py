"""A plan, with the data and the code to carry it out."""

from dataclasses import dataclass, field, replace
from typing import Any

from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.fitting.diagnostics import Hook
from tracked_harness.algorithms.fitting.task import LearningTask
from tracked_harness.data.dataset import Dataset
from tracked_harness.execution.executor import Executor
from tracked_harness.execution.trainer import Trainer
from tracked_harness.record.plan import Fits, Plan
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.resolve import restore_metric
from tracked_harness.spec import Spec


def tuning_metric(plan: Plan, info: Candidate) -> Metric:
    """A reused algorithm keeps the metric of the study that tuned it."""
    if not (tuned_on := info.reused_from and info.reused_from.tuned_on):
        return plan.metric
    return next((one for one in plan.metrics if one.info == tuned_on), None) or restore_metric(tuned_on, plan.rows)


@dataclass(frozen=True, eq=False)
class Design:
    plan: Plan
    dataset: Dataset
    algorithms: dict[str, Algorithm]
    done: Fits = field(default_factory=dict)  # fits that were made elsewhere, or by another study
    on_fit: Hook | None = None

    @property
    def trainer(self) -> Trainer:
        plan, dataset = self.plan, self.dataset
        infos = {one.name: one.info for whole in self.algorithms.values() for one in (*whole.members, whole)}
        wants_given = any(info.handling.as_given for info in infos.values())
        task = LearningTask(
            dataset.features,
            dataset.summary.layout,
            plan.rows,
            plan.metric,
            plan.info.seed,
            gap=plan.info.spec.gap or 0,
            scorers=tuple(metric for metric in plan.metrics if metric.of_estimator),
            given=dataset.given.only(list(dataset.summary.feature_kinds) if wants_given else []),
            columns=tuple(column.name for column in dataset.summary.columns),
            tuning={name: tuning_metric(plan, info) for name, info in infos.items()},
            labelling=plan.labelling,
        )
        return Trainer(task, self.algorithms, self.on_fit)

    def executor(self, spec: Spec) -> Executor:
        return Executor(self.trainer, len(self.plan.steps), spec.jobs, spec.timeout, spec.scheduler)

    def with_info(self, **changes: Any) -> "Design":
        return replace(self, plan=self.plan.with_info(**changes))
