"""What every view says, as plain text. The views only escape it and lay it out."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.recipes.recipe import module_of
from tracked_harness.findings.inflation import inflated_by
from tracked_harness.record.plan import Listing, Plan
from tracked_harness.record.record import Record
from tracked_harness.record.result import Entry, Estimate, Gap
from tracked_harness.report.text import terms
from tracked_harness.report.text.inflation import with_warning
from tracked_harness.system import system
from tracked_harness.text import counted, listing, number, printable, quoted, shorten, span


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    note: str = ""

    def __bool__(self) -> bool:
        return bool(self.rows)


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


def _gap_cell(gap: Gap | None) -> str:
    return "" if gap is None else f"{number(gap.gap, signed=True)} {gap.relation}"


def leaderboard(record: Record) -> Grid:
    rows = []
    for entry in record.result.leaderboard:
        score = main_estimate(record, entry)
        missing: str = "not available" if entry.status == "finished" else entry.status
        missing += f" after {counted(entry.dropped.after, 'split')}" if entry.dropped else ""
        cells = (
            [missing, "", ""]
            if score.mean is None
            else [number(score.mean), number(score.std), span(score.ci_low, score.ci_high)]
        )
        mark = " (fitted elsewhere)" * record.plan.algorithms[entry.algorithm].source.is_fitted_elsewhere
        rows.append([str(entry.rank or ""), entry.algorithm, *cells, _gap_cell(entry.vs_baseline) + mark])
    return Grid(
        ["rank", "algorithm", metric_in_units(record.plan), "std", "95% interval", "against the baseline"], rows
    )


def with_interval(score: Estimate) -> str:
    if score.mean is None:
        return "not available"
    return number(score.mean) + ("" if score.ci_low is None else f" ({span(score.ci_low, score.ci_high)})")


def other_metrics(record: Record, intervals: bool) -> Grid | None:
    def cell(score: Estimate) -> str:
        if score.mean is None:
            return "not available"
        spread = "" if score.std is None else f" ± {number(score.std)}"
        return number(score.mean) + spread + (f" ({span(score.ci_low, score.ci_high)})" if intervals else "")

    names = list(record.result.methods)[1:]
    entries = [entry for entry in record.result.leaderboard if entry.status == "finished"]
    rows = [[entry.algorithm, *(cell(entry.estimates[name]) for name in names)] for entry in entries]
    note = "Mean ± standard deviation (95% interval)." if intervals else ""
    return (
        Grid(["algorithm", *(metric_in_units(record.plan, name) for name in names)], rows, "Other metrics", note)
        if names
        else None
    )


def final_scores(record: Record) -> Grid | None:
    if not (final := record.result.final_test) or not final.estimates:
        return None
    metrics = next(iter(final.estimates.values()))
    rows = [
        [metric_in_units(record.plan, metric), *(with_interval(own[metric]) for own in final.estimates.values())]
        for metric in metrics
    ]
    return Grid(["metric", *final.estimates], rows, f"On the {counted(final.n_rows, 'final test row')}")


def gaps_to_leader(record: Record) -> Grid:
    gaps = [entry.vs_leader for entry in record.result.leaderboard if entry.vs_leader]
    rows = [
        [gap.first, number(gap.gap, signed=True), span(gap.ci_low, gap.ci_high), number(gap.p_adjusted), gap.relation]
        for gap in gaps
    ]
    note = "Each interval is for its own pair. The p-values, which decide, are adjusted by Holm's method."
    return Grid(
        ["algorithm", f"gap in {metric_in_units(record.plan)}", "95% interval", "adjusted p", "it is"], rows, note=note
    )


def bootstrap_estimates(record: Record) -> Grid:
    rows = [
        [entry.algorithm, name, number(score.mean), number(score.b632), number(score.b632_plus)]
        for entry in record.result.leaderboard
        for name, score in entry.estimates.items()
        if score.b632 is not None
    ]
    return Grid(["algorithm", "metric", "out-of-bag (ranked on)", ".632", ".632+"], rows, "Bootstrap estimates")


def _lacks_some_scores(record: Record, metric: str) -> bool:
    is_root = any(one.root_of for one in record.plan.metrics if one.name == metric)  # its square stands in
    return not is_root and any(None in entry.estimates[metric].scores for entry in record.result.leaderboard)


def _how_it_was_fitted(plan: Plan, algorithm: Candidate) -> list[str]:
    """Named algorithms are always prepared, so that is worth saying only beside others."""
    all_are_named = all(one.source.kind == "catalogue" or one.source.is_fixed for one in plan.info.algorithms)
    facts = ["The columns were prepared for {}."] if algorithm.handling.prepared and not all_are_named else []
    return facts + (
        ["It is taken on trust that {} learnt nothing from these rows."] if algorithm.handling.pretrained else []
    )


def failures(record: Record) -> list[str]:
    return [f"{quoted(entry.algorithm)} failed: {entry.error}" for entry in record.result.leaderboard if entry.error]


def notes(record: Record) -> list[str]:
    """Failures, the question that the splits answer, missing scores, reuse, tuning and warnings: each said once."""
    plan, result, lines = record.plan, record.result, failures(record)
    lines += filter(None, [plan.info.scheme.question])
    shared: dict[str, list[str]] = {}
    for entry in result.leaderboard:
        for name, score in entry.estimates.items():
            if score.unavailable and not entry.error and not entry.dropped:
                shared.setdefault(f"{name} is not available for {{}}: {score.unavailable}.", []).append(entry.algorithm)
        for fact in _how_it_was_fitted(plan, plan.algorithms[entry.algorithm]):
            shared.setdefault(fact, []).append(entry.algorithm)
        if origin := plan.algorithms[entry.algorithm].reused_from:
            shared.setdefault(f"The predictions of {{}} come from study {origin.run_id}.", []).append(entry.algorithm)
        for source, count in record.reused.get(entry.algorithm, {}).items():
            fact = f"Reused {counted(count, 'fit')} each of {{}} from study {source}."
            shared.setdefault(fact, []).append(entry.algorithm)
    lines += [line.replace("{}", listing(names), 1) for line, names in shared.items()]
    lines += [f"{name}: {method}" for name, method in result.methods.items() if _lacks_some_scores(record, name)]
    lines += terms.notes(record)
    warned: dict[str, dict[str, int]] = {}
    for entry in result.leaderboard:
        for warning, count in entry.warnings.items():
            warned.setdefault(warning, {})[entry.algorithm] = count
        if entry.weights:
            heaviest = sorted(entry.weights.items(), key=lambda pair: -pair[1])
            shares = [f"{share:.2f} {name}" for name, share in heaviest if share >= 0.005]
            lines.append(f"{entry.algorithm} = {' + '.join(shares)}")
        if entry.chosen:
            choices = [
                f"{name}={next(iter(seen))} ({next(iter(seen.values()))} of {len(plan.splits)} splits)"
                for name, seen in entry.chosen.items()
            ]
            lines.append(f"The search in {quoted(entry.algorithm)} most often chose {', '.join(choices)}.")
    for warning, counts in list(warned.items())[:10]:
        lines.append(f"Warning in {counted(sum(counts.values()), 'fit')} of {listing(counts)}: {warning}")
    if len(warned) > 10:
        lines.append(f"{len(warned) - 10} more warnings are in the record's result.json.")
    return lines


def coverage(plan: Plan) -> str:
    seen = plan.info.scheme.coverage
    side = "out of bag" if plan.has_apparent_fit else "tested"
    return (
        f"{counted(len(plan.splits), 'split')}, with {seen.test_share:.1%} of the rows in each {side} on average; "
        f"{counted(seen.never_tested, 'row')} never tested, {seen.never_trained:,} never trained on"
    )


def plan_facts(plan: Plan) -> list[tuple[str, str]]:
    info, rows = plan.info, plan.rows
    facts = [("data", f"{info.data.source}, {counted(info.data.n_rows, 'row')}"), ("SHA-256", info.data.sha256)]
    words = {name: ", ".join(map("=".join, getattr(info.spec, name).items())) for name in ("tags", "params")}
    said = {"query": info.data.lineage.query, "description": info.spec.description, **words}
    facts += [(name, text) for name, text in said.items() if text]
    facts += [("read as", " ".join(info.data.notes))] if info.data.notes else []
    facts.append(("task", f"{info.task}, because {info.data.task_reason}"))
    if rows.classes:
        counts = [f"{quoted(label)} {count:,}" for label, count in zip(rows.classes, rows.class_counts, strict=True)]
        facts.append(("classes", ", ".join(counts)))
    facts += [] if rows.positive is None else [("positive class", quoted(rows.classes[rows.positive]))]
    facts += [("final test", f"{counted(len(rows.final_test), 'row')} set aside")] if len(rows.final_test) else []
    inner = sum(algorithm.inner_fits for algorithm in info.algorithms if not algorithm.reused_from) * len(plan.steps)
    margin = "" if info.margin is None else f", margin {info.margin:g}"
    return [
        *facts,
        ("strategy", f"{info.scheme.label}, because {info.scheme.reason}"),
        *([("question", info.scheme.question)] if info.scheme.question else []),
        ("splits", coverage(plan)),
        (
            "algorithms",
            ", ".join(one.name + (" (prepared)" if one.handling.prepared else "") for one in info.algorithms),
        ),
        ("metrics", ", ".join(metric.name for metric in plan.metrics)),
        *terms.plan_facts(plan),
        ("rule", f"{info.rule} on {plan.metric.name}{margin}"),
        ("fits", f"{plan.n_fits:,}" + (f", {inner:,} of them inside searches" if inner else "")),
    ]


def columns(plan: Plan) -> Grid:
    rows = [[column.name, column.kind, column.role, f"{column.missing:,}"] for column in plan.info.data.columns]
    return Grid(["column", "type", "role", "missing"], rows)


def studies(listings: Sequence[Listing]) -> Grid:
    header = ["id", "started (UTC)", "user", "experiment", "study", "seed", "algorithms", "status"]
    rows = [
        [
            *(one.run_id[:12], one.started[:16].replace("T", " "), one.user, one.experiment),
            *(one.name.removeprefix(f"{short_id(one.run_id)} "), one.seed, str(one.n_algorithms)),
            *(one.status + (", deleted" if one.deleted else ""), one.recommended or "", one.decided or ""),
        ]
        for one in listings
    ]
    return Grid([*header, "recommended", "decided"], rows)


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
