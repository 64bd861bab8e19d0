"""How a study is shown in MLflow: its runs, with their params, metrics and tags.

Keys may be added and renamed, but a key never changes its meaning: `verify` holds a study without a sealed index
against the keys that it shares with these.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence

import numpy as np

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.data.weights import weights_hash
from tracked_harness.record import index
from tracked_harness.record.index import RunEntry
from tracked_harness.record.plan import Plan
from tracked_harness.record.record import MAIN_PLOT, REPORT, Record
from tracked_harness.record.result import Entry, Estimate, Gap
from tracked_harness.report.runs import links
from tracked_harness.report.runs.description import link_label
from tracked_harness.report.text.summary import terms_of
from tracked_harness.resampling.splits import Split
from tracked_harness.text import key, metric_key, printable, shorten

VERDICT, ERROR, INFLATED_BY = "harness.verdict", "harness.error", "harness.inflated_by"


def lasting_keys(plan: Plan) -> set[str]:
    """Those that users' filters and scripts rely on, and that every release therefore writes."""
    keys = {
        index.PARENT,
        index.ROLE,
        index.STUDY,
        index.DATA,
        index.COMPARABLE,
        index.RECOMMENDED,
        VERDICT,
        ERROR,
        "rank",
    }
    for metric in plan.metrics:
        name = metric_key(metric.name)
        keys |= {name, f"{name}_ci_low", f"{name}_ci_high", f"by_fold/{name}"}
        keys |= {fold_score_key(metric.name, algorithm) for algorithm in plan.algorithms}
    return keys


def fold_score_key(metric: str, algorithm: str) -> str:
    return f"{metric_key(metric)}/{key(algorithm)}"


def fold_key(split: Split) -> str:
    return f"fold-{split.index}"


def algorithm_key(name: str) -> str:
    return f"algorithm-{key(name)}"


def _texts(values: Mapping[str, object]) -> dict[str, str]:
    return {name: shorten(printable(value), 5_000) for name, value in values.items() if value is not None}


def _tags(values: Mapping[str, object]) -> dict[str, str | None]:
    """Those without a value stay, as tags that the run must not have."""
    return dict.fromkeys(values) | _texts(values)


def _scalars(values: dict[str, float | None]) -> dict[str, dict[int, float]]:
    return {
        metric_key(name): {0: float(value)}
        for name, value in values.items()
        if value is not None and np.isfinite(value)
    }


def comparable_set(plan: Plan) -> str:
    """Equal for studies whose scores can be paired."""
    info = plan.info
    traits = [info.data.sha256, info.data.target, info.task, info.positive, info.scheme.sha256]
    traits += [] if plan.rows.weight is None else [weights_hash(plan.rows)]
    traits += [plan.labelling.summary] if plan.labelling.is_set else []
    return hashlib.sha256(json.dumps(traits).encode()).hexdigest()[:16]


def _comparable(plan: Plan) -> dict[str, object]:
    return {
        index.DATA: plan.info.data.sha256,
        index.SPLITS: plan.info.scheme.sha256,
        index.COMPARABLE: comparable_set(plan),
    }


def planned_study(plan: Plan) -> RunEntry:
    info, rows, environment = plan.info, plan.rows, plan.info.environment
    params = {
        "target": info.data.target,
        "task": info.task,
        "positive": None if rows.positive is None else rows.classes[rows.positive],
        "strategy": info.scheme.strategy,
        "splits": info.scheme.label,
        "n_splits": len(plan.splits),
        "n_rows": len(rows.order),
        "n_final_test": len(rows.final_test) or None,
        "n_features": len(info.data.feature_kinds),
        "seed": info.seed,
        "metric": plan.metric.name,
        "rule": info.rule,
        "margin": info.margin,
        **terms_of(plan),
        "segments": ", ".join(info.segments) or None,
        "algorithms": ", ".join(plan.algorithms),
        "data": info.data.source,
        "query": info.data.lineage.query,
        "data_sha256": info.data.sha256,
        "splits_sha256": info.scheme.sha256,
        **{role: ", ".join(info.data.columns_with(role)) or None for role in ("group", "time", "dropped")},
        **{f"version.{key(package)}": version for package, version in environment.versions.items()},
    }
    tags = {
        **info.spec.tags,
        index.PURPOSE: info.spec.description,
        index.ROLE: "study",
        index.TOKEN: info.token,
        index.USER: key(environment.user),
        index.FINAL_ROWS: info.final_rows,
        "harness.n_algorithms": len(info.algorithms) - 1,
        **_comparable(plan),
    }
    metrics = {f"splits/{name}": value for name, value in vars(info.scheme.coverage).items()}
    # The prefix keeps clear of the entry point's parameters, which `mlflow run` logs first.
    prefixed: dict[str, object] = {f"study.{name}": value for name, value in params.items()}
    return RunEntry("study", printable(info.name), _tags(tags), _texts(prefixed | info.spec.params), _scalars(metrics))


