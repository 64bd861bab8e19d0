"""Whatever is done to studies, in whatever order, every view gives one answer and nothing refuted slips through."""

import html
import random
import re

import mlflow
import pytest
from sklearn.linear_model import LogisticRegression

import tracked_harness as th
from tests.support.challenges import challenge, renewals
from tests.support.tables import artifacts

ALIAS = "models:/renewals@live"


class World:
    """Keeps its own account of what each study's lineage knows against which algorithm."""

    def __init__(self, client, cli, seed):
        self.client, self.cli, self.random = client, cli, random.Random(seed)
        self.studies, self.barred, self.champion_met, self.live = [], {}, {}, 1
        self.final_files = {}
        self.champion = self.random.choice(["live", ALIAS]) if seed else ALIAS

    def keep(self, study, *parents):
        self.studies.append(study)
        self.barred[study.run_id] = {bar for parent in parents for bar in self.barred[parent.run_id]}
        self.champion_met[study.run_id] = self.champion_met[parents[0].run_id] if parents else self.live
        return study

    def pick(self):
        return self.random.choice(self.studies[-2:])

    def run(self):
        informative = self.random.choice([None, True, False, False])
        later = None if informative is None else renewals(200, 1, 0.92 - 0.2 * informative, informative)
        if self.champion == ALIAS and informative is False:  # the old relation still holds, and the newer one reverses
            later = renewals(200, 1).assign(calls=lambda table: -3 * table.calls)
        drop = {"drop": "live"} if self.champion == ALIAS else {}
        algorithms = self.random.choice([["linear"], ["linear", "naive-bayes"]])
        study = self.keep(challenge(algorithms, later=later, champion=self.champion, **drop))
        if later is not None:
            later.to_csv(f"{study.run_id}.csv", index=False)
        self.final_files[study.run_id] = None if later is None else f"{study.run_id}.csv"
        if informative is False:
            self.barred[study.run_id] |= {(name, "final") for name in algorithms}
        return study

    def extend(self):
        parent = self.pick()
        changes = [{"segments": "age"}, {"segments": "age", "scoring": "f1"}, {"segments": "age", "rule": "best"}]
        change = self.random.choice(changes) | ({"champion": self.champion} if self.final_files[parent.run_id] else {})
        study = self.keep(
            th.compare(extend=parent, final_test=self.final_files[parent.run_id], n_jobs=1, **change), parent
        )
        self.final_files[study.run_id] = self.final_files[parent.run_id]
        self.champion_met[study.run_id] = self.live if "champion" in change else self.champion_met[parent.run_id]
        return study

    def compare(self):
        parents = [self.pick(), self.random.choice(self.studies)]
        if len({self.champion_met[one.run_id] for one in parents}) > 1:
            return self.extend()
        study = self.keep(th.compare_studies(parents, save=True), *parents)
        self.final_files[study.run_id] = self.final_files[parents[0].run_id]
        return study

    def decide(self):
        study = self.pick()
        choice = self.random.choice([name for name in study.leaderboard.algorithm if name != "baseline"])
        th.decide(study, choice, "For reasons of our own.")
        bars = self.barred[study.run_id] = self.barred[study.run_id] - {(choice, "decision")}
        if choice == "champion":
            bars |= {(name, "decision") for name in study.leaderboard.algorithm}
        return study

    def refit(self):
        study = self.pick()
        gate = th.gate(study)
        try:
            shipped = th.refit(study, register="shipped", final_test=self.final_files[study.run_id]).algorithm
        except th.InputError:
            shipped = None
        assert shipped == gate.outcome.ships and (not gate.passed or shipped == gate.algorithm)
        assert gate.passed or shipped is None or th.load(study).decisions[-1].chosen == shipped
        return study

    def move_alias(self):
        self.live = 3 - self.live
        self.client.set_registered_model_alias("renewals", "live", self.live)
        return self.pick()

    def check(self, run_id):
        study, gate = th.load(run_id), th.gate(run_id)
        (shown,) = self.cli("show", run_id, "--format", "json").objects
        lines = shown["outcome"].pop("text").splitlines()
        assert shown["outcome"] == study.outcome.to_dict() == gate.outcome.to_dict()
        assert self.cli("show", run_id).stdout.splitlines()[:4] == repr(study).splitlines()[:4] == lines
        assert all(line in html.unescape(study._repr_html_()) for line in lines)
        assert not (gate.passed and any(name == gate.algorithm for name, _ in self.barred[run_id]))
        has_moved = self.champion == ALIAS and self.champion_met[run_id] != self.live
        assert ("champion-replaced" in gate.reasons) == has_moved and "not-verified" not in gate.reasons
        if not has_moved:  # a stored page cannot follow an alias, so it names the version that it was judged against
            versions = [self.client.get_model_version("shipped", one.registered.split("/")[-1]) for one in study.models]
            texts = [
                self.client.get_run(run_id).data.tags["mlflow.note.content"],
                *(one.description for one in versions),
            ]
            texts += [] if study.decisions else [(artifacts(self.client, run_id) / "description.md").read_text()]
            for text in texts:
                assert html.unescape(re.sub(r"\*\*", "", text)).splitlines()[:3] == lines[:3]
        return lines


@pytest.mark.parametrize("seed", range(3))
def test_every_view_agrees_after_every_step(client, cli, tmp_path, seed):
    client.create_registered_model("renewals")
    for number in (1, 2):
        old = renewals(300, 10 + number)
        model = LogisticRegression().fit(old[["usage"]], old.renews)
        mlflow.sklearn.save_model(model, tmp_path / f"version {number}", pip_requirements=[])
        client.create_model_version("renewals", (tmp_path / f"version {number}").as_uri())
    client.set_registered_model_alias("renewals", "live", 1)
    world = World(client, cli, seed)
    steps = [
        world.run,
        world.extend,
        world.compare,
        world.decide,
        world.decide,
        world.refit,
        world.refit,
        world.move_alias,
    ]
    for step in [world.run, *world.random.sample(steps, len(steps))]:
        study = step()
        lines = world.check(study.run_id)
    assert all(line in html.unescape(th.write_report(study).read_text()) for line in lines)
