"""From a strategy's name and the spec's options to a strategy object."""

from collections.abc import Sequence

import numpy as np

from tracked_harness.data.rows import Rows
from tracked_harness.errors import InputError, suggestion
from tracked_harness.resampling.strategies import KINDS, KFold, Kind, Strategy, forward, holdout, kind_named
from tracked_harness.spec import Spec
from tracked_harness.text import counted, quoted

AUTO = "auto"


def require_known(names: Sequence[str]) -> None:
    for name in names:
        if name not in (AUTO, *KINDS):
            raise InputError(f"Unknown strategy {quoted(name)}. {suggestion(name, [AUTO, *KINDS])}")


def refuse_unused_options(spec: Spec, chosen: Sequence[Kind]) -> None:
    options = dict.fromkeys(option for kind in KINDS.values() for option in kind.options)
    for option in options:
        if getattr(spec, option) is not None and not any(option in kind.options for kind in chosen):
            taking_it = sorted(kind.name for kind in KINDS.values() if option in kind.options)
            raise InputError(
                f"--{option.replace('_', '-')} has no effect on {' or '.join(kind.name for kind in chosen)} splits. "
                f"Leave it out, or use --strategy {' or '.join(taking_it)}."
            )


def choose_strategy(name: str, spec: Spec, rows: Rows) -> tuple[Strategy, str]:
    """The strategy and the reason for it."""
    if name == AUTO:
        return _automatic(spec, rows)
    # Beside a repeated strategy, --repeats is meant for that one.
    beside_repeated = any(other == AUTO or kind_named(other).repeats_by_default for other in spec.strategy)
    if beside_repeated and not KINDS[name].repeats_by_default:
        spec = spec.model_copy(update={"repeats": None})
    return _built(KINDS[name], spec, rows), "you chose it"


def _built(kind: Kind, spec: Spec, rows: Rows) -> Strategy:
    assert kind.build
    return kind.build(spec, rows)


def _automatic(spec: Spec, rows: Rows) -> tuple[Strategy, str]:
    count = len(rows.order)
    if rows.time is not None:
        return _built(forward.KIND, spec, rows), "there is a time column, so the future must stay unseen"
    if spec.test_size or (count > 200_000 and not spec.folds):
        reason = "you gave a test size" if spec.test_size else f"{count:,} rows make one test set precise enough"
        return _built(holdout.SINGLE, spec, rows), reason
    if count < 200:
        repeats, reason = 5, "under 200 rows, the luck of the split takes five repeats to even out"
    elif count <= 2_000:
        repeats, reason = 3, "from 200 to 2,000 rows, three repeats even out the luck of the split"
    elif count <= 20_000:
        repeats, reason = 2, "from 2,000 to 20,000 rows, a second repeat narrows the intervals, and a third hardly does"
    else:
        repeats, reason = 1, "above 20,000 rows, repeats add little"
    folds = spec.folds or 5
    groups = 0 if rows.group is None else len(np.unique(rows.group[rows.order]))
    if not spec.folds and 2 <= groups <= folds:
        return KFold(groups, spec.repeats or 1, stratify=spec.stratify), f"there are only {counted(groups, 'group')}"
    if spec.repeats:
        reason = "you gave a number of repeats"
    return KFold(folds, spec.repeats or repeats, stratify=spec.stratify), reason
