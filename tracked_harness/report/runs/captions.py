"""Adds to a study's runs what is there only for people: names, one-line scores, colours and descriptions.

These are sealed as they were written, and never worked out again, so their words may change freely.
"""

from collections.abc import Sequence
from dataclasses import replace

from tracked_harness.algorithms.fitting.diagnostics import HOOK_FAILED
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.outcome.outcome import Outcome
from tracked_harness.record import index
from tracked_harness.record.additions.decisions import Decision
from tracked_harness.record.index import RunEntry
from tracked_harness.record.plan import Plan
from tracked_harness.record.record import Record
from tracked_harness.record.result import Entry
from tracked_harness.record.storage.fit_files import own_files
from tracked_harness.report.plots.colours import colours
from tracked_harness.report.runs import links
from tracked_harness.report.runs.notes import opening_lines, outcome_tags
from tracked_harness.report.text import content
from tracked_harness.report.text.standing import standing
from tracked_harness.resampling.splits import Split
from tracked_harness.text import counted, listing, markdown, metric_key, number, printable, shorten, span

STANDING = "harness.standing"
SCORE, FINAL_SCORE = "harness.score", "harness.final_test"
VERSION_TAGS = ("harness.algorithm", SCORE, FINAL_SCORE, index.OUTCOME, index.OVERRULED)  # of a model's run
ROW = "leaderboard/row"  # only where the rows are not in the order of their ranks
_ALL_ROWS = "It was then trained on the final test's rows too, so these scores come from before that."
_ROWS_IN_SIGHT = 7  # on a laptop


def score_tag(metric: str) -> str:
    return f"score/{metric_key(metric)}"


def _study_name(record: Record) -> str:
    """The start of the id tells it apart. A name that its user chose needs that only once it recurs."""
    info, spec = record.plan.info, record.plan.info.spec
    if spec.name and not any(study.name.startswith(printable(spec.name)) for study in info.earlier):
        return printable(info.name)
    parts = [f"{content.short_id(record.run_id or '')} {info.name}"]
    if dropped := info.data.columns_with("dropped"):
        parts.append(f"without {shorten(', '.join(dropped), 60)}")
    if info.seed:
        parts.append(f"seed {info.seed}")
    return printable(" · ".join(parts))


def of_study(run: RunEntry, record: Record, outcome: Outcome) -> RunEntry:
    name = _study_name(record)
    # The run was made before its id was known. Setting this tag renames it.
    return replace(run, name=name, tags=run.tags | {index.NAME: name, **outcome_tags(record, outcome)})


def _study_link(plan: Plan, experiment_id: str, study_id: str) -> str:
    name = markdown(f"{content.short_id(study_id)} {shorten(plan.info.name, 80)}")
    return f"[{name}]({links.run(experiment_id, study_id)})"


def of_algorithm(run: RunEntry, record: Record, outcome: Outcome, entry: Entry, experiment_id: str) -> RunEntry:
    plan, study_id = record.plan, record.run_id or ""
    score = content.with_interval(content.main_estimate(record, entry))
    own = f"**It failed:** {markdown(entry.error)}" if entry.error else markdown(f"{plan.metric.name} {score}.")
    said = " ".join(opening_lines(record, outcome))
    note = f"{own}\nStudy {_study_link(plan, experiment_id, study_id)}, as it was sealed: {said}"
    tags = {score_tag(plan.metric.name): score, index.COLOUR: colours(plan)[entry.algorithm], index.NOTE: note}
    # A param, because MLflow shows the whole of one when it is clicked.
    params = {STANDING: standing(record, outcome, entry)[:5_000]}
    # Going back to a saved view loses its columns. Of those that are left, only the dataset's can hold a score.
    estimate = content.main_estimate(record, entry)
    in_sight = f"{plan.metric.name} {number(estimate.mean)}", span(estimate.ci_low, estimate.ci_high)
    run = replace(run, tags=run.tags | tags, params=run.params | params, metrics=run.metrics | _row(record, entry))
    return replace(run, dataset=in_sight if entry.rank else None)


