"""The names and types of the rest of `compare`'s keywords, for editors. `spec` has their defaults and their help."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Literal, TypedDict

from tracked_harness.spec import Rule, Task

Columns = str | int | Sequence[str | int] | None


class Settings(TypedDict, total=False):
    task: Task | None
    positive: str | int | bool | None
    keep: Columns
    query: str | None
    predictions: Mapping[str, Any] | None
    on_fit: Callable[[Any], Any] | str | None
    prepare: bool | None
    tune: bool | None
    race: bool | None
    strategy: str | None
    folds: int | None
    repeats: int | None
    test_size: float | None
    stratify: bool | None
    group: Any
    gap: int | None
    window: int | None
    horizon: int | None
    test_from: str | int | date | None
    splits: str | Path | None
    seed: int | None
    metrics: Any
    rule: Rule | None
    margin: float | None
    simplicity: Sequence[str] | None
    accept: Mapping[str, str] | None
    champion_codes: Mapping[Any, Any] | None
    champion_columns: Columns
    costs: Any
    threshold: float | Literal["tune"] | None
    weight: Any
    segments: Columns
    feature_sets: Mapping[str, Sequence[str]] | None
    refit: bool | None
    allow_pickle: bool | None
    separator: str | None
    decimal: Literal[".", ","] | None
    header: bool | None
    sheet: str | None
    date_order: Literal["dmy", "mdy"] | None
    missing: Columns
    text: Columns
    extend: Any
    name: str | None
    tags: Mapping[str, Any] | None
    params: Mapping[str, Any] | None
    description: str | None
    jobs: int | None
    timeout: float | None
    reuse: bool | None
    scheduler: str | None
