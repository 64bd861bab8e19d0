"""What format 2 promises: a study outlives the words, the keys and the statistics that it was written with."""

from dataclasses import replace

import numpy as np
import pytest

import tracked_harness as th
from tests.support.tables import customers, houses
from tracked_harness.audit import verify
from tracked_harness.inference.variance import formulas
from tracked_harness.inference.verdict.infer import infer
from tracked_harness.record.index import Index, RunEntry, dataset_of
from tracked_harness.record.record import read_record, seal_record
from tracked_harness.record.storage.fit_files import write_fits
from tracked_harness.record.storage.plan_files import write_plan
from tracked_harness.report.runs import entries as runs
from tracked_harness.report.text import wording
from tracked_harness.scoring.metric import Metric


@pytest.fixture
def study(client):
    study = th.compare(["linear", "tree"], customers(), target="churn", cv=5, final_test=0.2)
    th.decide(study.run_id, "tree", "Rules are easier to explain.")
    return study


def test_new_words_and_keys_leave_a_stored_study_as_it_was(study, monkeypatch):
    algorithm_run = runs.algorithm_run

    def renamed(record, entry):
        run = algorithm_run(record, entry)
        return replace(run, name="new", tags={}, metrics={f"new/{key}": steps for key, steps in run.metrics.items()})

    monkeypatch.setattr(runs, "algorithm_run", renamed)
    monkeypatch.setattr(wording, "verdict_text", lambda plan, result: "Other words.")
    monkeypatch.setattr(type(th.load("last").decisions[0]), "__str__", lambda decision: "Other words.")
    assert th.verify("last").problems == () and str(th.load("last").verdict) == str(study.verdict)


def test_new_statistics_need_a_new_method_number_and_then_rest_on_the_seal(study, monkeypatch):
    monkeypatch.setattr(formulas, "t_quantile", lambda degrees, tail=None: 1.0)
    assert "ci_low" in str(th.verify("last"))
    monkeypatch.setattr(verify, "METHOD", verify.METHOD + 1)
    outcome = th.verify("last")
    assert outcome.ok and "intervals" in outcome.on_the_seal[0] and "By today's method: " in str(outcome)
    assert str(outcome.stored_verdict) == str(study.verdict) != str(outcome.todays_verdict)


def test_each_fit_is_scored_once_on_each_metric(client, monkeypatch):
    scored, score = [], Metric.score

    def counted(metric, answers, prediction):
        scored.append((metric.name, len(answers)))
        return score(metric, answers, prediction)

    monkeypatch.setattr(Metric, "score", counted)
    th.compare(["linear", "tree"], houses(), target="price", cv=4, scoring=["mse", "mae"], n_jobs=1)
    assert scored.count(("mse", 30)) == scored.count(("mae", 30)) == 3 * 4


def test_a_record_keeps_row_weights_and_which_fits_were_skipped(tmp_path):
    record = th.compare(["linear", "tree"], houses(), target="price", cv=4, scoring="mae", track=False).record
    rows = replace(record.plan.rows, weight=np.arange(120.0))
    plan = replace(record.plan, rows=rows, dropped={"tree": 1})
    fits = plan.all_scored({key: fit for key, fit in record.fits.items() if plan.calls_for(*key)})
    write_plan(plan, tmp_path)
    write_fits(plan, fits, tmp_path)
    index = Index(RunEntry("study", "study", {}), (), "")
    seal_record(replace(record, plan=plan, fits=fits, result=infer(plan, fits), run_id="a"), {}, index, tmp_path)

    again = read_record(tmp_path)
    tree, test = again.result.entry("tree"), plan.splits[2].test
    assert (tree.status, tree.rank, len(again.fits)) == ("dropped", None, 4 + 4 + 1) and not again.result.has_failures
    errors = np.abs(houses().price[test] - again.fits["linear", 2].prediction.values)
    assert again.plan.scored(again.fits["linear", 2]).scores["mae"] == pytest.approx(np.average(errors, weights=test))


@pytest.mark.parametrize("source", [r"C:\data\my houses.csv", r"\\server\share\my houses.csv", "/data/my houses.csv"])
def test_a_path_from_any_system_gives_the_same_dataset_name(source):
    data = th.compare(["linear"], houses(), target="price", cv=3, track=False).record.plan.info.data
    assert dataset_of(replace(data, source=source))[0] == "my houses.csv"
