"""A finished suite, as a Python caller sees it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from tracked_harness.record.storage.files import as_plain
from tracked_harness.report.runs import links
from tracked_harness.study.study import Study
from tracked_harness.suite.verdict import SuiteResult, SuiteVerdict, means_of
from tracked_harness.tracking.records import StudyRun

RESULT_FILE = "verdict.json"


@dataclass(frozen=True)
class SuitePlan:
    name: str
    run_ids: dict[str, str]  # by table, of its study
    errors: dict[str, str]  # by table, why it has no study, or why that lacks an algorithm
    seals: dict[str, str | None] = field(default_factory=dict)  # of the studies, once all have finished


@dataclass(frozen=True, eq=False, repr=False)
class Suite:
    """A study of each of many tables. Like a study, it has `run_id`, `seal` and `url`.

    Attributes:
        verdict: Has `leader`, `recommended` and `could_be_best`, and prints as its sentences.
        studies: Each table's study, by name.
        scores: A DataFrame with a row for each table and a column for each algorithm.
        gaps: One with a row for each pair of algorithms.
        result: Its `ranks` are the mean ranks, and its `failures` the tables on which each algorithm failed.
        plan: Its `errors` say what went wrong with a table.
    """

    plan: SuitePlan
    studies: dict[str, Study]  # by table
    result: SuiteResult
    run_id: str | None = None
    seal: str | None = None
    run: StudyRun | None = None  # None for an export

    @property
    def url(self) -> str | None:
        """Of its report in MLflow's UI."""
        run, known = self.run, next((study.url for study in self.studies.values()), None)
        return known.partition("#")[0] + links.report(run.experiment_id, run.run_id) if known and run else None

    @property
    def location(self) -> str | Path | None:
        return next((study.location for study in self.studies.values()), None)

    @property
    def verdict(self) -> SuiteVerdict:
        return self.result.verdict

    @property
    def has_failures(self) -> bool:
        return bool(self.plan.errors) or any(study.has_failures for study in self.studies.values())

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each table and a column for each algorithm, on the metric that decides there."""
        means = [means_of(study.record) for study in self.studies.values()]
        return pd.DataFrame(means, index=pd.Index(self.studies, name="table"))

    @property
    def gaps(self) -> pd.DataFrame:
        """A row for each pair. The gap has no units, and is positive where `first` is better."""
        return pd.DataFrame(self.result.gaps)

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        studies = {name: study.to_dict() for name, study in self.studies.items()}
        facts = {"run_id": self.run_id, "seal": self.seal, "url": self.url, "errors": self.plan.errors}
        return facts | dict(as_plain(self.result), studies=studies)

    def __repr__(self) -> str:
        return f"{self.verdict}\n\n{self.scores.rename(index=repr, columns=repr).to_string()}"
