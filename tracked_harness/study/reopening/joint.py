"""Several studies as one leaderboard."""

from collections.abc import Sequence
from dataclasses import replace

from tracked_harness import findings
from tracked_harness.algorithms.candidate import Candidate, with_champion
from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.data.weights import weights_hash
from tracked_harness.errors import InputError
from tracked_harness.inference.verdict.infer import infer
from tracked_harness.outcome.inheritance import Parent, with_inheritance
from tracked_harness.record.plan import FINAL, Fits, Plan
from tracked_harness.record.record import Record
from tracked_harness.scoring.prediction import distance
from tracked_harness.study.reopening.added_columns import have_same_rows
from tracked_harness.study.reopening.extend import judged_by, require_kept_scores, reused
from tracked_harness.study.reopening.stored import champion_alias
from tracked_harness.study.running.fit import recorded
from tracked_harness.text import quoted

_NOT_INHERITED: dict[str, object] = {"refit": False, "register_as": None, "extend": None, "accept": {}}


def joint_record(parents: Sequence[Parent], metrics: Sequence[object]) -> Record:
    """One paired comparison of all their algorithms. An algorithm with the same name and predictions counts once."""
    records = [parent.record for parent in parents]
    first = records[0]
    for other in records[1:]:
        _require_alike(first, other)
    twins: list[tuple[Candidate, list[Record]]] = []
    for record in records:
        for info in record.plan.info.algorithms:
            same = (
                one for seen, one in twins if seen.name == info.name and _same_predictions(one[0], record, info.name)
            )
            if holders := next(same, None):
                holders.append(record)
            else:
                twins.append((info, [record]))
    names = [info.name for info, _ in twins]
    infos, fits, champions, dropped = [], Fits(), dict[str, str | None](), dict[str, int]()
    joined = {
        (info.name, one): info.name if names.count(info.name) == 1 else f"{info.name} ({(holders[0].run_id or '')[:8]})"
        for info, holders in twins
        for one in holders
    }
    for info, holders in twins:
        record = holders[0]
        name, members = joined[info.name, record], tuple(joined[member, record] for member in info.members)
        if info.name == record.plan.champion:  # an alias binds, whichever of them gave it
            champions[name] = next(
                filter(None, (champion_alias(one.plan) for one in holders)), record.plan.info.spec.champion
            )
        infos.append(replace(_as_joined(info, record, records), name=name, members=members))
        made = [fit for fit in record.fits.values() if fit.algorithm == info.name and fit.split != FINAL]
        made += _final_fits(info, holders, first)[:1]
        fits |= {(name, fit.split): replace(fit, algorithm=name) for fit in made}
        dropped |= {name: record.plan.dropped[info.name]} if info.name in record.plan.dropped else {}
    champion, given_as = next(iter(champions.items()), (None, None))
    plan = judged_by(
        replace(first.plan, dropped=dropped),
        metrics,
        race=None,
        accepted=(),
        name=f"{len(records)} studies · {first.plan.info.scheme.label}",
        spec=first.plan.info.spec.model_copy(update=_NOT_INHERITED | {"champion": given_as}),
        algorithms=with_champion(tuple(infos), champion),
    )
    for record in records:
        require_kept_scores(plan, record.plan)
    found = [
        *findings.find("studies", findings.Evidence(plan, sources=[record.plan for record in records])),
        *plan.info.findings,
        *(finding for record in records for finding in findings.without("metric", record.result.findings)),
    ]
    plan = with_inheritance(plan.with_info(findings=tuple(found)), "joins", parents)
    fits = plan.all_scored(fits)
    return recorded(plan, fits, infer(plan, fits))


def _as_joined(info: Candidate, record: Record, records: Sequence[Record]) -> Candidate:
    """With the name, the seed and the columns that it was fitted with."""
    origin = reused(record, info).reused_from
    assert origin
    origin = origin if origin.name else replace(origin, name=info.name, seed=record.plan.info.seed)
    own = record.plan.info.data.feature_kinds
    if any(one.plan.info.data.feature_kinds.keys() != own.keys() for one in records):
        info = info.kept_to(own)
    return replace(info, reused_from=origin)


def _final_fits(info: Candidate, holders: Sequence[Record], first: Record) -> list[Fit]:
    """Those that were made for the first study's final rows."""

    def final_rows(plan: Plan) -> tuple[str | None, bytes, int]:
        return plan.info.data.final_sha256, plan.rows.final_test.tobytes(), plan.info.seed

    alike = [one for one in holders if final_rows(one.plan) == final_rows(first.plan)]
    return [one.fits[info.name, FINAL] for one in alike if (info.name, FINAL) in one.fits]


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
