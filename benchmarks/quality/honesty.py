"""How often the ensemble's interval holds its true score, and how often it is shown to beat what it does not."""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd

import tracked_harness as th

DEFAULTS = ["linear", "splines", "kernel", "boosting"]
TWINS = {f"ridge {alpha}": {"use": "linear", "params": {"alpha": alpha}} for alpha in (0.5, 1, 2)}
FRESH_ROWS, TRUTHS = 3_000, 60


@dataclass(frozen=True)
class Case:
    label: str
    rows: int
    members: object
    line: float = 0  # the slope of a straight effect
    bend: float = 0  # that of a curve and an interaction
    is_binary: bool = False
    group_size: int = 1
    repeats: int = 1

    def draw(self, random, count, group_size=1):
        shared = np.repeat(random.normal(size=(count // group_size, 6)), group_size, axis=0)
        *x, noise = (0.5**0.5 * (shared + random.normal(size=(count, 6)))).T
        y = self.line * (x[0] + x[1]) + self.bend * (np.abs(x[2]) + x[0] * x[3]) + noise
        table = pd.DataFrame(np.column_stack(x), columns=list("abcde"))
        return table.assign(y=np.where(y > self.bend, "yes", "no") if self.is_binary else y)

    def study(self, table, **settings):
        members = self.members if isinstance(self.members, dict) else dict(zip(self.members, self.members, strict=True))
        settings |= {"target": "y", "scoring": "brier" if self.is_binary else "mse", "n_jobs": 1, "track": False}
        return th.compare(members | {"ensemble": "ensemble"}, table, **settings)

    def true_scores(self, random):
        """The mean over training sets of a split's size, on fresh rows."""
        size = self.rows * 4 // 5
        parts = [self.draw(random, size, self.group_size) for _ in range(TRUTHS)]
        parts += [self.draw(random, FRESH_ROWS) for _ in range(TRUTHS // 10)]
        fresh = TRUTHS * size + np.arange(FRESH_ROWS)
        splits = [(at * size + np.arange(size), fresh + at // 10 * FRESH_ROWS) for at in range(TRUTHS)]
        table = pd.concat(parts, ignore_index=True)
        study = self.study(table, cv=splits, groups=self.groups(len(table)))
        return study.leaderboard.set_index("algorithm")["mean"]

    def groups(self, count):
        return np.arange(count) // self.group_size if self.group_size > 1 else None


CASES = [
    Case("noise, 60 rows", 60, DEFAULTS),
    Case("noise, two classes, 300 rows", 300, DEFAULTS, is_binary=True),
    Case("equal members, 100 rows, three repeats", 100, TWINS, line=0.5, repeats=3),
    Case("a straight line, 100 rows, three repeats", 100, DEFAULTS, line=0.5, repeats=3),
    Case("curves, 40 groups of 5", 200, DEFAULTS, line=0.5, bend=0.7, group_size=5),
]


def judge(case, data_sets):
    random = np.random.default_rng(0)
    truth, covered, false_wins, means = case.true_scores(random), [], [], []
    unbeaten = truth.index[truth <= truth["ensemble"] * 1.001]
    for seed in range(data_sets):
        table, cv = case.draw(random, case.rows, case.group_size), th.KFold(5, case.repeats)
        study = case.study(table, cv=cv, groups=case.groups(case.rows), random_state=seed)
        score, gaps = study.leaderboard.set_index("algorithm").loc["ensemble"], study.gaps
        covered.append(score.ci_low <= truth["ensemble"] <= score.ci_high)
        false_wins.append(
            ((gaps["first"] == "ensemble") & gaps.second.isin(unbeaten) & (gaps.relation == "better")).any()
        )
        # Beside its members, since stratified folds and the luck of the draw move all scores alike.
        errors = study.leaderboard.set_index("algorithm")["mean"] / truth - 1
        means.append(errors["ensemble"] - errors.drop(["ensemble", "baseline"]).mean())
    bias = f"{np.mean(means):+.1%} ± {np.std(means) / data_sets**0.5:.1%}"
    return f"| {case.label} | {np.mean(covered):.1%} | {np.mean(false_wins):.1%} | {bias} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=100)
    parser.add_argument("--only", default="", help="Cases whose label holds this text.")
    options = parser.parse_args()
    print("| Case | Covered | False wins | Bias, less its members' |\n|---|---|---|---|")
    for case in (case for case in CASES if options.only in case.label):
        print(judge(case, options.data_sets), flush=True)
