"""Weights, costs, segments, the gate and races: `python -m benchmarks.calibration.terms`.

No constant was chosen on these cases. As in the others, the truth is measured on fresh rows.
"""

import argparse
from dataclasses import dataclass, field, replace

import joblib
import numpy as np
import sklearn

from benchmarks.calibration.__main__ import line, print_header
from benchmarks.calibration.cases import EVEN, Case
from benchmarks.calibration.learners import BASELINE, TWENTY_EQUALS, Learner, linear, tree
from benchmarks.calibration.problems import Simulated
from benchmarks.calibration.trials import template_plan
from tracked_harness.algorithms.candidate import with_champion
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.data.rows import Segment
from tracked_harness.inference.comparing.race import after_look
from tracked_harness.inference.verdict.infer import infer
from tracked_harness.outcome import judging
from tracked_harness.record.record import Record
from tracked_harness.resampling.build import build_splits
from tracked_harness.resampling.choose import choose_strategy
from tracked_harness.scoring.prediction import Prediction
from tracked_harness.scoring.thresholds import best_threshold, cut_at
from tracked_harness.study.planning.splits.race import planned_race

FRESH_ROWS, SHARES = 2_000, np.array([0.5, 0.25, 0.15, 0.1])
COSTS = np.array([[0, 1], [5, 0]])


@dataclass(frozen=True)
class Terms:
    case: Case
    weighted: bool = False
    segmented: bool = False
    learners: dict = field(default_factory=dict)  # the first is the champion, and the others are its equals


def twins(function, count=2):
    return {f"twin {block}": Learner(function, (block,)) for block in range(count)}


def plain(name, strategy, shares, metric, blocks=2, **settings):
    return Case(name, strategy, Simulated(shares, blocks=blocks), (metric,), 400, settings=settings)


PRICED = {"costs": COSTS.tolist()}
TERMS = (
    Terms(plain("regression", "repeated-kfold", (), "mse"), learners=twins(linear)),
    Terms(plain("five equal challengers", "kfold", (), "mse", blocks=6), learners=twins(linear, 6)),
    Terms(plain("weights, regression", "repeated-kfold", (), "mse"), weighted=True, learners=twins(linear)),
    Terms(plain("weights, trees", "kfold", EVEN, "accuracy"), weighted=True, learners=twins(tree)),
    Terms(plain("costs, tuned thresholds", "kfold", (0.8, 0.2), "cost", **PRICED), learners=twins(linear)),
    Terms(plain("segments, regression", "kfold", (), "mse"), segmented=True, learners=twins(linear)),
    Terms(plain("segments, trees", "repeated-kfold", EVEN, "accuracy"), segmented=True, learners=twins(tree)),
)
GRADED = {f"linear {size}": Learner(linear, tuple(range(size))) for size in range(12, 0, -1)}  # the best comes first
RACES = (
    Case("20 equals", "repeated-kfold", Simulated(blocks=20), ("mse",), 300, TWENTY_EQUALS),
    Case("20 equals", "kfold", Simulated(EVEN, blocks=20), ("accuracy",), 300, TWENTY_EQUALS),
    Case("a narrow best of 12", "repeated-kfold", Simulated(slope=0.1, blocks=12), ("mse",), 1_000, GRADED),
    Case("a narrow best of 12", "kfold", Simulated(EVEN, slope=0.15, blocks=12), ("roc_auc",), 1_000, GRADED),
)


def labelled(learner, plan, X, y, train, new, random):
    """With costs, the threshold is tuned as in a study: on three folds of the training rows."""
    n_classes = len(plan.rows.classes)
    made = learner.predict(X[train], y[train], new, n_classes)
    if not plan.metric.costs:
        return made
    folds = np.array_split(random.permutation(train), 3)
    rest = [np.setdiff1d(train, fold) for fold in folds]
    inner = [learner.predict(X[one], y[one], X[fold], n_classes) for one, fold in zip(rest, folds, strict=True)]
    inner = Prediction.join(inner) if learner is not BASELINE else made.take(np.zeros(len(train), int))
    return cut_at(made, best_threshold(plan.metric, plan.rows.answers(np.concatenate(folds)), inner), 1)


def with_rows(case, template, rows, seed):
    scheme, splits = build_splits(*choose_strategy(case.strategy, template.info.spec, rows), rows, None, seed)
    return replace(template, rows=rows, splits=splits, info=replace(template.info, scheme=scheme))


def fitted(plan, name, learner, blocks, steps, random):
    X, y = learner.features(blocks), plan.rows.actual
    for split in (plan.splits[step] for step in steps):
        made = labelled(learner, plan, X, y, split.train, X[split.test], random)
        yield (name, split.index), plan.scored(Fit(name, split.index, 0, prediction=made))