def _row(record: Record, entry: Entry) -> dict[str, dict[int, float]]:
    """A recommended algorithm that would lie below the first screen goes on top."""
    names, chosen = [one.algorithm for one in record.result.leaderboard], record.result.verdict.recommended
    if chosen not in names[_ROWS_IN_SIGHT:]:
        return {}
    return {ROW: {0: 1.0 + sorted(names, key=lambda name: name != chosen).index(entry.algorithm)}}


def of_fold(run: RunEntry, plan: Plan, split: Split, fits: Sequence[Fit]) -> RunEntry:
    note = f"Fold {split.index + 1} of {len(plan.splits):,}"
    if plan.splits[-1].repeat and any(other.fold for other in plan.splits[:2]):
        note += f": part {split.fold + 1} of repeat {split.repeat + 1}"
    note += ". The params split, repeat and fold count from 0."
    failures = [f"{fit.algorithm}: {one}" for fit in fits for one in fit.warnings if one.startswith(HOOK_FAILED)]
    files = [f"Among its artifacts, from on_fit: {listing(names, 30)}."] if (names := own_files(fits)) else []
    note = shorten("\n\n".join([note, *map(markdown, [*files, *failures])]), 5_000)
    params = {"fold_number": str(split.index + 1)}
    if plan.info.times:
        periods = {"trained_on": plan.period(split.train), "tested_on": plan.period(split.test)}
        params |= {name: " to ".join(period) for name, period in periods.items()}
    return replace(
        run, tags=run.tags | {index.DATA: plan.info.data.sha256, index.NOTE: note}, params=run.params | params
    )


def of_model(
    run: RunEntry, record: Record, outcome: Outcome, decision: Decision | None, all_rows: bool, experiment_id: str
) -> RunEntry:
    """Its version in the registry gets the same description and scores."""
    plan, result, metric, name = record.plan, record.result, record.plan.metric.name, outcome.ships or ""
    overruled = "no"
    if decision and "overruled" in outcome.reasons:
        said = f"{outcome.status} ({', '.join(outcome.objections)})"
        overruled = shorten(printable(f"{decision.user} overruled the outcome {said}: {decision.reason}"), 500)
    score = f"{content.metric_in_units(plan)} {content.with_interval(result.entry(name).estimates[metric])}"
    score = f"INFLATED {score}" if "inflated" in outcome.reasons else score
    final, final_score = result.final_test, "not final-tested"
    if final and name in final.estimates:
        rows = counted(final.n_rows, "final test row")
        final_score = f"{metric} {content.with_interval(final.estimates[name][metric])} on {rows}"
    others = [f"{other} {content.with_interval(one)}" for other, one in result.entry(name).estimates.items()][1:]
    advice = "It was recommended" if name == result.verdict.recommended else "It was not the recommendation"
    lines = [
        f"**{markdown(overruled)}**" if overruled != "no" else "",
        markdown(f"{shorten(name, 80)}: {score} over {plan.info.scheme.label}."),
        markdown(f"Final test: {final_score}."),
        _ALL_ROWS * all_rows,
        f"{advice} in study {_study_link(plan, experiment_id, record.run_id or '')}.",
        markdown(shorten(f"Also {'; '.join(others)}.", 400)) if others else "",
    ]
    tags = {SCORE: score, FINAL_SCORE: final_score, index.OUTCOME: outcome.status, index.OVERRULED: overruled}
    tags |= {index.ALL_ROWS: _ALL_ROWS} if all_rows else {}
    tags |= {index.MARGIN: f"{outcome.claim.within:g}"} if "within-margin" in outcome.reasons else {}
    return replace(run, tags=run.tags | tags | {index.NOTE: "\n".join(filter(None, lines))})
