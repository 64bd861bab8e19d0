"""Gives a result its words. They are stored with it, so a study always shows what it said at the time."""

from dataclasses import replace

from tracked_harness.findings.inflation import inflated_by
from tracked_harness.inference.variance.measure import FEWEST_SPLITS
from tracked_harness.record.plan import Fits, Plan
from tracked_harness.record.result import Basis, Entry, Estimate, Result
from tracked_harness.report.text.inflation import with_warning
from tracked_harness.report.text.verdict import final_test_text, verdict_text

_LACKS = {
    "fit-failed": "a fit failed",
    "no-probabilities": "it gives no probabilities, for which an estimator needs predict_proba and classes_",
    "not-positive": "it predicts zero or less, where a deviance has no value",
    "no-value": "the metric has no value on its predictions",
    "dropped": "it was not fitted on every split",
}
_SOURCES = {
    "nothing": "No algorithm has this score.",
    "splits": "Mean of {count:,} splits, with a t-interval corrected for their overlap.",
    "windows": "Mean of {count:,} test windows, with a t-interval that allows for neighbours being alike.",
    "too-few-splits": f"Under {FEWEST_SPLITS} usable splits there is no interval or test.",
    "rows": "One test set, with a t-interval from its {count:,} rows.",
    "too-few-rows": "The test set has too few rows or groups for an interval or a test.",
    "pooled": "No single split has a value, so it is pooled over all of them. Pooling biases it, so it is not tested.",
}


def worded(plan: Plan, fits: Fits, result: Result) -> Result:
    final = result.final_test
    if final:
        estimates = {name: _estimates(own) for name, own in final.estimates.items()}
        final = replace(final, estimates=estimates, text=final_test_text(plan, fits, final))
    findings = plan.unaccepted(result.findings)
    text = with_warning(verdict_text(plan, result), findings)
    return replace(
        result,
        leaderboard=tuple(_entry(plan, fits, entry) for entry in result.leaderboard),
        verdict=replace(result.verdict, text=text, inflated_by=inflated_by(findings)),
        methods={name: _method(plan, basis) for name, basis in result.bases.items()},
        final_test=final,
    )


def _estimates(estimates: dict[str, Estimate]) -> dict[str, Estimate]:
    return {name: replace(one, unavailable=one.lack and _LACKS[one.lack]) for name, one in estimates.items()}


def _entry(plan: Plan, fits: Fits, entry: Entry) -> Entry:
    own = plan.fits_of(entry.algorithm, fits)
    errors = [fit.error for fit in own if fit.error]
    share = "" if len(errors) == len(own) else f"on {len(errors)} of {len(own)} splits, "
    return replace(entry, estimates=_estimates(entry.estimates), error=share + errors[0] if errors else None)


def _method(plan: Plan, basis: Basis) -> str:
    sentences = [_SOURCES[basis.source].format(count=basis.count)]
    if basis.is_root:
        sentences = ["One-row splits have no RMSE, so it is the root of the mean MSE, and is tested as the MSE."]
    if basis.source == "splits" and basis.gaps_from in ("rows", "groups"):
        sentences.append(f"Gaps are paired on the {basis.gaps_from}.")
    if basis.splits_without_value:
        sentences.append(f"It has no value on {basis.splits_without_value} of {len(plan.splits)} splits.")
    if basis.against_best_constant:
        stronger = "the best constant or last value" if plan.runs_forward else "the best constant"
        stronger += "" if plan.metric.needs == "values" else ", with tied rows in random order"
        sentences.append(f"The baseline is too easy to beat here, so gaps are to {stronger}.")
    return " ".join(sentences)
