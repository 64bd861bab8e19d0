"""A team's own tags, params and description."""

from pathlib import Path

import pytest

import tracked_harness as th
from tests.support.tables import houses, saved

SMALL = {"target": "price", "cv": 3, "n_jobs": 1}


@pytest.mark.parametrize(
    "words",
    [
        {"tags": {"harness.role": "x"}},
        {"tags": {"MLflow.user": "x"}},
        {"params": {"study.seed": 1}},
        {"tags": {"a[0]": "x"}},
        {"tags": {"a/../b": "x"}},
        {"params": {"long": "x" * 1001}},
        {"tags": ["team"]},
    ],
)
def test_our_names_and_those_that_mlflow_refuses_are_stopped_before_anything_is_written(words):
    with pytest.raises(th.InputError, match=next(iter(words))):
        th.compare(["linear"], houses(), **SMALL, **words)
    assert not Path("mlflow.db").exists()


def test_they_are_searchable_sealed_inherited_and_without_secrets(client, cli):
    tags, params = {"team": "o'risk", "api_key": "hunter22"}, {"version": 7, "scaled": True}
    first = th.compare(["linear"], saved(houses()), tags=tags, params=params, description="<b>March</b>", **SMALL)
    Path("more.yaml").write_text("tags: {month: 4, team: x}\nalgorithms: tree\njobs: 1")
    flags = ["--extend", "last", "--tag", "team=a=b", "--param", "version=8", "--format", "json"]
    (second,) = cli("run", "--config", "more.yaml", *flags).objects
    assert second["tags"] == {"team": "a=b", "api_key": "(hidden)", "month": "4"}

    def listed(*filters):
        return [study["run_id"] for study in cli("list", *filters, "--format", "json").objects]

    assert listed("--tag", "team=o'risk") == listed("--param", "version=7", "--limit", 1) == [first.run_id]
    assert listed("--description", "march", "--param", "scaled=True") == [second["run_id"], first.run_id]
    assert listed("--tag", "team=a=b", "--param", "version=7") == []
    run = client.get_run(first.run_id)
    (found,) = client.search_runs([run.info.experiment_id], "params.version = '7' and tags.team LIKE 'o%'")
    assert found.info.run_id == first.run_id and "&#60;b&#62;March" in run.data.tags["mlflow.note.content"]
    assert b"hunter22" not in Path("mlflow.db").read_bytes() and th.verify(first.run_id)
    client.set_tag(first.run_id, "team", "another")
    assert "'team'" in th.verify(first.run_id).problems[0]
