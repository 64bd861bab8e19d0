"""One data set through the product's splitters and scoring, without the cost of a whole study."""

import pickle
import zlib
from dataclasses import dataclass, replace

import numpy as np
import sklearn
from sklearn.dummy import DummyClassifier, DummyRegressor

import tracked_harness as th
from benchmarks.calibration import learners
from benchmarks.calibration.truth import OWN, true_score
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.record.plan import APPARENT
from tracked_harness.resampling.build import build_splits
from tracked_harness.resampling.choose import choose_strategy

FRESH_ROWS = 1_000


@dataclass(frozen=True)
class Trial:
    rows: object
    scheme: object
    splits: tuple
    fits: dict
    truths: dict  # by algorithm and metric

    def plan(self, template):
        return replace(template, rows=self.rows, splits=self.splits, info=replace(template.info, scheme=self.scheme))


def template_plan(case):
    """The plan of one real study with the case's settings. Each trial puts its own rows and splits in it."""
    blocks, y = case.problem.draw(np.random.default_rng(0), case.rows)
    settings = {"task": "classification" if case.problem.n_classes else "regression", **case.settings}
    if case.problem.group_size > 1:
        settings["groups"] = np.arange(case.rows) // case.problem.group_size
    if case.strategy == "forward":
        settings["time"] = np.arange(case.rows)
    scoring = [OWN.get(name, name) for name in case.metrics]
    dummy = {"dummy": DummyClassifier() if case.problem.n_classes else DummyRegressor()}
    study = th.compare(dummy, blocks[0], y, cv=case.strategy, scoring=scoring, n_jobs=1, track=False, **settings)
    plan = study.record.plan
    infos = [
        replace(plan.algorithms["dummy"], name=name, simplicity=learner.simplicity)
        for name, learner in case.learners.items()
    ]
    rows = replace(plan.rows, group=settings.get("groups"))  # copies of a row are independent draws here
    return replace(plan, rows=rows, info=replace(plan.info, algorithms=(*infos, plan.algorithms["baseline"])))


def one_trial(case, template, seed):
    random, n_classes = np.random.default_rng([seed, zlib.crc32(case.label.encode())]), case.problem.n_classes
    blocks, y = case.problem.draw(random, case.rows)
    fresh_blocks, fresh_y = case.problem.draw(random, FRESH_ROWS, fresh=True)
    rows = replace(template.rows, actual=y)
    scheme, splits = build_splits(*choose_strategy(case.strategy, template.info.spec, rows), rows, None, seed)
    trial = Trial(rows, scheme, splits, {}, {})
    plan, sides = trial.plan(template), [tuple(split) for split in splits]
    for name, learner in (case.learners | {"baseline": learners.BASELINE}).items():
        X, fresh = learner.features(blocks), learner.features(fresh_blocks)
        for index, (train, test) in enumerate(sides):
            made = learner.predict(X[train], y[train], X[test], n_classes)
            trial.fits[name, index] = plan.scored(Fit(name, index, seed, prediction=made))
        trial.fits[name, APPARENT] = Fit(name, APPARENT, seed)  # no figure here needs the .632 estimates
        train = sides[seed % len(sides)][0]  # forward windows differ in their training rows, so each gets its turn
        made = learner.predict(X[train], y[train], fresh, n_classes)
        trial.truths.update({(name, metric): true_score(metric, fresh_y, made) for metric in case.metrics})
    return trial


def trials(case, template, cache=None):
    """With a `cache` folder, the fits are made once, and trying a change to the statistics costs only those."""
    path = cache and cache / f"{case.label}, {case.data_sets}.pickle"
    if path and path.exists():
        return pickle.loads(path.read_bytes())
    with sklearn.config_context(skip_parameter_validation=True):
        made = [one_trial(case, template, seed) for seed in range(case.data_sets)]
    if path:
        path.write_bytes(pickle.dumps(made))
    return made
