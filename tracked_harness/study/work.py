"""A plan, with the data and the code to carry it out."""

from dataclasses import dataclass, field, replace
from typing import Any

from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.fitting import Problem
from tracked_harness.data.dataset import Dataset
from tracked_harness.execution.executor import Executor
from tracked_harness.execution.job import Job
from tracked_harness.record.plan import Fits, Plan
from tracked_harness.spec import Spec


@dataclass(frozen=True, eq=False)
class Work:
    plan: Plan
    dataset: Dataset
    algorithms: dict[str, Algorithm]
    done: Fits = field(default_factory=dict)  # fits that another study made

    @property
    def job(self) -> Job:
        plan, dataset = self.plan, self.dataset
        gap = plan.info.spec.gap or 0
        problem = Problem(dataset.features, dataset.summary.layout, plan.rows, plan.metric, plan.info.seed, gap)
        scorers = tuple(metric for metric in plan.metrics if metric.of_estimator)
        return Job(replace(problem, scorers=scorers), self.algorithms)

    def executor(self, spec: Spec) -> Executor:
        return Executor(self.job, len(self.plan.steps), spec.jobs, spec.timeout, spec.scheduler)

    def with_info(self, **changes: Any) -> "Work":
        return replace(self, plan=replace(self.plan, info=replace(self.plan.info, **changes)))
