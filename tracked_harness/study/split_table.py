"""A study's splits as a plain table, for a model that is fitted elsewhere."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tracked_harness.errors import InputError
from tracked_harness.record.storage.files import writing
from tracked_harness.study.planning.inputs import Inputs
from tracked_harness.study.reopening.recorded_data import restore_dataset
from tracked_harness.study.reopening.stored import open_study
from tracked_harness.text import quoted


def split_tables(study: Any, inputs: Inputs, tracking_uri: str | None) -> Iterator[pd.DataFrame]:
    """One for each split. With the study's data, each line has the target and the features too."""
    with open_study(study, tracking_uri) as stored:
        plan = stored.record.plan
    table = None
    if inputs.data is not None:
        used = [one.name for one in plan.info.data.columns if one.role not in ("dropped", "identifier", "champion")]
        clashes = {name: f"{name}_in_data" for name in ("split", "row", "part")}
        table = restore_dataset(plan, inputs).frame[used].rename(columns=clashes)
    for split in map(plan.split, plan.steps_and_final):
        parts = np.repeat(["train", "test"], [len(split.train), len(split.test)])
        lines = pd.DataFrame({"split": split.index, "row": np.r_[split.train, split.test], "part": parts})
        yield lines if table is None else lines.join(table, on="row")


def write_splits(tables: Iterator[pd.DataFrame], path: Path) -> None:
    first = next(tables)
    with writing(path), path.open("a+", encoding="utf-8", errors="replace", newline="") as file:
        file.seek(0)
        if not "split,row,part".startswith(file.read(14)):
            raise InputError(f"{quoted(path)} exists, and is no file of splits. Name another with --output.")
        file.truncate(0)
        first.to_csv(file, index=False)
        for table in tables:
            table.to_csv(file, index=False, header=False)