def finished_study(record: Record) -> RunEntry:
    planned, result, metric = planned_study(record.plan), record.result, record.plan.metric.name
    verdict = result.verdict
    parts = {
        "leader": verdict.leader,
        "recommended": verdict.recommended,
        "baseline": BASELINE,
        "champion": record.plan.champion,
    }
    metrics = {
        f"study/{part}_{metric}": result.entry(name).estimates[metric].mean for part, name in parts.items() if name
    }
    metrics[f"study/leader_corrected_{metric}"] = verdict.leader_corrected
    if (final := result.final_test) and final.estimates:
        metrics |= _estimate_values(f"final_test/{metric}", final.estimates[final.algorithm or ""][metric])
        for part, name in {"baseline": BASELINE, "champion": record.plan.champion}.items():
            metrics[f"final_test/{part}_{metric}"] = final.estimates[name][metric].mean if name else None
    tags = {
        index.RECOMMENDED: verdict.recommended,
        "harness.leader": verdict.leader,
        "harness.beats_baseline": verdict.beats_baseline,
        "harness.beats_champion": verdict.beats_champion,
        INFLATED_BY: ", ".join(verdict.inflated_by) or None,
        "harness.findings": ", ".join(finding.code for finding in result.findings) or None,
    }
    return RunEntry(
        "study", planned.name, planned.tags | _tags(tags), planned.params, planned.metrics | _scalars(metrics)
    )


def fold_run(plan: Plan, split: Split, fits: Sequence[Fit]) -> RunEntry:
    params: dict[str, object] = {"split": split.index, "repeat": split.repeat, "fold": split.fold}
    params |= {"n_train": split.n_train, "n_test": split.n_test, "seed": plan.info.seed}
    tags: dict[str, object] = {index.ROLE: "fold"}
    metrics: dict[str, float | None] = {}
    for fit in fits:
        name = key(fit.algorithm)
        params[f"seed/{name}"] = fit.seed
        params |= {f"chosen/{name}/{key(parameter)}": value for parameter, value in fit.chosen.items()}
        tags[f"{ERROR}.{name}"] = fit.error
        if fit.prediction:
            metrics[f"fit_seconds/{name}"] = fit.seconds
            metrics[f"threshold/{name}"] = fit.threshold
            metrics |= {f"weight/{name}/{key(member)}": weight for member, weight in fit.weights.items()}
            metrics |= {fold_score_key(metric, fit.algorithm): score for metric, score in fit.scores.items()}
        ours = {"fit_seconds", "threshold", *(metric_key(metric.name).lower() for metric in plan.metrics)}
        metrics |= {
            f"{'on_fit/' * (own.lower() in ours)}{key(own)}/{name}": value for own, value in fit.diagnostics.items()
        }
    title = f"fold {split.index + 1:0{max(2, len(str(len(plan.splits))))}}"
    return RunEntry(fold_key(split), title, _tags(tags), _texts(params), _scalars(metrics))


def _estimate_values(name: str, estimate: Estimate) -> dict[str, float | None]:
    suffixes = {"": estimate.mean, "_std": estimate.std, "_ci_low": estimate.ci_low, "_ci_high": estimate.ci_high}
    suffixes |= {"_632": estimate.b632, "_632_plus": estimate.b632_plus}
    return {name + suffix: value for suffix, value in suffixes.items()}


def _gap_values(section: str, gap: Gap | None) -> dict[str, float | None]:
    return {f"{section}/{name}": getattr(gap, name, None) for name in ("gap", "ci_low", "ci_high", "p_adjusted")}


