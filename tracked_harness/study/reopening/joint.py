"""Several studies as one leaderboard."""

from collections.abc import Sequence
from dataclasses import replace

from tracked_harness import findings
from tracked_harness.algorithms.candidate import Candidate, FittedIn, with_champion
from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.data.weights import weights_hash
from tracked_harness.errors import InputError
from tracked_harness.inference.verdict.infer import infer
from tracked_harness.record.plan import Fits
from tracked_harness.record.record import Record
from tracked_harness.report.text.wording import worded
from tracked_harness.scoring.prediction import distance
from tracked_harness.study.reopening.added_columns import have_same_rows
from tracked_harness.study.reopening.extend import judged_by, require_kept_scores
from tracked_harness.text import quoted


def joint_record(records: Sequence[Record], metrics: Sequence[object]) -> Record:
    """One paired comparison of all their algorithms. An algorithm with the same name and predictions counts once."""
    first = records[0]
    for other in records[1:]:
        _require_alike(first, other)
    kept: list[tuple[Record, Candidate]] = []
    for record in records:
        for info in record.plan.info.algorithms:
            if not any(seen.name == info.name and _same_predictions(one, record, info.name) for one, seen in kept):
                kept.append((record, info))
    names = [info.name for _, info in kept]
    infos, fits, champions = [], Fits(), list[str]()
    dropped: dict[str, int] = {}
    for record, info in kept:
        name = info.name if names.count(info.name) == 1 else f"{info.name} ({(record.run_id or '')[:8]})"
        champions += [name] if info.name == record.plan.champion else []
        infos.append(replace(info, name=name, reused_from=_origin(record, info)))
        steps = [step for step in record.plan.steps if record.plan.calls_for(info.name, step)]
        fits |= {(name, step): replace(record.fits[info.name, step], algorithm=name) for step in steps}
        dropped |= {name: record.plan.dropped[info.name]} if info.name in record.plan.dropped else {}
    title = f"{len(records)} studies · {first.plan.info.scheme.label}"
    plan = judged_by(
        replace(first.plan, dropped=dropped),
        metrics,
        race=None,
        name=title,
        algorithms=with_champion(tuple(infos), next(iter(champions), None)),
    )
    for record in records:
        require_kept_scores(plan, record.plan)
    fits = plan.all_scored(fits)
    found = [
        *findings.find("studies", findings.Evidence(plan, sources=[record.plan for record in records])),
        *plan.info.findings,
        *(finding for record in records for finding in findings.without("metric", record.result.findings)),
    ]
    result = replace(infer(plan, fits), findings=tuple(dict.fromkeys(found)))
    return Record(plan, fits, worded(plan, fits, result))


def _origin(record: Record, info: Candidate) -> FittedIn:
    origin = info.reused_from or FittedIn(record.run_id or "", record.seal or "")
    return origin if origin.name else replace(origin, name=info.name, seed=record.plan.info.seed)


def _same_predictions(first: Record, second: Record, name: str) -> bool:
    ours, theirs = (record.plan.fits_of(name, record.fits) for record in (first, second))
    if name == BASELINE or len(ours) != len(theirs):
        return name == BASELINE
    return all(distance(one.prediction, other.prediction) == 0 for one, other in zip(ours, theirs, strict=True))


def _require_alike(first: Record, other: Record) -> None:
    def traits(record: Record) -> dict[str, str]:
        info = record.plan.info
        return {
            "data": f"{info.data.sha256[:12]}, {info.data.n_rows:,} rows",
            "target": f"{quoted(info.data.target)}, {info.task}",
            "positive class": "none" if info.positive is None else quoted(info.classes[info.positive]),
            "weights": "none" if record.plan.rows.weight is None else weights_hash(record.plan.rows)[:12],
            "costs and thresholds": record.plan.labelling.summary,
            "splits": f"{info.scheme.label}, seed {info.seed}, {info.scheme.sha256[:12]}",
        }

    ours, theirs = traits(first), traits(other)
    one, two = first.plan.info, other.plan.info
    unlike = [name for name in ours if name not in ("data", "splits") and ours[name] != theirs[name]]
    if not have_same_rows(one.data, two.data):
        unlike.insert(0, "data")
    if one.scheme.sha256 != two.scheme.sha256:
        unlike.append("splits")
    if unlike:
        differences = " and in ".join(f"{name} ({ours[name]}; against {theirs[name]})" for name in unlike)
        raise InputError(
            f"Studies {first.run_id} and {other.run_id} cannot be paired: they differ in {differences}. To put an "
            f"algorithm on the first one's splits, run: tracked-harness run --extend {first.run_id} -a ALGORITHM"
        )
