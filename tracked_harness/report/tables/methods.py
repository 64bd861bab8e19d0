"""What went into a study: its columns and periods, each algorithm's preparation, and what else was tried."""

import json
from collections.abc import Sequence

from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.record.plan import FINAL, Listing, Plan
from tracked_harness.report.tables.grid import Grid
from tracked_harness.report.text.content import short_id
from tracked_harness.text import counted, listing

_MOST_PERIODS = 60
_USES = {
    "identifier": "it is a row number or an identifier",
    "dropped": "it was dropped",
    "group": "it keeps groups of rows together",
    "time": "it orders the rows",
}
_PREPARATIONS = {
    "tracked_harness:Preparation": "Missing numbers are filled in and flagged, and numbers are scaled. Dates are split "
    "into parts, texts into hashed words, and categories into a column for each common level.",
    "tracked_harness:LightPreparation": "Missing values are left to it. Dates are split into parts, texts into hashed "
    "words, and the categories that it cannot take into a column for each common level.",
}


def used_columns(plan: Plan) -> Grid:
    used = [column for column in plan.info.data.columns if column.role == "feature"]
    rows = [[column.name, column.kind, f"{column.missing:,}"] for column in used]
    return Grid(["column", "type", "missing"], rows, f"Used: {counted(len(used), 'feature')}")


def unused_columns(plan: Plan) -> Grid:
    rows = [
        [column.name, column.kind, f"{column.missing:,}", _USES.get(column.role, f"it is the {column.role}")]
        for column in plan.info.data.columns
        if column.role != "feature"
    ]
    return Grid(["column", "type", "missing", "why"], rows, "Left out of the features")


def periods(plan: Plan) -> Grid | None:
    if not plan.info.times:
        return None
    parts = {str(split.index + 1): split for split in plan.splits}
    note = ""
    if len(parts) > _MOST_PERIODS:
        names, half = list(parts), _MOST_PERIODS // 2
        parts = {name: parts[name] for name in (*names[:half], *names[-half:])}
        note = f"The first and the last {half} of {len(names):,} folds."
    parts |= {"final": plan.split(FINAL)} if len(plan.rows.final_test) else {}
    rows = [[name, *(" to ".join(plan.period(side)) for side in split)] for name, split in parts.items()]
    return Grid(["fold", "trained on", "tested on"], rows, note=note)


def _preparation(info: Candidate) -> str:
    if info.is_reference or info.source.is_fixed:
        return "None."
    if info.members:
        return "Each member's own."
    if not info.handling.prepared:
        blanked = f" {listing(info.handling.blanked)} hold only zeros." if info.handling.blanked else ""
        return (
            f"None of ours: it gets the columns as they were {'given' if info.handling.as_given else 'read'}.{blanked}"
        )
    recipe = json.dumps(info.recipe)
    steps = next((text for name, text in _PREPARATIONS.items() if name in recipe), "Sparse columns are reduced.")
    return steps + " A category of many levels becomes the target's mean." * ('"task": "' in recipe)


def algorithm_facts(info: Candidate) -> list[tuple[str, str]]:
    facts = {
        "model": info.summary,
        "preparation": _preparation(info),
        "parameters": ", ".join(f"{name}={value}" for name, value in info.params.items()),
        "search": info.inner_fits and f"{counted(info.inner_fits, 'fit')} inside each training set",
        "code": ", ".join(f"{path} ({sha256[:12]})" for path, sha256 in info.code.items()),
        "fitted in": info.reused_from and f"study {info.reused_from.run_id}",
    }
    return [(name, fact) for name, fact in facts.items() if isinstance(fact, str) and fact]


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
