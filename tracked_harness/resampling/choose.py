"""From a strategy's name and the spec's options to a strategy object."""

from collections.abc import Sequence

import numpy as np

from tracked_harness.data.rows import Rows
from tracked_harness.errors import InputError
from tracked_harness.resampling.splitters import Bootstrap, Forward, Holdout, KFold, LeaveOneOut, Strategy
from tracked_harness.spec import Spec
from tracked_harness.text import counted

_REPEATED = {"auto", "repeated-holdout", "repeated-kfold", "bootstrap"}
_APPLIES_TO = {
    "folds": {"kfold", "repeated-kfold", "forward"},
    "repeats": {"holdout", "kfold", *_REPEATED},
    "test_size": {"holdout", "repeated-holdout"},
    "gap": {"forward"},
    "window": {"forward"},
}


def refuse_unused_options(spec: Spec, chosen: Sequence[str]) -> None:
    for option, strategies in _APPLIES_TO.items():
        if getattr(spec, option) is not None and not strategies.intersection(chosen):
            raise InputError(
                f"--{option.replace('_', '-')} has no effect on {' or '.join(chosen)} splits. "
                f"Leave it out, or use --strategy {' or '.join(sorted(strategies - {'auto'}))}."
            )


def choose_strategy(name: str, spec: Spec, rows: Rows) -> tuple[Strategy, str]:
    """The strategy and the reason for it."""
    if name == "auto":
        return _automatic(spec, rows)
    if name == "forward":
        return Forward(spec.folds or 5, spec.gap or 0, spec.window), "you chose it"
    # Beside a repeated strategy, --repeats is meant for that one.
    repeats = spec.repeats if name in _REPEATED or not _REPEATED.intersection(spec.strategy) else None
    strategies: dict[str, Strategy] = {
        "holdout": Holdout(spec.test_size or 0.25, repeats or 1, stratify=spec.stratify),
        "repeated-holdout": Holdout(spec.test_size or 0.25, repeats or 20, stratify=spec.stratify),
        "kfold": KFold(spec.folds or 5, repeats or 1, stratify=spec.stratify),
        "repeated-kfold": KFold(spec.folds or 5, repeats or 3, stratify=spec.stratify),
        "bootstrap": Bootstrap(repeats or 50, stratify=spec.stratify),
        "loo": LeaveOneOut(),
    }
    return strategies[name], "you chose it"


def _automatic(spec: Spec, rows: Rows) -> tuple[Strategy, str]:
    count = len(rows.order)
    if rows.time is not None:
        return choose_strategy("forward", spec, rows)[0], "there is a time column, so the future must stay unseen"
    if spec.test_size or (count > 200_000 and not spec.folds):
        reason = "you gave a test size" if spec.test_size else f"{count:,} rows make one test set precise enough"
        return Holdout(spec.test_size or 0.25, spec.repeats or 1, stratify=spec.stratify), reason
    if count < 200:
        repeats, reason = 5, "under 200 rows, the luck of the split takes five repeats to even out"
    elif count <= 20_000:
        repeats, reason = 3, "from 200 to 20,000 rows, three repeats even out the luck of the split"
    else:
        repeats, reason = 1, "above 20,000 rows, repeats add little"
    folds = spec.folds or 5
    if rows.group is not None and not spec.folds and 2 <= (groups := len(np.unique(rows.group[rows.order]))) <= folds:
        return KFold(groups, spec.repeats or 1, stratify=spec.stratify), f"there are only {counted(groups, 'group')}"
    if spec.repeats:
        reason = "you gave a number of repeats"
    return KFold(folds, spec.repeats or repeats, stratify=spec.stratify), reason
