"""Fits the contenders again on some of a study's splits, to learn what the stored predictions cannot tell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tracked_harness import limits
from tracked_harness.algorithms.fitting.probing import Probe
from tracked_harness.errors import InputError
from tracked_harness.record.plan import Plan
from tracked_harness.report.tables.refitted import MOST_ROWS, SHUFFLES, Refitted, would_more_data_help
from tracked_harness.resampling.splits import Split
from tracked_harness.shared_state import caught_warnings
from tracked_harness.study.design import Design
from tracked_harness.study.reopening.learning_curve import SHARES, add_curves
from tracked_harness.study.reopening.recorded_code import Supplied
from tracked_harness.study.reopening.reopen import reopen
from tracked_harness.study.running.observer import Observer
from tracked_harness.text import quoted
from tracked_harness.tracking import without_autologging

_FEW_ROWS = 10  # too few to be shuffled among themselves
_SPLITS, _SPLITS_OF_FEW_ROWS = 5, 50


@dataclass(frozen=True, eq=False)
class Questions:
    importance: bool
    train_gap: bool
    supplied: Supplied
    learning_curve: bool = False

    @property
    def need_fits(self) -> bool:
        return self.importance or self.train_gap or self.learning_curve


def _chosen_splits(plan: Plan) -> Sequence[Split]:
    """Those of the first repeat if it has several, so that no row is tested twice."""
    first = [split for split in plan.splits if split.repeat == 0]
    splits = first if len(first) > 1 else plan.splits
    most = _SPLITS if splits[0].n_test >= _FEW_ROWS else _SPLITS_OF_FEW_ROWS
    return [splits[index] for index in np.unique(np.linspace(0, len(splits) - 1, most).round().astype(int))]


def _rebuilt(plan: Plan, names: Sequence[str], supplied: Supplied) -> tuple[Design, dict[str, str]]:
    found = reopen(plan, supplied, names)
    if not found.design.plan.metric.is_computable:
        raise InputError(f"The study is judged on {quoted(plan.metric.name)}. Supply it with --metric module:name.")
    if not found.unchanged.algorithms:
        cause = "".join(f": for {quoted(name)}, {reason}" for name, reason in list(found.obstacles.items())[:1])
        raise InputError(f"No ranked algorithm can be fitted again{cause}.")
    return found.unchanged, found.obstacles


def probe(plan: Plan, names: Sequence[str], questions: Questions, observer: Observer) -> Refitted:
    if questions.importance:
        count = len(plan.info.data.feature_kinds)
        limits.enforce(count, limits.SHUFFLED_COLUMNS, "columns to shuffle", "Leave out --importance.")
    design, reasons = _rebuilt(plan, names, questions.supplied)
    trainer, splits = design.trainer, _chosen_splits(plan)
    found = Refitted(tuple(split.index for split in splits), left_out=reasons)
    keeps_models = questions.importance or questions.train_gap
    rounds = keeps_models + len(SHARES) * questions.learning_curve
    observer.started(plan, None, rounds * len(splits) * len(design.algorithms), 0)
    if questions.learning_curve:
        with without_autologging():
            add_curves(design, splits, found, observer)
        observer.notice(would_more_data_help(plan, found))
    for name, algorithm in design.algorithms.items() if keeps_models else ():
        for split in splits:
            with without_autologging(), trainer.conditions(name), caught_warnings():
                try:
                    _ask(Probe(trainer.fold(split), algorithm), name, split, design.plan, questions, found)
                except Exception as error:
                    cause = trainer.task.for_the_record(type(error), error, algorithm.secrets)
                    found.left_out[name] = f"it failed ({cause})"
                    for table in (found.test, found.training, found.losses):
                        table.pop(name, None)
                    break
            observer.fitted()
    return found


def _ask(probe: Probe, name: str, split: Split, plan: Plan, questions: Questions, found: Refitted) -> None:
    """Every algorithm gets the same samples and the same shuffles."""
    random = np.random.default_rng([plan.info.seed, split.index])
    train, test = (rows[np.sort(random.permutation(len(rows))[:MOST_ROWS])] for rows in split)
    score = probe.score(test)
    found.test.setdefault(name, []).append(score)
    if questions.train_gap:
        found.training.setdefault(name, []).append(probe.score(train))
    if not questions.importance:
        return
    if not probe.columns:
        found.left_out[name] = "a sparse matrix or a precomputed kernel has no columns to shuffle"
    elif np.isnan(score):
        found.left_out[name] = f"{plan.metric.name} has no value on the test rows of some splits"
    # Within one window or a few groups, a column such as the month or the site has one value, and no shuffle moves it.
    is_alike = len(test) < _FEW_ROWS or plan.runs_forward or plan.rows.group is not None
    shuffles = [random.choice(train, len(test)) if is_alike else random.permutation(test) for _ in range(SHUFFLES)]
    for column in probe.columns:
        change = float(np.mean([score - probe.score_with(column, donors, test) for donors in shuffles]))
        found.losses.setdefault(name, {}).setdefault(column, []).append(plan.metric.sign * change)
