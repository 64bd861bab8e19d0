import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import tracked_harness as th
from tests.support.tables import child, houses, saved
from tests.support.tampering import Tampering
from tracked_harness.study.running import publish

STRENGTHS = {"best": 1, "as good": 2, "poor": 400, "hopeless": 40_000}
FIELD = {name: Ridge(alpha) for name, alpha in STRENGTHS.items()}


def untracked(algorithms=FIELD, table=None, **settings):
    settings = {"target": "price", "race": True, "n_jobs": 1, "track": False} | settings
    return th.compare(algorithms, houses(500) if table is None else table, **settings)


@pytest.mark.slow
def test_losers_leave_early_unranked_and_the_others_score_as_without_a_race():
    raced, whole = untracked(), untracked(race=False)
    board, rows = (
        raced.leaderboard.set_index("algorithm"),
        {row["algorithm"]: row for row in raced.to_dict()["leaderboard"]},
    )
    assert board.status.to_dict() == dict.fromkeys(["best", "as good", "baseline"], "finished") | dict.fromkeys(
        ["poor", "hopeless"], "dropped"
    )
    assert board.loc[["poor", "hopeless"], ["mean", "rank"]].isna().all(axis=None)
    assert board.scores["best"] == whole.leaderboard.set_index("algorithm").scores["best"]
    assert raced.verdict.recommended == whole.verdict.recommended and set(whole.leaderboard.status) == {"finished"}
    left, scores = rows["hopeless"]["dropped"], whole.scores.query("split == 0").set_index("algorithm").rmse
    assert left["after"] == 1 and left["gap"]["gap"] == pytest.approx(scores["hopeless"] - scores.min())
    assert raced.predictions.query("algorithm == 'hopeless'").split.unique().tolist() == [0]
    assert "Dropped from the race" in raced._repr_html_() and raced.plot("race").axes


def test_the_champion_runs_to_the_end_and_drops_no_challenger():
    study = untracked(champion="hopeless")
    assert study.leaderboard.set_index("algorithm").status["hopeless"] == "finished" and study.verdict.beats_champion
    study = untracked({name: FIELD[name] for name in ("best", "poor")}, champion="best")
    assert set(study.leaderboard.status) == {"finished"} and study.verdict.challenger == "poor"


@pytest.mark.slow
def test_a_simpler_algorithm_that_the_rule_might_still_choose_gets_more_room():
    field = {f"ridge {alpha}": Ridge(alpha) for alpha in range(0, 400, 10)} | {"tree": "tree"}
    by_best, by_one_se = (untracked(field, cv=3, rule=rule).record.plan.dropped for rule in ("best", "one-se"))
    assert by_one_se.keys() < by_best.keys() and by_one_se["ridge 390"] == by_best["ridge 390"] == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cv": "holdout"}, "only one split"),
        ({"cv": "loo"}, "table's order"),
        ({"cv": KFold(5)}, "table's order"),
        ({"time": np.arange(500)}, "first windows"),
    ],
)
def test_splits_whose_first_few_may_mislead_are_not_raced(settings, message):
    with pytest.raises(th.InputError, match=message):
        untracked(**settings)


@pytest.mark.slow
def test_drops_do_not_depend_on_the_workers():
    alone, shared = untracked(cv=KFold(5, shuffle=True)), untracked(cv=KFold(5, shuffle=True), n_jobs=2)
    assert alone.record.plan.dropped and alone.record.plan.dropped == shared.record.plan.dropped
    pd.testing.assert_frame_equal(alone.predictions, shared.predictions)


@pytest.mark.slow
def test_a_race_resumes_verifies_replays_and_extends(cli, client, monkeypatch):
    settings = {"target": "price", "race": True, "cv": 6, "n_jobs": 1}
    add_fold = publish._add_fold

    def stop_at_the_fourth(writer, fits, plan, step):
        if step == 3:
            writer.written()
            raise KeyboardInterrupt
        add_fold(writer, fits, plan, step)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(publish, "_add_fold", stop_at_the_fourth)
        th.compare(FIELD, saved(houses(500)), **settings)
    shutil.rmtree("journal")
    study, unbroken = th.resume("last", n_jobs=1), untracked(cv=6)
    pd.testing.assert_frame_equal(study.predictions, unbroken.predictions)
    assert study.record.plan.dropped == unbroken.record.plan.dropped and study.verdict == unbroken.verdict
    assert th.verify(study.run_id).problems == () and th.replay(study.run_id, n_jobs=1)
    assert child(client, study.run_id, "hopeless").data.metrics["race/dropped_after"] == 1
    assert "rmse/hopeless" not in child(client, study.run_id, "fold 02").data.metrics

    extension = th.compare({"late": Ridge(9_000)}, extend=study.run_id, race=True, n_jobs=1)
    assert extension.record.plan.dropped.keys() == {"poor", "hopeless", "late"} and th.verify(extension.run_id)
    assert th.compare_studies([study.run_id, extension.run_id]).leaderboard.status.tolist().count("dropped") == 3
    assert "might win on mae" in cli("run", "--extend", study.run_id, "-a", "tree", "-m", "mae", status=2).stderr


@pytest.mark.slow
def test_verify_notices_drops_that_do_not_follow_from_the_rule(client):
    study = th.compare(FIELD | {"linear": "linear"}, houses(500), target="price", race=True, cv=6, n_jobs=1)
    tampering = Tampering(client, study)
    plan = json.loads((tampering.folder / "plan.json").read_text())
    plan["race"]["risk"] = 1e-200
    (tampering.folder / "plan.json").write_text(json.dumps(plan))
    tampering._reseal()
    assert "Where 'hopeless' left the race" in str(th.verify(study.run_id))
