"""The phrases that several views share, as plain text. A view only escapes them and lays them out."""

from collections.abc import Sequence

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.algorithms.champion import CHAMPION
from tracked_harness.algorithms.recipes.recipe import module_of
from tracked_harness.findings.inflation import inflated_by
from tracked_harness.record.plan import Listing, Plan
from tracked_harness.record.record import Record
from tracked_harness.record.result import Entry, Estimate
from tracked_harness.report.text.inflation import with_warning
from tracked_harness.system import system
from tracked_harness.text import counted, number, printable, quoted, shorten, span

MOST_CONTENDERS = 8  # in one plot


def ranked(record: Record) -> list[Entry]:
    return [entry for entry in record.result.leaderboard if entry.rank]


def contenders(record: Record, decided: str | None = None) -> list[str]:
    """The ranked algorithms that are no mere yardstick: the chosen one, those that could be best, then the rest."""
    verdict = record.result.verdict
    names = [entry.algorithm for entry in ranked(record) if not record.plan.algorithms[entry.algorithm].is_reference]
    return sorted(
        names, key=lambda name: (name != decided, name != verdict.recommended, name not in verdict.could_be_best)
    )


def is_inflated(record: Record) -> bool:
    return bool(inflated_by(record.plan.unaccepted(record.result.findings)))


def verdict_text(record: Record) -> str:
    """As it was stored. One that was stored without the warning that its findings call for gets it."""
    verdict, findings = record.result.verdict, record.plan.unaccepted(record.result.findings)
    return f"On the splits: {verdict.text if verdict.inflated_by else with_warning(verdict.text, findings)}"


def metric_in_units(plan: Plan, name: str | None = None) -> str:
    """An error of a number is in the target's units, which its name stands for."""
    name = name or plan.metric.name
    has_units = name in ("rmse", "mae", "medae", "max_error") or name.startswith("pinball")
    return f"{name} ({shorten(plan.info.data.target, 40)})" if has_units and not plan.rows.classes else name


def main_estimate(record: Record, entry: Entry) -> Estimate:
    return entry.estimates[record.plan.metric.name]


def headline(plan: Plan) -> str:
    info, rows = plan.info, plan.rows
    task = "regression" if not rows.classes else f"{len(rows.classes)} classes"
    positive = "" if rows.positive is None else f", positive class {quoted(rows.classes[rows.positive])}"
    weights = "" if rows.weight is None else f"weighted by {quoted(info.spec.weight)}, "
    direction = "higher" if plan.metric.greater_is_better else "lower"
    return (
        f"{counted(len(rows.order), 'row')}, target {quoted(info.data.target)} ({task}{positive}), "
        f"{weights}{info.scheme.label}, seed {info.seed}; {direction} {plan.metric.name} is better"
    )


def with_interval(score: Estimate) -> str:
    if score.mean is None:
        return "not available"
    return number(score.mean) + ("" if score.ci_low is None else f" ({span(score.ci_low, score.ci_high)})")


def coverage(plan: Plan) -> str:
    seen = plan.info.scheme.coverage
    side = "out of bag" if plan.has_apparent_fit else "tested"
    return (
        f"{counted(len(plan.splits), 'split')}, with {seen.test_share:.1%} of the rows in each {side} on average; "
        f"{counted(seen.never_tested, 'row')} never tested, {seen.never_trained:,} never trained on"
    )


def short_id(run_id: str) -> str:
    return run_id[:6]


def what_else_was_tried(plan: Plan, others: Sequence[Listing]) -> str:
    if not others:
        return "The store holds no other study of this data."
    seeds = {str(plan.info.seed), *(study.seed for study in others)}
    tried = sum(study.n_algorithms for study in others)
    return (
        f"The store holds {counted(len(others), 'other study', 'other studies')} of this data "
        f"({sum(study.deleted for study in others)} deleted), which ran {counted(tried, 'algorithm')} in all. "
        f"With this one, {counted(len(seeds), 'seed')} {'was' if len(seeds) == 1 else 'were'} tried."
    )


def command(verb: str, run_id: str, *options: str) -> str:
    return printable(system.join_command(["tracked-harness", verb, run_id, *options]))


def trust_options(plan: Plan) -> list[str]:
    paths = [path for algorithm in plan.info.algorithms for path in algorithm.code]
    modules = {module_of(path).partition(".")[0] for path in paths} - {"__main__"}
    modules |= {one.source.address or "" for one in plan.info.algorithms if one.source.kind == "stored model"}
    return [part for module in sorted(modules) for part in ("--trust", module)]


def thresholds_of(record: Record, name: str) -> list[float]:
    return [fit.threshold for fit in record.plan.fits_of(name, record.fits) if fit.threshold is not None]


def champion_source(plan: Plan) -> str | None:
    """The column or the model, unless the champion is one of the study's algorithms."""
    champion = plan.algorithms[plan.reference]
    return champion.source.address if champion.is_fixed_champion else None


def shown_name(name: str) -> str:
    return f"the {name}" if name in (BASELINE, CHAMPION) else shorten(printable(name), 60)


def shown_names(names: Sequence[str], joint: str = "and") -> str:
    shown = [shown_name(name) for name in names[:3]]
    *first, last = shown if len(names) <= 3 else [*shown[:2], f"{len(names) - 2} others"]
    return f"{', '.join(first)} {joint} {last}" if first else last
