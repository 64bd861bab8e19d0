"""A study and its plan as plain data, for `--format json`."""

from typing import Any

from tracked_harness.record.plan import Plan
from tracked_harness.record.record import Record
from tracked_harness.record.result import SegmentScore
from tracked_harness.record.storage.files import as_plain
from tracked_harness.report.text.content import champion_source, thresholds_of


def summary(record: Record) -> dict[str, Any]:
    plan, result = record.plan, record.result
    board = []
    for entry in result.leaderboard:
        info = plan.algorithms[entry.algorithm]
        details = as_plain(entry) | {
            "prepared": info.handling.prepared,
            "weighted": info.handling.weighted,
            "feature_set": info.variant.feature_set,
            "fitted_elsewhere": info.source.is_fitted_elsewhere,
            "thresholds": thresholds_of(record, entry.algorithm),
        }
        details["metrics"] = details.pop("estimates")
        board.append(details | details["metrics"][plan.metric.name])
    return {
        "run_id": record.run_id,
        **plan_summary(plan),
        "findings": [as_plain(finding) for finding in result.findings],
        "seal": record.seal,
        "verdict": as_plain(result.verdict),
        "leaderboard": board,
        "segments": [_segment_row(score, plan.reference) for score in result.segments],
        "final_test": as_plain(result.final_test) if result.final_test else None,
    }


def plan_summary(plan: Plan) -> dict[str, Any]:
    info, rows = plan.info, plan.rows
    return {
        "name": info.name,
        **info.spec.model_dump(include={"tags", "params", "description"}),
        "task": info.task,
        "strategy": info.scheme.strategy,
        "strategy_reason": info.scheme.reason,
        "question": info.scheme.question or None,
        "metric": plan.metric.name,
        "greater_is_better": plan.metric.greater_is_better,
        "n_rows": len(rows.order) + len(rows.final_test),
        "n_splits": len(plan.splits),
        "n_fits": plan.n_fits,
        "seed": info.seed,
        **terms_of(plan),
        "classes": list(rows.classes),
        "positive": None if rows.positive is None else rows.classes[rows.positive],
        "data_sha256": info.data.sha256,
        "splits_sha256": info.scheme.sha256,
        "coverage": as_plain(info.scheme.coverage),
        "columns": [{"name": column.name, "type": column.kind, "role": column.role} for column in info.data.columns],
        "findings": [as_plain(finding) for finding in info.findings],
    }


def terms_of(plan: Plan) -> dict[str, Any]:
    labelling = plan.labelling
    return {
        "champion": plan.champion,
        "champion_source": champion_source(plan),
        "race": plan.info.race and list(plan.info.race.looks),
        "weight": plan.info.spec.weight,
        "costs": labelling.costs and [list(row) for row in labelling.costs],
        "threshold": "tune" if labelling.tunes else labelling.fixed,
    }


def _segment_row(score: SegmentScore, reference: str) -> dict[str, Any]:
    """One row of `study.segments`."""
    names = {"gap": "gap", "gap_ci_low": "ci_low", "gap_ci_high": "ci_high", "p_adjusted": "p_adjusted"}
    gap = {column: getattr(score.gap, name, None) for column, name in (names | {"relation": "relation"}).items()}
    return vars(score) | gap | {"reference": reference}
