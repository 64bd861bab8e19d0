"""The remarks below a leaderboard."""

from collections.abc import Iterator

from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.record.plan import Plan
from tracked_harness.record.record import Record
from tracked_harness.report.text.content import thresholds_of
from tracked_harness.text import counted, listing, quoted


def notes(record: Record) -> list[str]:
    """Failures, the question that the splits answer, missing scores, reuse, tuning and warnings: each said once."""
    plan, result, lines = record.plan, record.result, _failures(record)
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
    lines += _of_the_terms(record)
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


def _failures(record: Record) -> list[str]:
    return [f"{quoted(entry.algorithm)} failed: {entry.error}" for entry in record.result.leaderboard if entry.error]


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


def _of_the_terms(record: Record) -> Iterator[str]:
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
