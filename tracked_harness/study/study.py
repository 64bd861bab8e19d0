"""A finished study, as a Python caller sees it."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from tracked_harness.models.bundle import SavedModel
from tracked_harness.outcome.judging import judge
from tracked_harness.outcome.outcome import Outcome, Surroundings
from tracked_harness.record.additions.decisions import Decision
from tracked_harness.record.additions.model_records import ModelRecord
from tracked_harness.record.finding import Finding
from tracked_harness.record.plan import Listing
from tracked_harness.record.record import Record, score_rows
from tracked_harness.record.result import FinalTest, Verdict
from tracked_harness.record.storage.fit_files import prediction_tables
from tracked_harness.report.dossier import Dossier
from tracked_harness.report.html import page as html
from tracked_harness.report.tables.scores import leaderboard
from tracked_harness.report.text import content
from tracked_harness.report.text.notes import notes
from tracked_harness.report.text.summary import summary
from tracked_harness.resampling.splits import Split
from tracked_harness.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A finished study. It prints as its answer and its leaderboard.

    Attributes:
        outcome: What may ship.
        verdict: What the splits show.
        leaderboard: A DataFrame with a row for each algorithm, best first.
        scores: One with a row for each algorithm and split, and a column for each metric.
        gaps: One with a row for each pair of algorithms, with the gap's interval and p-value.
        predictions: One with every test prediction. `probability_K` is that of `classes[K]`.
        segments: One with a row for each algorithm and level.
        splits: Each has `train` and `test`, as positions in your table. Usable as `cv`.
        findings: Each has a `code`, a `message` and a `remedy`.
        final_test: The scores on the rows that were set aside, if any were.
        model: The model that this call saved, if any.
        decisions: Who chose what and why, oldest first.
        other_studies: What else the store holds on the same table.
        run_id: Its id in MLflow.
        seal: The hash of its record.
        url: The link to its leaderboard.
    """

    record: Record
    url: str | None = None  # its leaderboard in MLflow's UI
    plain_url: str | None = None  # the same without the saved view's columns
    model: SavedModel | None = None
    decisions: tuple[Decision, ...] = ()
    other_studies: tuple[Listing, ...] = ()
    models: tuple[ModelRecord, ...] = ()  # all that had been saved when it was loaded
    url_advice: str | None = None  # what to run, unless `url` is known to work
    location: str | Path | None = None  # its store's URI, or its export
    now: Surroundings | None = None  # as they were when it was loaded

    @cached_property
    def outcome(self) -> Outcome:
        """What may ship, as things stood when the study was loaded."""
        return judge(self.record, self.decisions, now=self.now, models=self.models)

    @property
    def run_id(self) -> str | None:
        return self.record.run_id

    @property
    def seal(self) -> str | None:
        return self.record.seal

    @property
    def verdict(self) -> Verdict:
        return self.record.result.verdict

    @property
    def has_failures(self) -> bool:
        return self.record.result.has_failures

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.record.result.findings

    @property
    def final_test(self) -> FinalTest | None:
        return self.record.result.final_test

    @property
    def splits(self) -> tuple[Split, ...]:
        return self.record.plan.splits

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each algorithm, best first, on the metric that decides."""
        columns = [
            "algorithm",
            "status",
            "mean",
            "std",
            "ci_low",
            "ci_high",
            "scores",
            "rank",
            "fit_seconds",
            "error",
            "unavailable",
            "prepared",
            "weighted",
            "feature_set",
        ]
        numbers = dict.fromkeys(("mean", "std", "ci_low", "ci_high"), float) | {"rank": "Int64"}
        return pd.DataFrame(self.to_dict()["leaderboard"], columns=columns).astype(numbers)

    @cached_property
    def scores(self) -> pd.DataFrame:
        header, *rows = score_rows(self.record.plan, self.record.result)
        return pd.DataFrame(rows, columns=header).astype(dict.fromkeys(self.record.result.methods, float))

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """Every pair of ranked algorithms, the better mean first."""
        return pd.DataFrame(self.record.result.gaps)

    @cached_property
    def segments(self) -> pd.DataFrame:
        """A row for each algorithm and level. `gap` is to the `reference`: the champion, or else the baseline."""
        numbers = ["mean", "ci_low", "ci_high", "gap", "gap_ci_low", "gap_ci_high", "p_adjusted"]
        columns = ["algorithm", "segment", "level", "n_rows", *numbers, "relation", "reference"]
        return pd.DataFrame(self.to_dict()["segments"], columns=columns).astype(dict.fromkeys(numbers, float))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """`probability_k` is that of `classes[k]`."""
        plan = self.record.plan
        return pa.concat_tables(prediction_tables(plan, self.record.fits, range(len(plan.splits)))).to_pandas()

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.record.plan.rows.classes

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        model = vars(self.model) if self.model else None
        extras = {
            "outcome": self.outcome.to_dict() | {"text": str(self.dossier.answer)},
            "decisions": [asdict(one) for one in self.decisions],
            "other_studies": [vars(one) for one in self.other_studies],
        }
        return summary(self.record) | {"url": self.url, "plain_url": self.plain_url, "model": model, **extras}

    def plot(self, kind: str = "scores", algorithm: str | None = None, page: int = 1) -> "Figure":
        """One of the report's plots, as a matplotlib Figure.

        Of the study: "scores", "gaps", "folds", "splits", "race" and "time". Of the contenders, or of `algorithm`
        alone: "calibration" and "lift". Of `algorithm`, by default the chosen one: "confusion", "roc",
        "predicted", "residuals" and "timeline". With many classes, "roc" has several pages.
        """
        from tracked_harness.report.plots.gallery import figure  # matplotlib is slow to import

        return figure(self.record, kind, algorithm, self.dossier.decided, page)

    def save_report(self, path: str | Path) -> None:
        """Write the report as one HTML file. `th.write_report` also verifies the study."""
        html.require_writable(Path(path))
        html.save_page(html.report(self.dossier).encode(), path, self.run_id)

    @property
    def dossier(self) -> Dossier:
        return Dossier(self.record, self.outcome, self.decisions, self.models, self.other_studies)

    def __repr__(self) -> str:
        result, board = self.record.result, leaderboard(self.record)
        lines = [
            f"{self.dossier.answer}\n",
            pd.DataFrame(board.rows, columns=board.header).map(printable).to_string(index=False),
            content.verdict_text(self.record),
        ]
        lines += [result.final_test.text] if result.final_test else []
        lines += [f"Decision: {decision}" for decision in self.decisions]
        lines += [printable(f"Model: {model}") for model in self.models]
        lines += [f"Finding [{finding.code}] {finding.message}" for finding in result.findings]
        return "\n".join([*lines, *map(printable, notes(self.record))])

    def _repr_html_(self) -> str:
        return html.notebook_view(self.dossier)
