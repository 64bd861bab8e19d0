"""A plan as a list of facts, for a dry run and the report."""

from collections.abc import Iterator

from tracked_harness.record.plan import Plan
from tracked_harness.report.text.content import champion_source, coverage
from tracked_harness.text import counted, listing, quoted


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
        *_terms(plan),
        ("rule", f"{info.rule} on {plan.metric.name}{margin}"),
        ("fits", f"{plan.n_fits:,}" + (f", {inner:,} of them inside searches" if inner else "")),
    ]


def _terms(plan: Plan) -> Iterator[tuple[str, str]]:
    labelling = plan.labelling
    if plan.champion:
        source = champion_source(plan)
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