def algorithm_run(record: Record, entry: Entry) -> RunEntry:
    plan, verdict = record.plan, record.result.verdict
    info, baseline = plan.algorithms[entry.algorithm], record.result.entry(BASELINE)
    values = {"rank": entry.rank, "fit_seconds": entry.fit_seconds}
    values |= _gap_values("vs_baseline", entry.vs_baseline) | _gap_values("vs_leader", entry.vs_leader)
    values |= _gap_values("vs_champion", entry.vs_champion)
    values |= {f"weight/{key(member)}": weight for member, weight in entry.weights.items()}
    if entry.dropped:
        values |= {"race/dropped_after": entry.dropped.after, **_gap_values("race", entry.dropped.gap)}
    for score in (score for score in record.result.segments if score.algorithm == entry.algorithm):
        level = f"{key(score.segment)}/{key(score.level)}"
        values |= {f"segment/{level}": score.mean, f"segment_gap/{level}": score.gap.gap if score.gap else None}
    series = {}
    for name, estimate in entry.estimates.items():
        values |= _estimate_values(name, estimate) | {f"baseline_{name}": baseline.estimates[name].mean}
        if steps := {step: score for step, score in enumerate(estimate.scores, 1) if score is not None}:
            series[f"by_fold/{metric_key(name)}"] = steps
    params: dict[str, object] = {key(name): value for name, value in info.params.items()}
    params |= {"harness.model": info.summary, "harness.prepared": info.handling.prepared}
    params |= {
        "harness.features": info.variant.features and ", ".join(info.variant.features),
        "harness.feature_set": info.variant.feature_set,
    }
    params |= {} if plan.rows.weight is None else {"harness.weighted": info.handling.weighted}
    for parameter, counts in entry.chosen.items():
        params[f"chosen/{key(parameter)}"] = ", ".join(f"{value} ×{count}" for value, count in counts.items())
        values[f"stability/{key(parameter)}"] = max(counts.values()) / sum(counts.values())
    sources = ", ".join(record.reused.get(entry.algorithm, ()))
    standings = {verdict.leader: "leader", verdict.recommended: "recommended"}
    tags = {
        index.ROLE: "algorithm",
        VERDICT: standings.get(entry.algorithm),
        "harness.vs_baseline": entry.vs_baseline and entry.vs_baseline.relation,
        "harness.vs_champion": entry.vs_champion and entry.vs_champion.relation,
        ERROR: entry.error,
        "harness.fitted_elsewhere": info.source.is_fitted_elsewhere or None,
        "harness.reused_from": info.reused_from.run_id if info.reused_from else sources or None,
        index.FINGERPRINT: None if plan.info.origin.kind == "joins" else record.fits[entry.algorithm, 0].fingerprint,
        **{
            f"harness.unavailable.{metric_key(name)}": score.unavailable
            for name, score in entry.estimates.items()
            if not entry.error and not entry.dropped
        },
        **_comparable(plan),
    }
    status = "FAILED" if entry.has_failed_fits else "FINISHED"
    name = printable(entry.algorithm)
    return RunEntry(
        algorithm_key(entry.algorithm), name, _tags(tags), _texts(params), _scalars(values) | series, status
    )


def model_run(record: Record, name: str, threshold: float | None = None) -> RunEntry:
    values: dict[str, float | None] = {index.THRESHOLD: threshold}
    final = record.result.final_test.estimates.get(name, {}) if record.result.final_test else {}
    for section, estimates in (("cross_validated", record.result.entry(name).estimates), ("final_test", final)):
        for metric, estimate in estimates.items():
            values |= _estimate_values(f"{section}/{metric}", estimate)
    tags = {index.ROLE: "model", index.SEAL: record.seal, "harness.algorithm": key(name)}
    return RunEntry(f"model-{key(name)}", printable(f"model: {name}"), _tags(tags), metrics=_scalars(values))


def linked_description(text: str, record: Record, experiment_id: str, run_ids: Mapping[str, str]) -> str:
    """`run_ids` has the id of each child by its key."""
    study_id = record.run_id or ""
    targets = {
        link_label(place): links.run(experiment_id, run_ids[algorithm_key(entry.algorithm)])
        for place, entry in enumerate(record.result.leaderboard)
    }
    targets["plot"] = f"get-artifact?path={MAIN_PLOT}&run_uuid={record.run_id}"
    targets["report"] = f"{links.run(experiment_id, study_id)}/artifacts/{REPORT}"
    targets["board"] = links.leaderboard(experiment_id, study_id)
    definitions = "\n".join(f"[{label}]: {target}" for label, target in targets.items() if f"][{label}]" in text)
    return f"{text}\n\n{definitions}"
