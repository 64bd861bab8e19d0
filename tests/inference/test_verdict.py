"""What the verdict chooses, whom it keeps in the running, and what it advises."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tracked_harness as th


def run(algorithms, table, **settings):
    return th.compare(algorithms, table, target="y", n_jobs=1, track=False, **({"cv": 5} | settings))


def line(count=200):
    x = np.random.default_rng(1).normal(size=(count, 2))
    return pd.DataFrame({"x": x[:, 0], "y": 2 * x[:, 0] + x[:, 1]})


def slopes(**named):
    return {name: th.function(lambda train, test, by: [by * row[0] for row in test], by) for name, by in named.items()}


def test_the_baseline_is_a_family_of_its_own():
    gaps = run(slopes(a=2, b=1.8, c=1.5, d=1, e=0.5), line()).gaps
    to_baseline = (gaps[["first", "second"]] == "baseline").any(axis=1)
    for family, size in ((gaps[to_baseline], 5), (gaps[~to_baseline], 10)):
        assert family.p_adjusted.min() / family.p.min() == pytest.approx(size)


def test_the_worst_case_is_hsus_bound_on_those_that_could_be_best():
    study = run(slopes(a=1.9, b=2.05, poor=1), line(), rule="best")
    verdict, gap = study.verdict, study.gaps.iloc[0]
    assert sorted(verdict.could_be_best) == ["a", "b"]
    assert verdict.may_cost == pytest.approx(gap.gap + stats.t.isf(0.05 / 3, gap.degrees) * gap.se)
    assert "could be the best" in verdict.text and "rmse is at most" in verdict.text


def test_a_clear_winner_stands_alone_and_needs_no_next_step():
    verdict = run(slopes(good=2, poor=1), line()).verdict
    assert (verdict.could_be_best, verdict.may_cost, verdict.next_step, verdict.heavy_rows) == (
        ("good",),
        0,
        None,
        None,
    )


def test_equal_scores_share_a_rank_and_the_simpler_is_chosen():
    study = run(slopes(a=2, b=2, c=1), line(), simplicity=["b"])
    assert study.leaderboard["rank"].tolist() == [1, 1, 3, 4] and study.verdict.recommended == "b"


def test_one_mistyped_cell_does_not_get_an_erratic_model_chosen_and_is_named():
    table = line(400)
    table.loc[17, "x"] = 15
    capped = {"capped": lambda train, test: [2 * min(row[0], 3) for row in test]}
    verdict = run(slopes(plain=2) | capped, table, simplicity=["plain"]).verdict
    assert verdict.recommended == "capped" and verdict.may_cost < 1.3  # its whole RMSE is about 1
    assert (verdict.heavy_rows.algorithm, verdict.heavy_rows.rows) == ("plain", (17,))
    assert "position 17" in verdict.text and "--metric mae" in verdict.text


def test_the_interval_of_a_skewed_loss_reaches_further_up_than_down():
    score = run(slopes(a=1), line().assign(y=lambda table: np.exp(table.y / 2)), scoring="mse").leaderboard.iloc[0]
    assert score.ci_high - score["mean"] > 1.5 * (score["mean"] - score.ci_low) and score.ci_low > 0


def test_errors_that_hide_a_long_tail_do_not_shorten_the_bad_side():
    table = line().assign(y=lambda table: np.exp(table.y / 2))
    evenly_off = {"off": lambda train, test: [row[1] + 1 + row[0] / 100 for row in test]}
    score = run(evenly_off, table.assign(known=table.y), scoring="mse", keep=["known"]).leaderboard.iloc[0]
    squares = (table.y - table.y.mean()) ** 2
    assert score["std"] < 0.01 and score.ci_high > score["mean"] * (1 + 2 * squares.sem() / squares.mean())


def test_the_rows_that_it_asks_for_settle_the_gap():
    algorithms, settings = slopes(a=2, b=1.7), {"cv": "repeated-kfold", "rule": "best"}
    step = run(algorithms, line(300), **settings).verdict.next_step
    assert step.remedy == "rows" and step.count > 300
    copies = pd.concat([line(300)] * -(-step.count // 300))  # more rows with the very same gap and spread
    assert run(algorithms, copies, **settings).verdict.could_be_best == (step.first,)


def test_a_model_that_only_ranks_well_is_pointed_to_auc():
    random = np.random.default_rng(0)
    x = random.normal(size=1_000)
    study = run(
        ["linear"], pd.DataFrame({"x": x, "y": random.random(1_000) < 0.05 + 0.15 * (x > 0)}), scoring="accuracy"
    )
    assert study.verdict.recommended is None and "baseline" in study.verdict.could_be_best
    assert study.verdict.better_ranking.first == "linear" and "--metric roc_auc" in study.verdict.text


def with_a_giant():
    """`steady` always makes up a third of the way. `close` is far better, mostly by getting one huge row right."""
    x = np.r_[np.random.default_rng(2).lognormal(0, 0.5, 199), 60]
    algorithms = {
        "close": lambda train, test: [row[0] for row in test],
        "steady": lambda train, test: [1 + (min(row[0], 3) - 1) / 3 for row in test],
        "old": lambda train, test: [1 + (min(row[0], 3) - 1) / 6 for row in test],
    }
    return algorithms, pd.DataFrame({"x": x, "y": x + np.random.default_rng(3).normal(0, 0.15, 200)})


@pytest.mark.parametrize("rule", ["one-se", "best", "simplest"])
def test_the_leader_is_named_with_its_doubt_where_only_a_far_weaker_one_is_shown_to_win(rule):
    study = run(*with_a_giant(), rule=rule, scoring="mae", keep=["x"], simplicity=["steady"])
    verdict, entry = study.verdict, study.record.result.entry
    assert [entry(name).vs_baseline.relation for name in ("close", "steady")] == ["not shown to differ", "better"]
    assert (verdict.recommended, verdict.beats_baseline, verdict.reason) == ("close", False, "leader-in-doubt")
    assert "close, scores far better than steady" in verdict.text and "That beats" not in verdict.text
    assert "The best bet is close." in verdict.text and "Choose" not in verdict.text and not study.outcome.passed


def test_a_challenger_far_behind_the_leader_does_not_replace_the_champion():
    study = run(*with_a_giant(), scoring="mae", keep=["x"], champion="old")
    verdict = study.verdict
    assert study.record.result.entry("steady").vs_champion.relation == "better"
    assert (verdict.beats_champion, verdict.challenger, verdict.recommended) == (False, "close", "old")
    assert "close, scores far better than steady" in verdict.text and "no challenger is shown" not in verdict.text


@pytest.mark.parametrize("mistakes", [0, 0.02])
def test_a_model_that_is_nearly_always_right_mostly_beats_a_baseline_that_fails_in_spells(mistakes):
    rule, shown = {"rule": lambda train, test: [row[0] >= 1 for row in test]}, []
    for random in map(np.random.default_rng, range(8)):
        y = random.random(900) < np.where(np.arange(900) // 70 % 3 == 1, 0.5, 0.04)
        table = pd.DataFrame({"x": (y ^ (random.random(900) < mistakes)) + random.random(900) / 2, "y": y})
        study = run(rule, table, cv="forward", time=np.arange(900), scoring="accuracy", keep=["x"])
        gap, baseline = study.record.result.entry("rule").vs_baseline, study.leaderboard.scores[1]
        assert gap.ci_low < gap.gap - 2 * stats.sem(baseline) and (gap.ci_low > 0) == study.verdict.beats_baseline
        shown.append(study.verdict.beats_baseline)
    assert sum(shown) >= 6


def test_the_corrected_score_lies_between_the_algorithms():
    for seed in range(6):
        level, one, other = np.random.default_rng(seed).normal(size=(3, 200)).cumsum(axis=1)
        table = pd.DataFrame({"a": 9 * level + one, "b": 9 * level + other, "y": 9 * level})
        columns = {
            name: th.function(lambda train, test, at: [row[at] for row in test], at) for at, name in enumerate("ab")
        }
        study = run(columns, table, cv="forward", time=np.arange(200), keep=["a", "b"])
        means = study.leaderboard.set_index("algorithm")["mean"]
        assert means.min() <= study.verdict.leader_corrected <= means[["a", "b"]].max()


@pytest.mark.parametrize(
    ("algorithms", "settings", "metric"),
    [
        (["linear", "svm", "random"], {}, "roc_auc"),
        (["linear"], {"threshold": 0.2}, "balanced_accuracy"),
        (["linear"], {"costs": {"fn": 9, "fp": 1}}, "cost"),
        ({"linear": "linear", "rule": lambda train, test: [row[0] > 1 for row in test]}, {}, "balanced_accuracy"),
        (["linear"], {"champion": np.arange(200) % 9 == 0}, "balanced_accuracy"),
    ],
)
def test_a_rare_class_is_decided_on_the_ranking_where_every_algorithm_gives_one(algorithms, settings, metric):
    assert run(algorithms, line().assign(y=lambda table: table.y > 2.8), **settings).to_dict()["metric"] == metric


@pytest.mark.parametrize(("windows", "remedy"), [({}, "history"), ({"folds": 12, "horizon": 20}, "more-windows")])
def test_more_history_is_not_advised_where_the_windows_are_fixed(windows, remedy):
    table = line(400).assign(day=np.arange(400))
    verdict = run(slopes(a=2, b=1.7), table, time="day", cv=None, rule="best", **windows).verdict
    assert verdict.next_step.remedy == remedy and ("--folds" in verdict.text) == bool(windows)