def row_scores(case, y, made):
    by_metric = {"mse": lambda: (y - made) ** 2, "accuracy": lambda: y == made, "cost": lambda: COSTS[y, made]}
    return by_metric[case.metrics[0]]()


def one_study(terms, template, seed):
    """The result, whether the gate passes, and the true score. Weights and segments are unrelated to the rest."""
    case, random = terms.case, np.random.default_rng(seed)
    blocks, y = case.problem.draw(random, case.rows)
    segment = Segment("s", tuple("abcd"), random.choice(len(SHARES), case.rows, p=SHARES))
    weight = random.lognormal(0, 1, case.rows) if terms.weighted else None
    rows = replace(template.rows, actual=y, weight=weight, segments=(segment,) if terms.segmented else ())
    plan, fits = with_rows(case, template, rows, seed), {}
    for name, learner in (terms.learners | {"baseline": BASELINE}).items():
        fits.update(fitted(plan, name, learner, blocks, plan.steps, random))
    fresh_blocks, fresh_y = case.problem.draw(random, FRESH_ROWS)
    learner = terms.learners["twin 1"]
    made = labelled(
        learner, plan, learner.features(blocks), y, plan.splits[0].train, learner.features(fresh_blocks), random
    )
    result = infer(plan, fits)
    return result, judging.judge(Record(plan, fits, result)).passed, row_scores(case, fresh_y, made.values).mean()


def percent(flags):
    return f"{100 * np.mean(flags):.1f}"


def judge_terms(terms, count):
    template = template_plan(replace(terms.case, learners=terms.learners))
    template = replace(
        template, info=replace(template.info, algorithms=with_champion(template.info.algorithms, "twin 0"))
    )
    with sklearn.config_context(skip_parameter_validation=True):
        results, passed, truths = zip(*(one_study(terms, template, seed) for seed in range(count)), strict=True)
    truth, entries = np.mean(truths), [result.entry("twin 1") for result in results]
    scores = [[entry.estimates[template.metric.name] for entry in entries]]
    gaps = [[entry.vs_champion for entry in entries]]
    for level in "abcd" if terms.segmented else ():
        own = [one for result in results for one in result.segments if (one.algorithm, one.level) == ("twin 1", level)]
        scores, gaps = [*scores, own], [*gaps, [one.gap for one in own]]
    covered = min(np.mean([one.ci_low <= truth <= one.ci_high for one in own]) for own in scores)
    gaps_covered = min(np.mean([one.ci_low <= 0 <= one.ci_high for one in own]) for own in gaps)
    named = percent([bool(result.verdict.worse_in) for result in results]) if terms.segmented else "–"
    return line(terms.case.label, percent(covered), percent(gaps_covered), percent(passed), named)


def one_race(case, template, seed):
    random = np.random.default_rng(seed)
    blocks, y = case.problem.draw(random, case.rows)
    plan = with_rows(case, template, replace(template.rows, actual=y), seed)
    plan = replace(plan, info=replace(plan.info, race=planned_race(plan.info.scheme, plan.splits)))
    learners, fits, start = case.learners | {"baseline": BASELINE}, {}, 0
    for end in (*plan.info.race.looks, len(plan.splits)):
        for name in plan.algorithms_on(start):
            fits.update(fitted(plan, name, learners[name], blocks, range(start, end), random))
        plan, start = after_look(plan, fits, end) if end < len(plan.splits) else plan, end
    result, best = infer(plan, fits), next(iter(case.learners))
    called_apart = bool(plan.dropped) or any(
        gap.relation == "better" for gap in result.gaps if "baseline" not in (gap.first, gap.second)
    )
    share = sum(name != "baseline" for name, _ in fits) / (len(case.learners) * len(plan.splits))
    return best in plan.dropped, best in result.verdict.could_be_best, called_apart, share


def judge_race(case, count):
    template = template_plan(case)
    lost, kept, apart, share = zip(*(one_race(case, template, seed) for seed in range(count)), strict=True)
    are_equal = case.learners is TWENTY_EQUALS
    return line(case.label, percent(lost), percent(kept), percent(apart) if are_equal else "–", percent(share))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=300)
    parser.add_argument("--part", nargs="*", choices=["terms", "races"], default=["terms", "races"])
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    parts = {
        "terms": (judge_terms, TERMS, ("Scores covered", "Gaps covered", "Equal passes the gate", "Segment named")),
        "races": (judge_race, RACES, ("Best dropped", "Best kept", "False wins", "Fits made")),
    }
    for judge, cases, header in map(parts.get, options.part):
        print_header("Case", *header)
        work = (joblib.delayed(judge)(case, options.data_sets) for case in cases)
        for figures in joblib.Parallel(options.jobs, return_as="generator")(work):
            print(figures, flush=True)


if __name__ == "__main__":
    main()
