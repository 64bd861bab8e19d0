"""From the target column to classes and a positive class."""

import re

import numpy as np
import pandas as pd

from tracked_harness import limits
from tracked_harness.data.rows import NO_TARGET, SELECTION, Label, Rows
from tracked_harness.data.table import Kind
from tracked_harness.errors import InputError, suggestion
from tracked_harness.spec import Task
from tracked_harness.text import counted, quoted

_AFFIRMATIVE = {"yes", "y", "true", "t", "1", "pos", "positive", "present", "ja", "oui", "si"}
_NEGATIONS = {"no", "not", "non", "none", "never", "without", "false", "neg", "negative", "absent"}
_ALL_CLEAR = {"normal", "healthy", "benign"}


def encode_target(values: pd.Series, kind: Kind, task: Task, positive: str | bool | None) -> Rows:
    name = quoted(values.name)
    missing = values.isna().to_numpy()
    usable = int((~missing).sum())
    if usable < 2:
        raise InputError(f"The table has {counted(usable, 'row')} with a value for {name}; a study needs more rows.")
    if values.nunique() < 2:
        only = quoted(values.dropna().iloc[0])
        raise InputError(f"Every row has {only} as {name}. With one class or value there is nothing to predict.")
    if kind == "date":
        raise InputError(f"The target {name} holds dates. Turn it into a number, such as days since a start date.")
    if kind == "number" and np.isinf(values.to_numpy(dtype=float)).any():
        raise InputError(f"The target {name} holds an infinite value. Correct it, or empty the cell to skip the row.")
    role = np.where(missing, NO_TARGET, SELECTION).astype(np.int8)
    if task == "regression":
        if kind not in ("number", "boolean"):
            raise InputError(f"The target {name} holds labels, so regression cannot apply. Use --task classification.")
        if positive is not None:
            raise InputError("--positive names a class, but this is regression. Leave it out, or set --task.")
        return Rows(values.to_numpy(dtype=float), role)
    codes, classes = _encode_classes(values, kind, usable)
    return Rows(codes, role, classes, _positive_class(classes, codes[~missing], positive))


def _encode_classes(values: pd.Series, kind: Kind, usable: int) -> tuple[np.ndarray, tuple[Label, ...]]:
    codes, found = pd.factorize(values)
    remedy = "If it is an identifier, name another --target; if it is a quantity, use --task regression."
    limits.enforce(len(found), limits.CLASSES, f"classes in {quoted(values.name)}", remedy)
    if len(found) > 2 and len(found) > 0.9 * usable:
        raise InputError(f"Nearly every row has its own value of {quoted(values.name)}. {remedy}")
    labels: list[Label]
    if kind == "boolean":
        labels = [bool(label) for label in found]
    elif all(isinstance(label, int | float | np.number) and float(label).is_integer() for label in found):
        labels = [int(label) for label in found]
    else:
        labels = [str(label) for label in found]
    classes = tuple(sorted(labels))
    return np.array([*(classes.index(label) for label in labels), -1], dtype=np.int32)[codes], classes


def _positive_class(classes: tuple[Label, ...], codes: np.ndarray, wanted: str | bool | None) -> int | None:
    names = [str(label) for label in classes]
    folded = [name.casefold() for name in names]
    if len(classes) != 2:
        if wanted is not None:
            raise InputError(f"--positive needs two classes, and the target has {len(classes)}. Leave it out.")
        return None
    if wanted is not None:
        if str(wanted) in names:
            return names.index(str(wanted))
        if str(wanted).casefold() in folded:
            return folded.index(str(wanted).casefold())
        raise InputError(f"The positive class {quoted(wanted)} is not in the target. {suggestion(wanted, names)}")
    if not isinstance(classes[0], str):
        return 1
    for says_yes in (
        [name in _AFFIRMATIVE for name in folded],
        [_is_negative(names[1], names[0]), _is_negative(names[0], names[1])],
    ):
        if sum(says_yes) == 1:
            return says_yes.index(True)
    return int(codes.mean() <= 0.5)


def _is_negative(label: str, other: str) -> bool:
    """As "notsick" is beside "sick", or "tested_negative" beside "tested_positive"."""
    words, other_words = _words(label), _words(other)
    is_prefixed = "".join(words) in (prefix + "".join(other_words) for prefix in ("no", "not", "non"))
    return is_prefixed or bool(_NEGATIONS & (set(words) - set(other_words))) or label.casefold() in _ALL_CLEAR


def _words(label: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).casefold())
