"""Each leaky table here is noise, so the right verdict is that nothing wins."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import tracked_harness as th
from tests.support.tables import PENGUINS, artifacts, codes, customers, houses, saved
from tracked_harness.algorithms.nested.inner_splits import TrainingRows
from tracked_harness.data.layout import TableLayout
from tracked_harness.spec import parse_spec
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.planning.plan import plan_studies

NEAREST = {"use": "knn", "params": {"n_neighbors": 1}}
WHO = np.repeat(np.arange(50), 5)


def rng(seed=0):
    return np.random.default_rng(seed)


def noise(count, columns=3, seed=0):
    return pd.DataFrame(rng(seed).normal(size=(count, columns))).add_prefix("x")


def answers(count, questions=7, seed=0):
    return pd.DataFrame(rng(seed).choice(list("pqr"), (count, questions))).add_prefix("q")


def oversampled(features):
    table = features.assign(y=rng(1).random(len(features)) < 0.15)
    return pd.concat([table, *[table[table.y]] * 4])


def pasted(features):
    table = features.assign(y=rng(1).normal(size=len(features)))
    return pd.concat([table, table])


def texts():
    sentences = [" ".join(f"w{word}" for word in words) for words in rng().integers(500, size=(60, 6))]
    table = pd.DataFrame({"note": sentences, "y": rng(1).choice(["keep", "bin"], 60)})
    return table.sample(200, replace=True, random_state=0)


def herd(names=None, blur=0.3, seed=0):
    """Five weighings for each of 50 cows."""
    table = noise(50, 4, seed).iloc[WHO].reset_index(drop=True) + blur * noise(250, 4, seed + 1)
    sick = (rng(seed + 2).random(50) < 0.5)[WHO] ^ (rng(seed + 3).random(250) < 0.1)
    return table.assign(cow=rng(4).permutation(50)[WHO] if names is None else names, y=sick)


def wandering(form=lambda dates: dates, name="posted"):
    days = rng().integers(900, size=300)
    level = rng(1).normal(size=900).cumsum()[days]
    dates = pd.Timestamp("2021-03-01") + pd.to_timedelta(days, "D")
    return noise(300, 1).assign(**{name: form(dates)}, y=level + rng(2).normal(0, 2, 300))


def serials(dates):
    return (dates - pd.Timestamp("1899-12-30")).days


def plans(table, cv=None, final=None, **settings):
    spec = parse_spec({"target": "y", "algorithms": ["tree"], **settings})
    return [design.plan for design in plan_studies(spec, Inputs(table, cv=cv, final=final))]


def plan_of(table, **settings):
    return plans(table, **settings)[0]


def found(plan):
    return {finding.code: finding.guarded for finding in plan.info.findings}


def run(table, algorithm=NEAREST, **settings):
    return th.compare([algorithm], table, **{"target": "y", "track": False, "n_jobs": 1, **settings})


def shared(values, train, test):
    return set(np.asarray(values)[train]) & set(np.asarray(values)[test])


def is_left_alone(plan):
    return plan.rows.group is None and plan.rows.time is None and not plan.info.data.columns_with("identifier")


COPIED = {
    "a class oversampled": oversampled(noise(200)),
    "a class of few possible rows oversampled": oversampled(answers(600)),
    "pasted twice": pasted(noise(100)),
    "few possible rows pasted twice": pasted(answers(200, 5)),
    "a tenth pasted again": pasted(noise(200)).head(220),
    "with gaps": pasted(noise(100).mask(noise(100, seed=5) > 1)).head(150),
    "texts": texts(),
}


@pytest.mark.parametrize("name", COPIED)
def test_copies_stay_on_one_side_of_the_splits_and_the_final_test(name):
    table = COPIED[name]
    plan, rows = plan_of(table, final_test=0.2), [str(row) for row in table.to_numpy().tolist()]
    assert found(plan) == {"duplicate-rows": True} and "copied rows" in plan.info.scheme.reason
    assert not any(shared(rows, *pair) for pair in (*plan.splits, (plan.rows.order, plan.rows.final_test)))


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_repeat_by_nature_are_left_alone(seed):
    random, few = rng(seed), answers(600, 4, seed)
    mood = random.random((600, 1)) < 0.5
    related = pd.DataFrame(mood ^ (random.random((600, 9)) < 0.15)).add_prefix("q")
    for table in (
        few.assign(y=random.random(600) < 0.3),
        few.assign(y=few.q0 == few.q1),
        pd.get_dummies(few).assign(y=(few.q0 == "p") + random.normal(size=600)),
        related.assign(y=mood[:, 0] ^ (random.random(600) < 0.2)),
    ):
        assert is_left_alone(plan_of(table))


@pytest.mark.parametrize(
    "table",
    [
        herd(),
        herd(WHO * 7),
        herd([f"{'abcdefghij'[n % 10]}{'vwxyz'[n // 10]}" for n in WHO]),
        herd([f"cow{n}_take{row % 5}" for row, n in enumerate(WHO)]),
        herd(blur=1),
        herd().join(noise(250, 10, seed=9).add_prefix("other")),
        herd().assign(y=rng(7).normal(size=50)[WHO] + rng(8).normal(0, 0.5, 250)),
        herd(blur=100).assign(y=(rng(7).random(50) < 0.5)[WHO]),
    ],
    ids=["numbers", "in order", "words", "prefixes", "blurred", "among noise", "regression", "only the label"],
)
def test_an_entity_is_grouped_whatever_it_is_called(table):
    plan = plan_of(table, final_test=0.2)
    assert found(plan) == {"repeated-entity": True} and plan.info.data.columns_with("group") == ["cow"]
    assert not any(shared(WHO, *pair) for pair in (*plan.splits, (plan.rows.order, plan.rows.final_test)))


def test_inner_splits_keep_entities_whole_and_run_forward():
    plan = plan_of(herd())
    train = plan.splits[0].train
    assert not any(shared(WHO[train], *pair) for pair in TrainingRows(plan.rows, train, 0, 0).folds(3))
    plan = plan_of(wandering())
    train = plan.splits[-1].train
    dates = wandering().posted.to_numpy()[train]
    assert all(dates[past].max() < dates[later].min() for past, later in TrainingRows(plan.rows, train, 0, 0).folds(3))


def test_an_entity_is_grouped_when_dropped_and_when_its_rows_are_also_copied():
    assert not any(shared(WHO, *split) for split in plan_of(herd(), drop="cow").splits)
    plan = plan_of(pd.concat([herd(), herd()]))
    assert found(plan) == {"duplicate-rows": True, "repeated-entity": True}
    assert not any(shared(np.tile(WHO, 2), *split) for split in plan.splits)


def test_groups_that_the_user_named_are_widened_to_hold_the_entity():
    plan = plan_of(herd().assign(week=np.arange(250) // 5 * 2 + (np.arange(250) % 5 > 2)), group="week")
    assert not any(shared(WHO, *split) for split in plan.splits)


def test_columns_that_only_look_like_entities_are_features():
    random, table = rng(3), noise(600)
    town, size = random.integers(60, size=600), random.integers(20, 80, 600)
    for features in (
        table.assign(PID=town % 7, y=town % 7 + random.normal(size=600)),
        table.assign(town=[f"t{n}" for n in town], y=random.normal(0, 2, 60)[town] + random.normal(size=600)),
        table.assign(shop_id=town, y=random.normal(size=60)[town] + random.normal(size=600) > 0),
        (table + size[:, None]).assign(size=size, squared=size**2, y=size + random.normal(size=600)),
        table.assign(age=size, y=size > 50),
    ):
        assert is_left_alone(plan_of(features))
    assert is_left_alone(plan_of(pd.read_csv(PENGUINS), target="body_mass_g"))


@pytest.mark.parametrize(
    ("form", "name"),
    [
        (lambda dates: dates, "posted"),
        (serials, "posted"),
        (lambda dates: serials(dates) - 10_000, "OrderDate"),
        (lambda dates: dates.strftime("%Y%m%d").astype(int), "posted"),
        (lambda dates: (serials(dates) - 25_569) * 86_400, "created_at"),
    ],
)
def test_a_drifting_target_gets_the_splits_that_naming_the_time_gives(form, name):
    table, dates = wandering(form, name), wandering().posted.to_numpy()
    plan, named = plan_of(table, final_test=0.2), plan_of(table, final_test=0.2, time=name)
    assert found(plan) == {"drift": True} and plan.info.scheme.reason == f"the target drifts along '{name}'"
    assert (plan.info.scheme.sha256, plan.info.data) == (named.info.scheme.sha256, named.info.data)
    for train, test in (*plan.splits, (plan.rows.order, plan.rows.final_test)):
        assert dates[train].max() < dates[test].min()


def test_rows_without_a_date_are_only_trained_on():
    table = wandering()
    table.loc[:9, "posted"] = pd.NaT
    plan = plan_of(table)
    assert "10 rows without a date" in plan.info.findings[0].message
    assert all(split.test.min() >= 10 and set(range(10)) <= set(split.train) for split in plan.splits)


def test_dates_that_tell_nothing_and_numbers_that_resemble_them_stay_shuffled():
    table = wandering()
    for features in (
        table.assign(y=rng(5).permutation(table.y)),
        table.assign(y=rng(5).normal(size=300) + table.posted.dt.day_of_year / 5_000),
        wandering(serials, "salary"),
        wandering(name="date_of_birth"),
    ):
        assert is_left_alone(plan_of(features))


def test_entities_that_each_live_for_a_few_days_are_no_drift():
    table = herd().assign(day=pd.Timestamp("2024") + pd.to_timedelta(np.arange(250), "D"))
    assert plan_of(table).rows.time is None


@pytest.mark.parametrize("settings", [{"time": "day"}, {}])
def test_a_store_that_recurs_over_time_is_normal(settings):
    store, day = np.tile(np.arange(25), 20), np.repeat(np.arange(20), 25)
    table = noise(25).iloc[store].reset_index(drop=True) + 0.1 * noise(500, seed=1)
    table = table.assign(store_id=store * 3, day=pd.Timestamp("2024") + pd.to_timedelta(day, "D"))
    plan = plan_of(table.assign(y=rng(2).normal(size=25)[store] + day / 8 + rng(3).normal(0, 0.3, 500)), **settings)
    assert found(plan) == ({} if settings else {"drift": True})
    assert plan.rows.group is None and "store_id" in plan.info.data.feature_kinds


@pytest.mark.parametrize("gap", [3, 40, 100_000])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_key_that_follows_the_files_order_is_no_feature(gap, direction):
    table = noise(200).assign(ticket=rng().integers(1, gap, 200).cumsum()[::direction], y=np.arange(200) > 90)
    assert plan_of(table).info.data.columns_with("identifier") == ["ticket"]
    assert is_left_alone(plan_of(table, keep="ticket"))


def test_a_file_that_is_sorted_by_a_measurement_keeps_it():
    income = np.sort(rng().lognormal(10, 0.5, 400).astype(int))
    assert is_left_alone(plan_of(noise(400).assign(income=income, y=np.log(income) + rng(1).normal(0, 0.3, 400))))


LEAKY = {"duplicate-rows": oversampled(noise(200)), "repeated-entity": herd(), "drift": wandering()}
CAUSES = {"duplicate-rows": "copied rows", "repeated-entity": "'cow'", "drift": "'posted'"}


@pytest.mark.parametrize("code", LEAKY)
def test_noise_wins_only_on_splits_that_the_user_fixed_and_is_then_called_inflated(code):
    algorithm = "tree" if code == "drift" else NEAREST
    ours, fixed = run(LEAKY[code], algorithm).verdict, run(LEAKY[code], algorithm, cv="kfold").verdict
    assert (ours.recommended, ours.inflated_by) == (None, ()) and "inflated" not in ours.text
    assert fixed.recommended and fixed.inflated_by == (code,)
    assert fixed.text.startswith("The score is inflated by") and CAUSES[code] in fixed.text.split(". ")[0]


@pytest.mark.parametrize(
    "settings",
    [
        {"strategy": "bootstrap"},
        {"folds": 4},
        {"test_size": 0.3},
        {"keep": "cow"},
        {"cv": KFold(3, shuffle=True)},
        {"cv": [(np.arange(0, 250, 2), np.arange(1, 250, 2))]},
    ],
)
def test_each_way_to_overrule_us_is_obeyed_and_flagged(settings):
    plan = plan_of(herd(), **settings)
    assert found(plan) == {"repeated-entity": False} and is_left_alone(plan)


def test_fixed_splits_that_are_safe_are_not_flagged():
    assert found(plan_of(herd(), cv=list(GroupKFold(5).split(WHO, groups=WHO)))) == {}
    assert found(plan_of(herd(), strategy="kfold", group="cow")) == {}
    assert "drift" not in found(plan_of(wandering().sort_values("posted"), cv=TimeSeriesSplit(4)))


def test_auto_is_safe_beside_a_named_strategy_and_with_repeats():
    ours, named = plans(herd(), strategy=["auto", "kfold"])
    assert (found(ours), found(named)) == ({"repeated-entity": True}, {"repeated-entity": False})
    assert found(plan_of(herd(), repeats=2)) == {"repeated-entity": True}


def test_a_leak_that_cannot_be_split_around_is_flagged():
    table = wandering(lambda dates: dates.to_period("Y").to_timestamp())
    assert found(plan_of(table)) == {"drift": False}


@pytest.mark.parametrize("code", LEAKY)
def test_a_final_test_file_is_used_as_given_and_flagged_if_it_leaks(code):
    table = LEAKY[code].sample(frac=1, random_state=0)
    plan = plan_of(table[40:], final=table[:40])
    assert found(plan) == {code: True, "final-test-leak": False} and len(plan.rows.final_test) == 40


@pytest.mark.slow
@pytest.mark.parametrize("cv", [None, "holdout"])
def test_easy_problems_are_not_called_inflated(cv):
    iris, penguins = load_iris(as_frame=True).frame, pd.read_csv(PENGUINS)
    tables = [iris, iris[:100], load_wine(as_frame=True).frame, penguins.assign(target=penguins.pop("species"))]
    for table in tables:
        study = th.compare(["linear", "svm"], table, target="target", cv=cv, track=False, n_jobs=1)
        assert study.leaderboard["mean"].max() > 0.92 and study.verdict.inflated_by == ()


def test_a_column_that_gives_the_answer_away_is_named_in_the_first_sentence():
    table = customers(300)
    refund = (table.churn == "Yes") * rng().uniform(5, 9, 300)
    verdict = run(table.assign(refund=refund), "tree", target="churn").verdict
    assert verdict.inflated_by == ("near-perfect",) and "'refund' gives the answer away" in verdict.text.split(". ")[0]
    assert run(houses(), "linear", target="price").verdict.inflated_by == ()


@pytest.mark.slow
def test_every_page_an_extension_and_a_comparison_open_with_the_inflation(client, cli):
    (first,) = cli("run", saved(herd()), "-t", "y", "-a", "knn", "-s", "kfold", "-j", 1, "--format", "json").objects
    run_id, opening = first["run_id"], "The score is inflated by rows of the same"
    assert first["verdict"]["inflated_by"] == ["repeated-entity"] and first["verdict"]["text"].startswith(opening)
    assert client.get_run(run_id).data.tags["mlflow.note.content"].startswith("**Unsound")
    assert opening in cli("show", run_id).stdout and opening in (artifacts(client, run_id) / "report.html").read_text()
    extension = th.compare(["tree"], extend=run_id, n_jobs=1)
    for later in (extension, th.compare_studies([run_id, extension.run_id]), th.replay(run_id, n_jobs=1)):
        assert later.verdict.inflated_by == ("repeated-entity",) and later.verdict.text.count(opening) == 1
    assert th.verify(run_id).problems == ()


@pytest.mark.slow
def test_an_extension_says_what_its_study_did_not_see(client, monkeypatch):
    with monkeypatch.context() as blind:
        blind.setattr("tracked_harness.study.planning.plan.find_layout", lambda dataset, kept: TableLayout())
        study = th.compare(["knn"], saved(herd()), target="y", cv=3, n_jobs=1)
    extension = th.compare(["tree"], extend=study.run_id, n_jobs=1)
    assert (study.verdict.inflated_by, extension.verdict.inflated_by) == ((), ("repeated-entity",))


@pytest.mark.slow
@pytest.mark.parametrize("code", ["repeated-entity", "drift"])
def test_what_was_chosen_is_followed_from_the_record(client, code):
    table = LEAKY[code]
    table = table.assign(y=table.y + (5 if code == "drift" else 1) * table.x0)
    study = th.compare(["linear"], saved(table), target="y", final_test=0.2, n_jobs=1)
    extension = th.compare(["tree"], extend=study.run_id, n_jobs=1)
    assert code in codes(study) and code in codes(extension)
    assert extension.to_dict()["splits_sha256"] == study.to_dict()["splits_sha256"]
    assert th.verify(study.run_id, "table.csv").problems == () and th.replay(study.run_id, n_jobs=1).ok
    th.decide(study.run_id, "linear", "to try it")
    assert th.refit(study.run_id).algorithm == "linear"
