"""Prints the calibration tables of docs/benchmarks.md."""

import argparse
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np

from benchmarks.calibration.cases import JUDGING, TUNING
from benchmarks.calibration.judging import judge, judge_rules
from benchmarks.calibration.trials import template_plan, trials

MOST_FALSE_WINS, LEAST_FOUND, LEAST_BEST_KEPT = 6, 70, 95
HALVES = {"tuning": TUNING, "judging": JUDGING}


def misses(case, figures):
    held = {
        "scores": figures.scores_covered[0] >= case.coverage_target,
        "gaps": figures.gaps_covered[0] >= case.coverage_target,
        "false wins": figures.false_wins[0] <= MOST_FALSE_WINS,
        "best kept": min(figures.best_kept, figures.cost_bounded) >= LEAST_BEST_KEPT,
    }
    return [target for target, is_met in held.items() if not is_met]


def beside(figures, digits=1):
    ours, *others = figures
    if np.isnan(ours):
        return "–"
    return f"{ours:.{digits}f}" + ("" if np.isnan(others).all() else f" ({others[0]:.0f}, {others[1]:.0f})")


def line(*cells):
    return f"| {' | '.join(cells)} |"


def run_case(case, cache):
    template = template_plan(case)
    made = trials(case, template, cache)
    figures, rules = judge(case, template, made), judge_rules(case, template, made)
    cells = [*map(beside, (figures.scores_covered, figures.gaps_covered, figures.false_wins)), beside(figures.found, 0)]
    kept = f"{min(figures.best_kept, figures.cost_bounded):.1f}"
    of_rules = rules and line(
        f"{case.label}, {case.rows} rows", f"{rules[0]:.2f}", f"{rules[1]:.2f}", f"{rules[2]:.0f}"
    )
    return line(case.label, *cells, kept, ", ".join(f"**{miss}**" for miss in misses(case, figures))), of_rules, figures


def print_header(*cells):
    print(f"\n{line(*cells)}\n{'|---' * len(cells)}|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", nargs="*", choices=HALVES, default=list(HALVES))
    parser.add_argument("--only", default="", help="Cases whose label holds this text.")
    parser.add_argument("--data-sets", type=int, help="For every case, in place of its own number.")
    parser.add_argument("--cache", type=Path, help="A folder that keeps the fits, to try changes to the statistics.")
    parser.add_argument("--jobs", type=int, default=-1)
    options, rules = parser.parse_args(), []
    for half in options.half:
        cases = [case for case in HALVES[half] if options.only in case.label]
        cases = [replace(case, data_sets=options.data_sets or case.data_sets) for case in cases]
        print_header(
            f"{half.title()} case", "Scores covered", "Gaps covered", "False wins", "Found", "Best kept", "Missed"
        )
        work = (joblib.delayed(run_case)(case, options.cache) for case in cases)
        found = {"kfold": [], "repeated-kfold": []}
        outcomes = joblib.Parallel(options.jobs, return_as="generator")(work)
        for case, (row, of_rules, figures) in zip(cases, outcomes, strict=True):
            print(row, flush=True)
            found.get(case.strategy, []).append(figures.shares_found)
            rules += [of_rules] if of_rules else []
        for strategy, shares in found.items():
            if shares:
                *ours_and_others, exact = np.sum(shares, axis=0)
                ratios = 100 * np.array(ours_and_others) / exact
                print(
                    f"\nFound under {strategy}: {beside(ratios, 0)}{'' if ratios[0] >= LEAST_FOUND else ' **missed**'}"
                )
    print_header("Real table", "Given away by `one-se`", "By `best`", "Simpler twin chosen")
    print(*rules, sep="\n")


if __name__ == "__main__":
    main()
