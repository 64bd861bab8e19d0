"""Tables whose layout is known because they are made with it."""

import numpy as np
import pandas as pd
import pytest

import tracked_harness as th
from tests.findings.test_leaks import found, is_left_alone, noise, plan_of, rng, run, serials, shared
from tests.support.tables import codes, saved


def farms(years=12, count=15):
    farm, year = np.divmod(rng().permutation(count * years), years)
    level = rng(1).normal(0, 3, count)[farm] + 0.4 * year + rng(2).normal(size=len(farm))
    return noise(len(farm), 2).assign(holding=farm + 1, year=1995 + year, y=level)


def walk(count, seed):
    return rng(seed).normal(size=count).cumsum()


def series(count=200):
    return pd.DataFrame({"rate": walk(count, 1), "gold": walk(count, 2), "y": walk(count, 3)})


def is_forward(plan, times):
    times = np.asarray(times)
    return all(times[train].max() < times[test].min() for train, test in plan.splits)


def is_apart(plan, units):
    return not any(shared(units, *split) for split in plan.splits)


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


@pytest.mark.parametrize("settings", [{}, {"time": "year"}, {"time": "year", "folds": 3}])
def test_a_panel_over_years_runs_forward_and_knows_each_rows_unit(settings):
    table = farms()
    plan = plan_of(table, **settings)
    assert is_forward(plan, table.year) and same_partition(plan.rows.unit, table.holding)
    assert "holding" in plan.info.data.feature_kinds and "1995" in plan.info.times.values()


def test_each_option_in_the_question_gives_the_splits_that_it_promises():
    table = farms()
    assert plan_of(table).info.scheme.question == (
        "Scores are for later periods of 'year'. "
        "For new rows, --strategy repeated-kfold; for new units, --group holding."
    )
    units, rows = plan_of(table, group="holding"), plan_of(table, strategy="repeated-kfold")
    assert is_apart(units, table.holding) and units.rows.time is None
    assert units.info.scheme.question.startswith("Scores are for new units of 'holding'.")
    assert "drift" not in found(units) and found(rows) == {"repeated-entity": False, "drift": False}
    assert rows.info.scheme.question.endswith(
        "new rows. For new units, --group holding; for later periods, --time year."
    )


@pytest.mark.parametrize("table", [farms(3, 40), farms(8, 30).eval("visit = year - 1995").drop(columns="year")])
def test_a_short_panel_or_one_over_visits_keeps_its_units_apart(table):

    plan = plan_of(table)
    assert is_apart(plan, table.holding) and found(plan) == {"repeated-entity": True}
    assert {"year", "visit"} & set(plan.info.data.feature_kinds) and "holding" not in plan.info.data.feature_kinds


def test_two_columns_can_make_the_unit():
    grid = pd.MultiIndex.from_product([list("ABC"), list("wxyz"), pd.date_range("2023", periods=30)])
    table = grid.to_frame(index=False, name=["outlet", "article", "day"]).assign(y=rng().normal(size=360))
    plan = plan_of(table)
    assert is_forward(plan, table.day) and same_partition(plan.rows.unit, table.outlet + table.article)


def test_subjects_who_meet_every_condition_are_kept_apart():
    subject, stool = np.divmod(np.arange(36), 4)
    table = pd.DataFrame({"Subject": subject + 1, "stool": np.array(list("abcd"))[stool], "y": rng().normal(size=36)})
    assert is_apart(plan_of(table), subject)


STEP = np.arange(200)


