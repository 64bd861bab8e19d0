"""A new strategy, metric or finding is one definition and one entry in a registry, as docs/architecture.md says."""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss

import tracked_harness as th
from tests.support.tables import ROOT, codes, houses, saved
from tracked_harness import findings
from tracked_harness.findings.check import Check
from tracked_harness.resampling import strategies
from tracked_harness.scoring.built_in import BUILT_IN
from tracked_harness.scoring.built_in.sums import LOSS, mean_of


@dataclass(frozen=True)
class Alternating(strategies.Strategy):
    n_splits: int
    name = "alternating"

    def describe(self):
        return f"every {self.n_splits}th row"

    def get_n_splits(self, X=None, y=None, groups=None):
        return self.n_splits

    def split(self, X, y=None, groups=None):
        turn = np.arange(len(X)) % self.n_splits
        return ((np.flatnonzero(turn != fold), np.flatnonzero(turn == fold)) for fold in range(self.n_splits))


def pinball(answers, prediction):
    error = answers.actual - prediction.values
    return np.maximum(0.9 * error, -0.1 * error)


def test_each_works_from_the_command_line_to_verify(cli, client, monkeypatch):
    kind = strategies.Kind(
        "alternating", lambda spec, rows: Alternating(spec.folds), ("folds",), tests_each_row_once=True
    )
    monkeypatch.setitem(strategies.KINDS, kind.name, kind)
    monkeypatch.setitem(BUILT_IN, "pinball", mean_of("pinball", pinball, task="regression", **LOSS))
    small = Check("small", "data", lambda evidence: f"{len(evidence.dataset.frame)} rows.", "Bring more.")
    monkeypatch.setattr(findings, "CHECKS", (*findings.CHECKS, small))

    cli("run", saved(houses()), "-t", "price", "-a", "linear", "-s", "alternating", "--folds", 4, "-m", "pinball")
    study = th.load("last")
    made = study.predictions.query("algorithm == 'linear' and split == 1")
    assert made.row.tolist() == list(range(1, 120, 4)) and "small" in codes(study)
    assert study.leaderboard.scores[0][1] == pytest.approx(mean_pinball_loss(made.actual, made.predicted, alpha=0.9))
    assert th.verify("last").problems == ()


def test_every_finding_is_explained_in_the_manual():
    manual = (ROOT / "docs/findings.md").read_text()
    assert [check.code for check in findings.CHECKS if f"`{check.code}`" not in manual] == []
