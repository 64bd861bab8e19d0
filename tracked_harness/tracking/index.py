"""The runs, params, metrics and tags that stand for a record. The writer logs them; `verify` expects them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tracked_harness.algorithms.catalogue import BASELINE
from tracked_harness.algorithms.fitting import Fit
from tracked_harness.analysis.result import Entry, Estimate, Gap
from tracked_harness.plan import Plan
from tracked_harness.record.record import MAIN_PLOT, REPORT, Record
from tracked_harness.report.description import link_label
from tracked_harness.resampling.splits import Split
from tracked_harness.text import key, printable, shorten

ROLE, STUDY, KEY, TOKEN, SEAL = (f"harness.{name}" for name in ("role", "study", "key", "token", "seal"))
ID, OWNER, HEARTBEAT, DECISION = (f"harness.{name}" for name in ("id", "owner", "heartbeat", "decision"))
DATA, FINAL_ROWS, USER, RECOMMENDED = (f"harness.{name}" for name in ("data", "final_rows", "user", "recommended"))
COMPARABLE = "harness.comparable"
PARENT, NOTE = "mlflow.parentRunId", "mlflow.note.content"
SPLIT_FILE, FITS_FILE = "split.json", "fits.npz"
_MOST_LISTED = 50


@dataclass(frozen=True)
class RunEntry:
    key: str  # unique among a study's runs
    name: str
    tags: dict[str, str]
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, dict[int, float]] = field(default_factory=dict)  # by name, then by step
    status: str = "FINISHED"


def fold_key(split: Split) -> str:
    return f"fold-{split.index}"


def algorithm_key(name: str) -> str:
    return f"algorithm-{key(name)}"


def _texts(values: Mapping[str, object]) -> dict[str, str]:
    return {name: shorten(printable(value), 5_000) for name, value in values.items() if value is not None}


def _scalars(values: dict[str, float | None]) -> dict[str, dict[int, float]]:
    return {name: {0: float(value)} for name, value in values.items() if value is not None and np.isfinite(value)}


def comparable_set(plan: Plan) -> str:
    """Equal for studies whose scores can be paired."""
    info = plan.info
    traits = [info.data.sha256, info.data.target, info.task, info.positive, info.scheme.sha256]
    return hashlib.sha256(json.dumps(traits).encode()).hexdigest()[:16]


def _comparable(plan: Plan) -> dict[str, object]:
    return {DATA: plan.info.data.sha256, "harness.splits": plan.info.scheme.sha256, COMPARABLE: comparable_set(plan)}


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
        "algorithms": ", ".join(plan.algorithms),
        "data": info.data.source,
        "data_sha256": info.data.sha256,
        "splits_sha256": info.scheme.sha256,
        **{role: ", ".join(info.data.columns_with(role)) or None for role in ("group", "time", "dropped")},
        **{f"version.{key(package)}": version for package, version in environment.versions.items()},
    }
    tags = {
        ROLE: "study",
        TOKEN: info.token,
        USER: key(environment.user),
        FINAL_ROWS: info.final_rows,
        "harness.n_algorithms": len(info.algorithms) - 1,
        **_comparable(plan),
    }
    metrics = {f"splits/{name}": value for name, value in vars(info.scheme.coverage).items()}
    # The prefix keeps clear of the entry point's parameters, which `mlflow run` logs first.
    prefixed: dict[str, object] = {f"study.{name}": value for name, value in params.items()}
    return RunEntry("study", printable(info.name), _texts(tags), _texts(prefixed), _scalars(metrics))


def finished_study(record: Record) -> RunEntry:
    planned, result, metric = planned_study(record.plan), record.result, record.plan.metric.name
    verdict = result.verdict
    parts = {"leader": verdict.leader, "recommended": verdict.recommended, "baseline": BASELINE}
    metrics = {
        f"study/{part}_{metric}": result.entry(name).estimates[metric].mean for part, name in parts.items() if name
    }
    metrics[f"study/leader_corrected_{metric}"] = verdict.leader_corrected
    if (final := result.final_test) and final.estimates:
        metrics |= _estimate_values(f"final_test/{metric}", final.estimates[final.algorithm or ""][metric])
        metrics[f"final_test/baseline_{metric}"] = final.estimates[BASELINE][metric].mean
    tags = {
        SEAL: record.seal,
        RECOMMENDED: verdict.recommended,
        "harness.leader": verdict.leader,
        "harness.beats_baseline": verdict.beats_baseline,
        "harness.findings": ", ".join(finding.code for finding in result.findings) or None,
    }
    return RunEntry(
        "study", planned.name, planned.tags | _texts(tags), planned.params, planned.metrics | _scalars(metrics)
    )


def fold_run(plan: Plan, split: Split, fits: Sequence[Fit]) -> RunEntry:
    params: dict[str, object] = {"split": split.index, "repeat": split.repeat, "fold": split.fold}
    params |= {"n_train": split.n_train, "n_test": split.n_test, "seed": plan.info.seed}
    tags: dict[str, object] = {ROLE: "fold"}
    metrics: dict[str, float | None] = {}
    actual = plan.rows.actual[split.test]
    for fit in fits:
        name = key(fit.algorithm)
        params[f"seed/{name}"] = fit.seed
        params |= {f"chosen/{name}/{key(parameter)}": value for parameter, value in fit.chosen.items()}
        tags[f"harness.error.{name}"] = fit.error
        if fit.prediction:
            metrics[f"fit_seconds/{name}"] = fit.seconds
            for metric in plan.metrics:
                if metric.is_computable:
                    metrics[f"{metric.name}/{name}"] = metric.score(actual, fit.prediction, plan.rows)
    title = f"fold {split.index + 1:0{max(2, len(str(len(plan.splits))))}}"
    return RunEntry(fold_key(split), title, _texts(tags), _texts(params), _scalars(metrics))


def split_file(split: Split) -> bytes:
    """Listing the training rows of every leave-one-out split would take space in the square of the rows."""
    train: object = "listed in the study's splits.parquet"
    if split.n_train <= _MOST_LISTED * max(split.n_test, 5):
        train = split.train.tolist()
    facts = {
        "split": split.index,
        "repeat": split.repeat,
        "fold": split.fold,
        "train": train,
        "test": split.test.tolist(),
    }
    return json.dumps(facts, separators=(",", ":")).encode()


def _estimate_values(name: str, estimate: Estimate) -> dict[str, float | None]:
    suffixes = {"": estimate.mean, "_std": estimate.std, "_ci_low": estimate.ci_low, "_ci_high": estimate.ci_high}
    suffixes |= {"_632": estimate.b632, "_632_plus": estimate.b632_plus}
    return {name + suffix: value for suffix, value in suffixes.items()}


def _gap_values(section: str, gap: Gap | None) -> dict[str, float | None]:
    return (
        {f"{section}/{name}": getattr(gap, name) for name in ("gap", "ci_low", "ci_high", "p_adjusted")} if gap else {}
    )


def algorithm_run(record: Record, entry: Entry) -> RunEntry:
    plan, verdict = record.plan, record.result.verdict
    info, baseline = plan.algorithms[entry.algorithm], record.result.entry(BASELINE)
    values = {"rank": entry.rank, "fit_seconds": entry.fit_seconds}
    values |= _gap_values("vs_baseline", entry.vs_baseline) | _gap_values("vs_leader", entry.vs_leader)
    series = {}
    for name, estimate in entry.estimates.items():
        values |= _estimate_values(name, estimate) | {f"baseline_{name}": baseline.estimates[name].mean}
        if steps := {step: score for step, score in enumerate(estimate.scores, 1) if score is not None}:
            series[f"by_fold/{name}"] = steps
    params: dict[str, object] = {key(name): value for name, value in info.params.items()}
    params |= {"harness.model": info.summary, "harness.prepared": info.prepared}
    for parameter, counts in entry.chosen.items():
        params[f"chosen/{key(parameter)}"] = ", ".join(f"{value} ×{count}" for value, count in counts.items())
        values[f"stability/{key(parameter)}"] = max(counts.values()) / sum(counts.values())
    standing = (
        "recommended"
        if entry.algorithm == verdict.recommended
        else "leader"
        if entry.algorithm == verdict.leader
        else None
    )
    tags = {
        ROLE: "algorithm",
        "harness.verdict": standing,
        "harness.vs_baseline": entry.vs_baseline and entry.vs_baseline.relation,
        "harness.error": entry.error,
        "harness.reused_from": info.reused_from and info.reused_from.run_id,
        **{
            f"harness.unavailable.{name}": score.unavailable
            for name, score in entry.estimates.items()
            if not entry.error
        },
        **_comparable(plan),
    }
    status = "FINISHED" if entry.status == "finished" else "FAILED"
    name = printable(entry.algorithm)
    return RunEntry(
        algorithm_key(entry.algorithm), name, _texts(tags), _texts(params), _scalars(values) | series, status
    )


def model_run(record: Record, name: str) -> RunEntry:
    values: dict[str, float | None] = {}
    final = record.result.final_test.estimates.get(name, {}) if record.result.final_test else {}
    for section, estimates in (("cross_validated", record.result.entry(name).estimates), ("final_test", final)):
        for metric, estimate in estimates.items():
            values |= _estimate_values(f"{section}/{metric}", estimate)
    tags = {ROLE: "model", SEAL: record.seal, "harness.algorithm": key(name)}
    return RunEntry(f"model-{key(name)}", printable(f"model: {name}"), _texts(tags), metrics=_scalars(values))


def linked_description(text: str, record: Record, experiment_id: str, algorithm_run_ids: Sequence[str]) -> str:
    """`algorithm_run_ids` are in the leaderboard's order."""
    runs = f"#/experiments/{experiment_id}/runs"
    targets = {link_label(place): f"{runs}/{run_id}" for place, run_id in enumerate(algorithm_run_ids)}
    targets["plot"] = f"get-artifact?path={MAIN_PLOT}&run_uuid={record.run_id}"
    targets["report"] = f"{runs}/{record.run_id}/artifacts/{REPORT}"
    definitions = "\n".join(f"[{label}]: {target}" for label, target in targets.items() if f"][{label}]" in text)
    return f"{text}\n\nSeal: {record.seal}\n\n{definitions}"
