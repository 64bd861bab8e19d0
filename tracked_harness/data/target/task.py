"""Whether a target asks for classification or regression. docs/files.md gives the rules."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from tracked_harness import limits
from tracked_harness.data.reading.names import matching
from tracked_harness.data.screening.giveaways import is_row_number
from tracked_harness.data.table import Table
from tracked_harness.data.target.ordering import Ordering, find_ordering
from tracked_harness.errors import InputError
from tracked_harness.spec import Task
from tracked_harness.text import quoted

# Ratings and grades this short are served well as classes, whether or not they have an order.
_SHORT_SCALE = 7
# Up to here, class codes may be any numbers. Longer lists are numbered from 0 or 1.
_MOST_FREE_CODES = 20

Decision = tuple[Task, str]
_IN_ORDER: Decision = ("regression", "follow the features in order")
_IN_NO_ORDER: Decision = ("classification", "follow the features in no order, as codes do")
_SPREAD: Decision = ("regression", "are spread like counts or measurements")
_TOO_THIN: Decision = ("regression", "have too few rows each to be classes")


def guess_task(table: Table, hint: Task | None, unused: Sequence[str | None] = ()) -> Decision:
    """The task and its reason. `hint` is what the metrics and estimators imply; `unused` columns are no features."""
    assert table.target is not None
    if table.kinds[table.target] != "number":
        return "classification", "the target holds labels"
    if hint:
        return hint, "the metrics or estimators are for it"
    known = table.frame[table.target].dropna()
    if is_row_number(known):
        raise InputError(
            f"The target {quoted(table.target)} counts the rows, so it looks like an identifier. "
            "Name another column with --target, or pass --task regression if it is a measurement."
        )
    counts = known.value_counts().sort_index()
    if len(counts) == 2:
        return "classification", "the target has two values"
    if len(counts) > min(limits.CLASSES, len(known) / 2) or not (counts.index % 1 == 0).all():
        return "regression", f"the target has {len(counts):,} different numbers"
    is_short, decision = len(counts) <= _SHORT_SCALE, None
    if not is_short or _falls_from_zero(counts):
        decision = _decide(counts, find_ordering(known, _features(table, unused), table.kinds))
    if decision is None and is_short:
        return "classification", f"the target has only {len(counts)} whole values; --task overrules this"
    if decision is None:
        raise InputError(
            f"The target {quoted(table.target)} has {len(counts)} whole values, from {counts.index[0]:.0f} to "
            f"{counts.index[-1]:.0f}, and the data does not show whether they are amounts or the codes of classes. "
            "Pass --task regression for amounts, or --task classification for codes."
        )
    task, reason = decision
    return task, f"the target's {len(counts)} whole values {reason}; --task overrules this"


def _features(table: Table, unused: Sequence[str | None]) -> pd.DataFrame:
    left_out = {table.target, *(column for name in unused if name for column in matching(name, table.kinds))}
    # In a file that is sorted by class, a row number rises with the codes as if they were a scale.
    keys = {name for name, values in table.frame.items() if values.is_monotonic_increasing and values.is_unique}
    return table.frame.drop(columns=list(left_out | keys))


def _decide(counts: pd.Series, ordering: Ordering) -> Decision | None:
    """`counts` has the number of rows for each value, lowest value first."""
    is_numbered = counts.index[0] in (0, 1) and len(counts) >= 0.8 * (counts.index[-1] - counts.index[0] + 1)
    is_long = len(counts) > _MOST_FREE_CODES
    could_be_codes = is_numbered or (not is_long and counts.median() > 1)
    if ordering == "scale":
        return _IN_ORDER
    if ordering == "names" and could_be_codes:
        return _IN_NO_ORDER
    if ordering == "names":
        has_rare_values = (counts <= 2).mean() >= 0.2
        return _SPREAD if has_rare_values else None
    # Codes that were numbered from the commonest class down fall from the start, as counts can.
    if ordering == "mixed" and could_be_codes and counts.iloc[1:].argmax() == 0:
        return None
    if ordering == "mixed" and is_long:
        return _IN_ORDER
    if not could_be_codes or _has_one_peak(counts):
        return _SPREAD
    if ordering == "perhaps names" and is_numbered:
        return _IN_NO_ORDER
    if len(counts) > 10 and counts.mean() < 3:
        return _TOO_THIN
    return None


def _falls_from_zero(counts: pd.Series) -> bool:
    """Counts of rare events: 0, 1, 2 and so on, down to a thin tail."""
    if len(counts) < 4 or list(counts.index[:3]) != [0, 1, 2]:
        return False
    has_thin_tail = counts.iloc[-1] <= max(1, 0.03 * counts.sum()) and counts.iloc[-3:].is_monotonic_decreasing
    return has_thin_tail and _has_one_peak(counts)


def _has_one_peak(counts: pd.Series) -> bool:
    """Whether the numbers of rows rise to one peak and fall away, apart from chance and a heap at either end."""
    values = counts.index.to_numpy(dtype=float)
    positions = (values - values[0]) / max(1, np.diff(values).min())
    if positions[-1] > 5 * len(counts):
        return False
    rows = np.bincount(positions.astype(int), counts.to_numpy())
    if len(rows) > _SHORT_SCALE:
        rows = rows[1:-1]
    # The square root of a count varies by about a half, whatever its size.
    heights = np.sqrt(rows + 3 / 8)
    without_dips = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    has_dip = (without_dips - heights).max() > 2.5
    has_tail = min(rows[0], rows[-1]) < rows.max() / 3
    return bool(has_tail and not has_dip and stats.chisquare(rows).pvalue < 0.01)
