"""Settles what a champion's output means. One that is misread loses to any challenger, so doubt stops the study."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import linear_sum_assignment

from tracked_harness.algorithms.champion import ChampionOutput, ChampionReading, as_code, class_place, fixed_predictions
from tracked_harness.data.rows import Rows
from tracked_harness.data.screening.missing_codes import find_missing_codes
from tracked_harness.errors import InputError
from tracked_harness.scoring.thresholds import positive_scores
from tracked_harness.text import counted, listing, quoted

_BACKWARDS = 0.001  # the p-value below which a score is taken to run the wrong way
_NEEDLESS_POINT = re.compile(r"(?<=\d)\.0+$")
_MOST_EXAMINED = 5_000


def settled_reading(output: ChampionOutput, rows: Rows, given: ChampionReading, is_model: bool) -> ChampionReading:
    """What the user said, completed from the selection rows."""
    known = rows.order[output.values.notna().to_numpy()[rows.order]]
    codes = {_NEEDLESS_POINT.sub("", as_code(code)): meaning for code, meaning in given.codes.items()}
    for code, other in ("01", "10") if rows.positive is not None else ():
        if code in codes:
            if (place := class_place(codes[code], rows)) is None:
                raise InputError(
                    f"--champion-code names {quoted(codes[code])}; the classes are {listing(rows.classes)}."
                )
            codes.setdefault(other, str(rows.classes[1 - place]))
    _refuse_missing_codes(output, rows, codes)
    reading = replace(given, codes=codes | (_class_codes(output, rows, known, codes) if rows.classes else {}))
    fixed = fixed_predictions(output, rows, reading)
    if fixed.has_labels or rows.positive is None:
        return reading
    scores, is_positive = positive_scores(fixed.prediction, rows.positive), rows.actual[known] == rows.positive
    assert scores is not None
    sides = scores[known][is_positive], scores[known][~is_positive]
    if "1" not in codes and all(map(len, sides)) and stats.mannwhitneyu(*sides, alternative="less").pvalue < _BACKWARDS:
        other = str(rows.classes[1 - rows.positive])
        if is_model and rows.positive == 0 and output.probabilities is None:  # LabelEncoder gave the other class its 1
            return settled_reading(output, rows, replace(given, codes={**codes, "1": other}), is_model)
        raise InputError(
            f"The champion's scores are lower for {quoted(rows.classes[rows.positive])}, the positive class, so any "
            f"challenger would win. If they are scores for {quoted(other)}, say so with --champion-code 1={other}"
        )
    is_off = fixed.prediction.probabilities is not None and _half_is_no_threshold(scores[known], is_positive)
    return replace(reading, needs_threshold=is_off)


def is_clear_gain(gains: np.ndarray, risk: float = 0.01) -> bool:
    """Whether their mean is above zero, by a one-sided t-test."""
    return len(gains) > 1 and bool(gains.mean() > stats.t.isf(risk, len(gains) - 1) * stats.sem(gains))


def _half_is_no_threshold(scores: np.ndarray, is_positive: np.ndarray) -> bool:
    """All lie on one side of 0.5, or another threshold is clearly right more often."""
    levels, level_of = np.unique(scores, return_inverse=True)
    best = levels[np.bincount(level_of, np.where(is_positive, -1, 1)).cumsum().argmax()]
    gains = ((scores > best) == is_positive).astype(float) - ((scores > 0.5) == is_positive)
    return bool(levels[0] > 0.5 or levels[-1] <= 0.5) or is_clear_gain(gains, _BACKWARDS)


def _refuse_missing_codes(output: ChampionOutput, rows: Rows, explained: dict[str, str]) -> None:
    if (numbers := output.numbers) is None or output.probabilities is not None:
        return
    counts = pd.Series(numbers).value_counts().sort_index()
    counts = counts[[as_code(number) not in explained for number in counts.index]] if explained else counts
    suspects = set(map(float, find_missing_codes(counts.index.repeat(counts).to_series())))
    levels = counts.index.to_numpy()
    for end, rest in ((levels[0], levels[1:]), (levels[-1], levels[:-1])) if len(levels) > 2 else ():
        if rows.classes:  # beside probabilities or flags
            lies_apart = rest[0] >= 0 and rest[-1] <= 1 and not 0 <= end < 9
        else:
            lies_apart = counts[end] > 1 and np.abs(rest - end).min() > stats.iqr(rest)
        suspects |= {end} if lies_apart and end % 1 == 0 else set()
    actual = rows.actual[rows.order]
    for code in sorted(suspects):
        if class_place(code, rows) is None if rows.classes else not actual.min() <= code <= actual.max():
            text = as_code(code)
            raise InputError(
                f"{output.owner} gives {text} in {counted(counts[code], 'row')}, apart from its other values, like a "
                f"code for 'no prediction'. Remove those rows, or say what production used in its place with "
                f"--champion-code {text}=VALUE"
            )


def _class_codes(output: ChampionOutput, rows: Rows, known: np.ndarray, explained: dict[str, str]) -> dict[str, str]:
    """Whole numbers may be the classes, their places in sorted order as LabelEncoder gives them, or a flag.

    The reading is the only one of those that no other pairing of codes and classes clearly beats.
    """
    given = output.values.dropna().unique() if output.probabilities is None else output.probabilities.columns
    names = [str(label) for label in rows.classes]
    if len(given) > len(names) + len(explained):
        return {}
    levels = sorted(set(map(as_code, given)) - explained.keys())
    if type(rows.classes[0]) is not int and all(str(one).casefold() in map(str.casefold, names) for one in given):
        return {}
    usual = [names, list(map(str, range(len(names))))]
    usual += [["1", "0"]] if rows.positive == 0 and list(map(as_code, names)) != ["0", "1"] else []
    readings = {tuple(map(codes.index, levels)) for codes in usual if {*levels} <= {*codes}}
    if not (levels and readings):
        return {}
    sample = known[:: 1 + len(known) // _MOST_EXAMINED]
    said = np.equal.outer(output.values.take(sample).map(as_code).to_numpy(object), np.array(levels, object))
    actual = np.eye(len(names))[rows.actual[sample]]
    said, actual = said - said.mean(axis=0), actual - actual.mean(axis=0)
    best = linear_sum_assignment(said.T @ actual, maximize=True)[1]
    standing = [one for one in readings if not is_clear_gain((said * (actual[:, best] - actual[:, one])).sum(axis=1))]
    if len(standing) != 1:
        options = [f"--champion-code {level}={names[place]}" for level, place in zip(levels, best, strict=True)]
        raise InputError(
            f"{output.owner} gives {listing(levels)}, and which of {listing(names)} each stands for is in doubt. Say "
            f"so, as in: {' '.join(options[:10])}"
        )
    return {level: names[place] for level, place in zip(levels, standing[0], strict=True) if level != names[place]}
