"""What new fits on a study's splits showed: training against test scores, importances and learning curves."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from tracked_harness.record.plan import Plan
from tracked_harness.record.record import Record
from tracked_harness.record.result import Gap
from tracked_harness.report.tables.grid import Grid
from tracked_harness.text import counted, number, quoted, span

SHUFFLES, MOST_ROWS = 3, 10_000


@dataclass(frozen=True)
class Refitted:
    """By algorithm, with a value for each of the splits that was fitted again."""

    splits: tuple[int, ...]
    test: dict[str, list[float]] = field(default_factory=dict)
    training: dict[str, list[float]] = field(default_factory=dict)
    losses: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # then by the column that was shuffled
    left_out: dict[str, str] = field(default_factory=dict)  # with the reason
    curves: dict[str, dict[float, float]] = field(default_factory=dict)  # the score, by the number of training rows
    last_steps: dict[str, Gap] = field(default_factory=dict)  # all the training rows against half of them


def _defined(values: list[float]) -> np.ndarray:
    return np.array(values)[~np.isnan(values)]


def _mean(values: list[float]) -> float | None:
    return float(known.mean()) if len(known := _defined(values)) else None


def _with_spread(values: list[float]) -> str:
    known = _defined(values)
    return number(_mean(values), signed=True) + (f" ± {number(known.std(ddof=1))}" if len(known) > 1 else "")


def training_gaps(record: Record, refitted: Refitted) -> Grid:
    metric, rows = record.plan.metric, []
    for name, training in refitted.training.items():
        test = refitted.test[name]
        gaps = [metric.sign * (one - other) for one, other in zip(training, test, strict=True)]
        rows.append([name, number(_mean(training)), number(_mean(test)), _with_spread(gaps)])
    note = "A positive gap is better on the training rows. A large one is no fault if the test score is good."
    return Grid(["algorithm", "training", "test", "gap"], rows, f"Training against test {metric.name}", note)


def importance(record: Record, refitted: Refitted) -> Grid:
    losses = refitted.losses
    first = next(iter(losses.values()), {})
    columns = list(dict.fromkeys(column for own in losses.values() for column in own))
    columns.sort(key=lambda column: -(_mean(first.get(column, [])) or 0))
    rows = [
        [column, *(_with_spread(own[column]) if column in own else "not used" for own in losses.values())]
        for column in columns
    ]
    note = (
        f"How much worse {record.plan.metric.name} gets on the test rows when the column is shuffled, {SHUFFLES} times "
        "on each split. With time or groups, its values are drawn from the training rows. Of two columns that say the "
        "same, each may seem unimportant."
    )
    return Grid(["column", *losses], rows, "Permutation importance", note)


def would_more_data_help(plan: Plan, refitted: Refitted) -> str:
    rising, parts = False, []
    for name in refitted.curves:
        step = refitted.last_steps.get(name)
        gain, low, high = step.advantage(plan.metric.sign) if step else (0, None, None)
        state = "is still rising" if (low or 0) > 0 else "is not shown to be rising"
        figures = f"{state} ({number(gain, signed=True)}, from {span(low, high)})"
        parts.append(f"{quoted(name)} {'cannot be judged on these rows' if low is None else figures}")
        rising |= (low or 0) > 0
    answer = "More data would probably help" if rising else "More data is not shown to help"
    return f"{answer}. By the gain in {plan.metric.name} from half the training rows to all, {'; '.join(parts)}."


def remarks(record: Record, refitted: Refitted) -> Iterator[str]:
    splits = [record.plan.splits[index] for index in refitted.splits]
    is_sample = any(max(split.n_train, split.n_test) > MOST_ROWS for split in splits) and bool(refitted.test)
    yield (
        f"Fitted again for this report, on {len(splits)} of the study's {counted(len(record.plan.splits), 'split')}, "
        "and outside its seal. Figures are means, ± the standard deviation over those splits."
        + f" Scores are on a random {MOST_ROWS:,} rows at most."
        * is_sample
    )
    for name, reason in refitted.left_out.items():
        yield f"Left out: {quoted(name)}, since {reason}."
