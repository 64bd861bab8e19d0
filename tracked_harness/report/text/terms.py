"""The terms of a comparison, as facts and notes: champion, weights, costs, thresholds, segments and feature sets."""

from collections.abc import Iterator
from typing import Any

from tracked_harness.record.plan import Plan
from tracked_harness.record.record import Record
from tracked_harness.record.result import SegmentScore
from tracked_harness.text import listing, quoted


def thresholds_of(record: Record, name: str) -> list[float]:
    return [fit.threshold for fit in record.plan.fits_of(name, record.fits) if fit.threshold is not None]


def segment_facts(score: SegmentScore, reference: str) -> dict[str, Any]:
    """One row of `study.segments`."""
    names = {"gap": "gap", "gap_ci_low": "ci_low", "gap_ci_high": "ci_high", "p_adjusted": "p_adjusted"}
    gap = {column: getattr(score.gap, name, None) for column, name in (names | {"relation": "relation"}).items()}
    return vars(score) | gap | {"reference": reference}


def _champion_source(plan: Plan) -> str | None:
    """The column or the model, unless the champion is one of the study's algorithms."""
    champion = plan.algorithms[plan.reference]
    return champion.source.address if champion.is_fixed_champion else None


def plan_facts(plan: Plan) -> Iterator[tuple[str, str]]:
    labelling = plan.labelling
    if plan.champion:
        source = _champion_source(plan)
        yield "champion", f"{source}, scored as it is" if source else f"{plan.champion}, refitted like the others"
    if plan.rows.weight is not None:
        yield "weights", str(plan.info.spec.weight)
    if labelling.costs:
        cells = [
            f"{cost:g} for {quoted(actual)} taken as {quoted(made)}"
            for actual, row in zip(plan.rows.classes, labelling.costs, strict=True)
            for made, cost in zip(plan.rows.classes, row, strict=True)
            if cost
        ]
        yield "costs", "; ".join(cells)
    if labelling.tunes and labelling.metric:
        yield "threshold", f"tuned on {labelling.metric.name}, inside each training set"
    elif labelling.fixed is not None:
        yield "threshold", f"{labelling.fixed:g}"
    if race := plan.info.race:
        yield "race", f"looks after {', '.join(map(str, race.looks))} splits; {race.risk:.1%} risk of dropping the best"
    for segment in plan.rows.segments:
        yield "segment", f"{segment.name}: {listing(segment.levels)}"
    for name, features in {info.variant.feature_set: info.variant.features for info in plan.info.algorithms}.items():
        if name and features:
            yield "feature set", f"{name}: {listing(features, 50)}"


def notes(record: Record) -> Iterator[str]:
    plan = record.plan
    fitted = [info for info in plan.info.algorithms if not info.is_reference]
    if plan.rows.weight is not None and (unweighted := [info.name for info in fitted if not info.handling.weighted]):
        yield f"Fitted without the weights, which they cannot take, but scored with them: {listing(unweighted)}."
    if plan.champion and plan.algorithms[plan.champion].source.kind == "stored model":
        yield "The champion is scored as it is. If it learnt from these rows, that favours keeping it."
    if plan.labelling.is_set and plan.rows.positive is not None:
        finished = [entry.algorithm for entry in record.result.leaderboard if entry.status == "finished"]
        if own := [name for name in finished if not thresholds_of(record, name)]:
            yield f"Judged on their own labels, with no threshold of ours: {listing(own)}."


def plan_summary(plan: Plan) -> dict[str, Any]:
    labelling = plan.labelling
    return {
        "champion": plan.champion,
        "champion_source": _champion_source(plan),
        "race": plan.info.race and list(plan.info.race.looks),
        "weight": plan.info.spec.weight,
        "costs": labelling.costs and [list(row) for row in labelling.costs],
        "threshold": "tune" if labelling.tunes else labelling.fixed,
    }


def entry_summary(record: Record, name: str) -> dict[str, Any]:
    info = record.plan.algorithms[name]
    return {
        "weighted": info.handling.weighted,
        "feature_set": info.variant.feature_set,
        "fitted_elsewhere": info.source.is_fitted_elsewhere,
        "thresholds": thresholds_of(record, name),
    }