@pytest.mark.parametrize(
    "clock",
    [
        {"t": STEP},
        {"Year": 1800 + STEP},
        {"time": 1990 + STEP / 12},
        {"year": 2000 + STEP // 48, "month": STEP // 4 % 12 + 1, "day": STEP % 4 * 7 + 1},
        {"Quarter": [f"{1960 + step // 4} Q{step % 4 + 1}" for step in STEP]},
        {"n": STEP},
        {},
    ],
    ids=lambda clock: " ".join(clock) or "the file's order",
)
def test_a_series_runs_forward_however_its_time_is_written(clock):
    plan = plan_of(series().assign(**clock))
    assert is_forward(plan, STEP) and {"rate", "gold"} <= set(plan.info.data.feature_kinds)
    assert found(plan_of(series().assign(**clock), folds=3))["drift"] is False


def test_a_date_is_the_time_rather_than_the_counter_beside_it():
    plan = plan_of(series().assign(t=STEP, day=pd.date_range("2020", periods=200)))
    assert plan.info.data.columns_with("time") == ["day"] and "t" not in plan.info.data.feature_kinds


@pytest.mark.parametrize("seed", range(3))
def test_a_sorted_file_is_no_series(seed):
    size = rng(seed).normal(size=(300, 1))
    table = (noise(300, 4, seed + 5) / 8 + size).assign(kind=rng(seed).integers(3, size=300))
    table = table.assign(y=size[:, 0] + rng(9).normal(0, 0.2, 300))
    for order in ("y", "x0", ["kind", "x0"], ["kind", "y"]):
        assert is_left_alone(plan_of(table.sort_values(order)))


@pytest.mark.parametrize("name", ["vuosi", "rok", "年"])
def test_years_are_known_by_their_values_in_any_language(name):
    year = rng().integers(2012, 2024, 400)
    table = noise(400).assign(y=year / 2 + rng(1).normal(size=400))
    assert is_forward(plan_of(table.assign(**{name: year})), year)
    assert is_left_alone(plan_of(table.assign(**{name: year}), keep=name))
    assert is_left_alone(plan_of(table.assign(yearbuilt=year, price=year)))


def test_a_drift_over_too_few_years_to_split_is_said():
    year = rng().integers(2019, 2024, 400)
    table = noise(400).assign(year=year, y=year + rng(1).normal(size=400))
    (finding,) = plan_of(table).info.findings
    assert finding.code == "shuffled-dates" and "moves along 'year'" in finding.message
    assert not found(plan_of(table, keep="year")) and not found(plan_of(table.assign(y=rng(1).normal(size=400))))


def test_a_monthly_panel_goes_by_its_date_or_else_names_the_year_and_the_month():
    shop, step = np.divmod(rng().permutation(8 * 48), 48)
    table = noise(len(shop), 2).assign(
        shop=shop + 1, year=2020 + step // 12, month=step % 12 + 1, y=rng(3).normal(size=384)
    )
    dated = table.assign(date=pd.to_datetime(table[["year", "month"]].assign(day=1)))
    assert plan_of(table).info.scheme.reason.endswith("along 'year' and 'month'") and is_forward(plan_of(table), step)
    assert plan_of(dated).info.scheme.reason.endswith("along 'date'") and is_forward(plan_of(dated), step)


def test_a_year_that_describes_the_row_is_a_feature():
    year = rng().integers(1960, 2020, 400)
    table = noise(400).assign(y=year / 10 + rng(1).normal(size=400))
    assert is_left_alone(plan_of(table.assign(year_built=year)))
    assert "year" in plan_of(table.assign(year=year)).info.data.feature_kinds
    kept = plan_of(table.assign(year=year), keep="year", folds=3)
    assert is_left_alone(kept) and not found(kept)


@pytest.mark.parametrize("settings", [{}, {"folds": 3}])
@pytest.mark.parametrize(("start", "step"), [("2021-01-04", "D"), ("2021-01-04", "7D"), ("1988-01-04", "7D")])
@pytest.mark.parametrize("drifts", [True, False])
def test_serials_are_laid_out_like_the_dates_that_they_stand_for(start, step, drifts, settings):
    dates, table = pd.date_range(start, periods=200, freq=step), noise(200)
    table = table.assign(y=walk(200, 4) if drifts else rng(4).normal(size=200))
    written, serial = (plan_of(table.assign(posted=form), **settings) for form in (dates, serials(dates)))
    assert (serial.info.scheme, serial.info.findings) == (written.info.scheme, written.info.findings)
    assert list(serial.info.data.feature_kinds) == list(written.info.data.feature_kinds)


@pytest.mark.parametrize("settings", [{}, {"keep": "torque"}, {"folds": 4}])
def test_a_measurement_that_repeats_with_its_engine_is_no_unit(settings):
    engine = rng().integers(30, size=300)
    torque = rng(1).choice(np.arange(90, 500), 30, replace=False)[engine]
    table = noise(30, 4).iloc[engine].reset_index(drop=True) + 0.3 * noise(300, 4, 2)
    plan = plan_of(table.assign(torque=torque, y=torque + rng(3).normal(0, 25, 300)), **settings)
    assert is_left_alone(plan) and not found(plan)


def test_known_places_are_features():
    place = rng().integers(40, size=600)
    table = noise(40, 3).iloc[place].reset_index(drop=True) + 0.1 * noise(600, 3, 1)
    assert is_left_alone(plan_of(table.assign(postcode=place * 3, y=walk(40, 2)[place] + rng(3).normal(0, 2, 600))))


@pytest.mark.parametrize("seed", range(3))
def test_a_short_file_that_is_sorted_by_a_measurement_keeps_it(seed):
    herd = np.sort(rng(seed).lognormal(9, 1, 60).astype(int))
    assert is_left_alone(plan_of(noise(60).assign(cattle=herd, y=np.log(herd) + rng(7).normal(0, 0.4, 60))))


def test_only_the_user_can_tell_an_even_measurement_from_a_key():
    table = noise(80).assign(v7=rng().integers(1, 5_000, 80).cumsum(), y=np.arange(80) + rng(1).normal(0, 9, 80))
    with pytest.raises(th.InputError, match=r"'v7'.*--keep.*--drop"):
        plan_of(table)
    assert "v7" in plan_of(table, keep="v7").info.data.feature_kinds
    assert "v7" not in plan_of(table, drop="v7").info.data.feature_kinds


@pytest.mark.parametrize("times", [np.full(60, 25), rng().integers(15, 40, 60)])
def test_rows_that_were_copied_many_times_stay_on_one_side(times):
    source = np.repeat(np.arange(60), times)
    assert is_apart(plan_of(noise(60).assign(y=rng(1).random(60) < 0.5).iloc[source]), source)


LEFT = rng(5).random(500) < 0.35
SOME = LEFT & (rng(6).random(500) < 0.6)
DAYS = np.where(LEFT, rng().integers(700, size=500), rng().integers(650, 730, 500))


@pytest.mark.parametrize(
    "values",
    [
        pd.Series(rng().choice(["fees", "moved"], 500)).where(SOME),
        pd.Series(rng().normal(size=500)).mask(SOME),
        rng().uniform(5, 50, 500) * SOME,
        pd.Timestamp("2022") + pd.to_timedelta(DAYS, "D"),
    ],
    ids=["filled", "empty", "not zero", "date"],
)
def test_a_column_that_the_outcome_filled_in_is_named_unless_it_is_kept(values):
    table = noise(500).assign(extra=values, y=LEFT)
    study = run(table, "linear")
    assert study.verdict.inflated_by == ("after-outcome",) and "'extra'" in study.verdict.text.split(". ")[0]
    assert study.record.plan.rows.time is None and run(table, "linear", keep="extra").verdict.inflated_by == ()


def test_gaps_that_are_only_commoner_in_one_class_are_honest():
    gappy = pd.Series(rng().normal(size=500)).mask(rng(1).random(500) < np.where(LEFT, 0.7, 0.15))
    assert codes(run(noise(500).assign(income=gappy, y=LEFT), "linear")) == []


@pytest.mark.parametrize(("columns", "decimals"), [(2, 12), (5, 3), (20, 2)])
def test_rows_made_by_smote_are_found(columns, decimals):
    real = noise(330, columns).assign(y=np.arange(330) < 30)
    rare = real[:30].drop(columns="y").to_numpy()
    nearest = np.linalg.norm(rare[:, None] - rare, axis=2).argsort(axis=1)[:, 1:6]
    start = rng(1).integers(30, size=200)
    made = rare[start] + rng(2).random((200, 1)) * (rare[nearest[start, rng(3).integers(5, size=200)]] - rare[start])
    table = pd.concat([real, pd.DataFrame(made).add_prefix("x").assign(y=True)]).round(decimals)
    assert found(plan_of(table)) == {"synthetic-rows": False} and not found(plan_of(real.round(decimals)))


@pytest.mark.parametrize("seed", range(8))
def test_a_total_that_is_a_count_times_a_price_is_no_smote(seed):
    months, price = rng(seed).integers(1, 60, 400), rng(seed + 9).uniform(20, 110, 400).round(2)
    assert not found(plan_of(pd.DataFrame({"price": price, "total": months * price, "y": LEFT[:400]})))


def test_a_perfect_score_that_many_columns_share_is_an_easy_problem():
    kind = rng().random(1_200) < 0.5
    table = noise(1_200, 12).add(3 * kind, axis=0).assign(y=kind)
    study = run(table, "linear")
    assert study.leaderboard["mean"].max() > 0.999 and study.verdict.inflated_by == ()


def test_an_honest_lag_is_not_inflated_and_a_copy_of_today_is():
    level = walk(3_001, 1) + np.arange(3_001) / 5
    table = noise(3_000, 1).assign(day=pd.date_range("2010", periods=3_000), before=level[:-1], y=level[1:])
    assert run(table, "linear").verdict.inflated_by == ()
    leaky = run(table.assign(quote=table.y + rng(2).normal(0, 0.1, 3_000)), "linear")
    assert leaky.verdict.inflated_by == ("near-perfect",) and leaky.findings[0].columns == ("quote",)


@pytest.mark.slow
@pytest.mark.parametrize("table", [farms(), series()], ids=["panel", "the file's order"])
def test_the_layout_is_followed_from_the_record(client, table):
    table = table.assign(signal=table.y + rng(8).normal(0, 1, len(table)))
    study = th.compare(["linear"], saved(table), target="y", final_test=0.2, n_jobs=1)
    extension = th.compare(["tree"], extend=study.run_id, n_jobs=1)
    assert extension.to_dict()["question"] == study.to_dict()["question"] and "later periods" in str(study)
    assert extension.verdict.inflated_by == ()
    assert np.array_equal(th.load(study.run_id).record.plan.rows.unit, study.record.plan.rows.unit)
    assert th.verify(study.run_id, "table.csv").problems == () and th.replay(study.run_id, n_jobs=1).ok
    th.decide(study.run_id, "linear", "to try it")
    assert th.refit(study.run_id).algorithm == "linear"
