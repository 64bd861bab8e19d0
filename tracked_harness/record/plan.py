"""Everything that is fixed before the first fit. A resume is the plan less what is finished; a replay is all of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.algorithms.nested.labelling import TUNING_FOLDS, Labelling
from tracked_harness.data.dataset import DataSummary
from tracked_harness.data.rows import FINAL_TEST, SELECTION, Label, Rows
from tracked_harness.record.finding import Finding
from tracked_harness.record.origin import Acceptance, Origin
from tracked_harness.resampling.splits import Scheme, Split, to_ranges
from tracked_harness.scoring.metric import Metric, MetricInfo
from tracked_harness.scoring.series import naive_errors
from tracked_harness.spec import Rule, Spec, Task

# Two fits stand outside the numbered splits.
APPARENT = -1  # on all the selection rows, and scored on those same rows, for the .632 estimates
FINAL = -2  # on those rows, or their latest window, and scored on the final test rows

Fits = dict[tuple[str, int], Fit]


@dataclass(frozen=True)
class Environment:
    user: str
    platform: str
    versions: dict[str, str]
    git_commit: str | None = None
    git_remote: str | None = None
    git_dirty: bool | None = None


@dataclass(frozen=True)
class Listing:
    """A study as the store lists it."""

    run_id: str
    name: str
    experiment: str
    user: str
    started: str
    status: str
    strategy: str
    seed: str
    n_algorithms: int
    recommended: str | None
    final_rows: str | None
    deleted: bool
    decided: str | None = None  # the latest decision's choice
    champion: str | None = None  # the column or the model's version


@dataclass(frozen=True)
class Race:
    looks: tuple[int, ...]  # the numbers of splits after which algorithms may be dropped
    risk: float  # of dropping the true best, over all the looks


@dataclass(frozen=True)
class PlanInfo:
    token: str  # names the study before the store has given it an id
    name: str
    created: str
    spec: Spec  # without the algorithms, which are described below
    data: DataSummary
    task: Task
    classes: tuple[Label, ...]
    positive: int | None
    scheme: Scheme
    metrics: tuple[MetricInfo, ...]
    algorithms: tuple[Candidate, ...]
    seed: int
    rule: Rule
    margin: float | None
    findings: tuple[Finding, ...]
    environment: Environment
    final_rows: str | None = None  # a hash of the final test rows' contents
    earlier: tuple[Listing, ...] = ()  # studies of the same data or final rows that the store already held
    origin: Origin = field(default_factory=Origin)
    accepted: tuple[Acceptance, ...] = ()
    race: Race | None = None
    segments: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the levels of each
    times: dict[int, str] = field(default_factory=dict)  # by rank, the timestamps at which the splits begin and end
    final_in_window: bool = False  # where the splits slide, the final fit has the latest window and not all rows


@dataclass(frozen=True, eq=False)
class Plan:
    info: PlanInfo
    rows: Rows
    splits: tuple[Split, ...]
    metrics: tuple[Metric, ...]
    # For an algorithm that was stopped early, the first of the splits that it skips.
    dropped: Mapping[str, int] = field(default_factory=dict)

    @property
    def metric(self) -> Metric:
        """The one that decides the verdict."""
        return self.metrics[0]

    @cached_property
    def algorithms(self) -> dict[str, Candidate]:
        return {algorithm.name: algorithm for algorithm in self.info.algorithms}

    @cached_property
    def champion(self) -> str | None:
        """A joint ranking may have met several, and holds its challengers against the first."""
        return next((one.name for one in self.info.algorithms if one.role == "champion"), None)

    @property
    def reference(self) -> str:
        """The one to beat."""
        return self.champion or BASELINE

    @cached_property
    def challengers(self) -> tuple[str, ...]:
        return tuple(name for name, info in self.algorithms.items() if info.role == "challenger")

    @cached_property
    def labelling(self) -> Labelling:
        return Labelling.of(self.info.spec, self.metrics, self.rows)

    @property
    def runs_forward(self) -> bool:
        return self.rows.time is not None or self.info.scheme.kind.runs_forward

    @property
    def has_apparent_fit(self) -> bool:
        return self.info.scheme.kind.draws_with_replacement

    @property
    def computable_metrics(self) -> tuple[Metric, ...]:
        return tuple(metric for metric in self.metrics if metric.is_computable)

    @property
    def steps(self) -> list[int]:
        """The splits that an algorithm is fitted on, unless it is dropped."""
        return [*range(len(self.splits)), *([APPARENT] if self.has_apparent_fit else [])]

    @property
    def steps_and_final(self) -> list[int]:
        return [*self.steps, FINAL] if len(self.rows.final_test) else self.steps

    def with_info(self, **changes: Any) -> "Plan":
        return replace(self, info=replace(self.info, **changes))

    def algorithms_on(self, step: int) -> tuple[str, ...]:
        return tuple(name for name in self.algorithms if self.calls_for(name, step))

    def calls_for(self, name: str, step: int) -> bool:
        return name not in self.dropped or 0 <= step < self.dropped[name]

    def fits_of(self, name: str, fits: Fits) -> list[Fit]:
        """One algorithm's fits on the numbered splits."""
        return [fits[name, split.index] for split in self.splits if self.calls_for(name, split.index)]

    def given_to(self, names: Iterable[str], step: int, fits: Fits) -> tuple[Fit, ...]:
        """What is known of these ensembles' members. One that failed on any split has no place in the final model."""
        members = {member for name in names for member in self.algorithms[name].members}
        given = {name: fits[name, step] for name in members if (name, step) in fits}
        if step == FINAL:
            given |= {fit.algorithm: fit for fit in fits.values() if fit.error and fit.algorithm in members}
        return tuple(given.values())

    def fits_on(self, step: int, fits: Fits) -> list[Fit]:
        return [fits[name, step] for name in self.algorithms_on(step)]

    def unaccepted(self, findings: Iterable[Finding]) -> list[Finding]:
        return [finding for finding in findings if all(one.code != finding.code for one in self.info.accepted)]

    @property
    def n_fits(self) -> int:
        fresh = [algorithm for algorithm in self.info.algorithms if algorithm.reused_from is None]
        rounds = 1 + TUNING_FOLDS if self.labelling.tunes else 1
        return len(self.steps) * sum(1 if one.is_reference else rounds * (1 + one.inner_fits) for one in fresh)

    def scored(self, fit: Fit) -> Fit:
        """The one place where a fit is scored."""
        if fit.prediction is None or fit.split == APPARENT:
            return fit
        split, prediction = self.split(fit.split), fit.prediction
        if any(metric.is_scaled for metric in self.metrics):
            prediction = replace(prediction, scale=naive_errors(self.rows, split.train, split.test))
        answers = self.rows.answers(split.test)
        scores = {metric.name: metric.score(answers, prediction) for metric in self.computable_metrics}
        kept = [metric.name for metric in self.metrics if metric.scorer_code]
        scores |= {name: fit.estimator_scores.get(name, np.nan) for name in kept}
        return replace(fit, prediction=prediction, scores=scores)

    def all_scored(self, fits: Fits) -> Fits:
        return {key: self.scored(fit) for key, fit in fits.items()}

    def period(self, positions: np.ndarray) -> tuple[str, str]:
        """The first and the last timestamp of one side of a split."""
        assert self.rows.time is not None
        ranks = self.rows.time[positions]
        return self.info.times.get(int(ranks.min()), "?"), self.info.times.get(int(ranks.max()), "?")

    def split(self, index: int) -> Split:
        if index >= 0:
            return self.splits[index]
        count = len(self.rows.order)
        order = np.r_[self.rows.order, self.rows.final_test]
        selection, final = to_ranges(np.arange(count)), to_ranges(np.arange(count, len(order)))
        if index == FINAL:
            return Split(index, 0, 0, to_ranges(np.arange(self._window_start, count)), final, order)
        return Split(index, 0, 0, selection, selection, order)

    @property
    def with_final_rows_selected(self) -> "Plan":
        """For a model that learns from them too."""
        role = np.where(self.rows.role == FINAL_TEST, SELECTION, self.rows.role).astype(np.int8)
        return replace(self, rows=replace(self.rows, role=role))

    @cached_property
    def _window_start(self) -> int:
        """The place of the final fit's first row. A splitter or a file may slide too, so the splits are asked."""
        rows, last = self.rows, self.splits[-1]
        if not (self.info.final_in_window and self.runs_forward):
            return 0
        times = np.arange(len(rows.role)) if rows.time is None else rows.time
        stamps, skipped = np.unique(times[rows.order]), rows.order[times[rows.order] < times[last.train].min()]
        if rows.group is not None:  # these were left out for their group, and not for their age
            skipped = skipped[~np.isin(rows.group[skipped], rows.group[last.test])]
        window = self.info.spec.window or len(stamps)
        if len(skipped) and not self.info.spec.window:
            window = max(int(np.ptp(np.searchsorted(stamps, times[split.train]))) + 1 for split in self.splits)
        return int(np.searchsorted(times[rows.order], stamps[-window:][0]))
